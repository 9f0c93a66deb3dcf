-- Extends a lease. Returns 0 if it has ended.
local token, coordinator, duration, started = unpack(ARGV, 2, 5)
if not held(token) then
  return 0
end
extend(token, coordinator, duration)
if started == '1' then
  redis.call('HSET', key('lease', token), 'started', 1)
end
return 1
