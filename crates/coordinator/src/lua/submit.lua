-- Starts a batch with its first jobs. Returns 0 if it was there already.
local batch, plan, course, reuse, counts = unpack(ARGV, 2, 6)
if redis.call('EXISTS', key('batch', batch)) == 1 then
  return 0
end
redis.call('HSET', key('batch', batch),
  'state', 'running', 'plan', plan, 'course', course, 'reuse', reuse, 'submitted', now)
add_counts(batch, counts)
enqueue(batch, 7)
close_if_done(batch)
return 1
