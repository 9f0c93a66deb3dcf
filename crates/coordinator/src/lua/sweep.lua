-- Records that a coordinator is in service, and puts back the jobs of expired leases.
-- Returns each one's token, kind, worker, and whether that was the job's last attempt. The lease
-- of a last attempt stays, for the coordinator to finish with an internal error.
local coordinator, duration = ARGV[2], tonumber(ARGV[3])
local MOST_LEASES, FORGET_AFTER = 1000, 24 * 3600 * 1000

-- When the coordinator's present stretch of unbroken service began; nil if it is out of service.
local function serving_since(name)
  local stretch = record(redis.call('HGETALL', key('coordinator', name)))
  if stretch.since and now <= tonumber(stretch.through) then
    return tonumber(stretch.since)
  end
end

local since = serving_since(coordinator) or now
redis.call('HSET', key('coordinator', coordinator),
  'since', since, 'through', now + math.floor(duration / 2))
redis.call('PEXPIRE', key('coordinator', coordinator), FORGET_AFTER)

local expired = {}
-- After an outage, workers get a whole lease in which to come back with their work.
if now - since < duration then
  return expired
end
local tokens = redis.call('ZRANGE', key('leases'), '-inf', now, 'BYSCORE', 'LIMIT', 0, MOST_LEASES)
for _, token in ipairs(tokens) do
  local lease = held(token)
  -- The job is to blame only if it had started and its worker could have renewed the lease.
  local listening = serving_since(lease.coordinator)
  local failed = lease.started and listening and listening <= tonumber(lease.renewed)
  local last = failed and tonumber(lease.attempt) >= ATTEMPTS
  if not last then
    requeue(lease, failed)
  end
  expired[#expired + 1] = { token, lease.kind, lease.worker, last and 1 or 0 }
end
return expired
