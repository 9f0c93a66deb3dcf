-- The time, the batch's fields and its toolchains.
local batch = ARGV[2]
return {
  now,
  redis.call('HGETALL', key('batch', batch)),
  redis.call('SMEMBERS', key('batch', batch, 'toolchains')),
}
