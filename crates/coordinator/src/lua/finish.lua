-- Stores a job's one result and enqueues its successors. Returns 0 if the lease has ended.
local token, digest, json, reusable, counts = unpack(ARGV, 2, 6)
local lease = held(token)
if not lease then
  return 0
end
local batch = lease.batch
if json ~= '' then
  redis.call('SET', key('blob', digest), json, 'NX')
end
redis.call('RPUSH', key('batch', batch, 'results', lease.kind), lease.job .. ' ' .. digest)
if reusable == '1' then
  redis.call('HSET', key('cache', lease.cache), lease.job, digest)
  redis.call('SADD', key('batch', batch, 'toolchains'), lease.toolchain)
end
end_lease(lease)
add_load(batch, lease.kind, 'pending', -1)
add_counts(batch, counts)
enqueue(batch, 7)
close_if_done(batch)
return 1
