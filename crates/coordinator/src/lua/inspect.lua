-- A lease's batch, plan, job and attempt, and the milliseconds since its claim; nil if it has ended.
local lease = held(ARGV[2])
if lease then
  local plan = redis.call('HGET', key('batch', lease.batch), 'plan')
  return { lease.batch, plan, entry_of(lease).json, lease.attempt, math.max(now - lease.claimed, 0) }
end
