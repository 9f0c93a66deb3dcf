-- Extends a lease. Returns 0 if it has ended.
local token, coordinator, duration, started = unpack(ARGV, 2, 5)
local lease = held(token)
if not lease then
  return 0
end
lease.started = lease.started or started == '1'
extend(lease, coordinator, duration)
return 1
