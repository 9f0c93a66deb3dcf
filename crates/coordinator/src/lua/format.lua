-- Marks an unmarked Redis with our format, and returns the format that it holds.
redis.call('SET', key('format'), ARGV[2], 'NX')
return redis.call('GET', key('format'))
