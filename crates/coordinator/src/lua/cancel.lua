-- Drops a running batch's jobs and ends its leases. Its results stay.
local batch = ARGV[2]
if redis.call('HGET', key('batch', batch), 'state') ~= 'running' then
  return
end
for _, token in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  local lease = held(token)
  if lease.batch == batch then
    end_lease(lease)
  end
end
close(batch, 'cancelled')
