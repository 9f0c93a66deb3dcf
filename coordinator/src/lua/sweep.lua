-- Records that a coordinator is in service, and requeues the jobs of expired leases. For each lease
-- it returns the token, batch, job, kind and worker, and whether the job has now lost `most_losses`
-- workers. In that case the lease is kept, so that the coordinator can end the job with an internal
-- error.
local coordinator, duration = ARGV[2], tonumber(ARGV[3])
local suspect, most_losses = tonumber(ARGV[4]), tonumber(ARGV[5])
local MOST_LEASES, FORGET_AFTER = 1000, 24 * 3600 * 1000

local function coordinator_key(name)
  return 'proofmark:coordinator:' .. name
end

-- When the coordinator's current epoch of unbroken service began, or nil if it is out of service.
local function serving_since(name)
  local epoch = record(call('HGETALL', coordinator_key(name)))
  if epoch.since and now <= tonumber(epoch.through) then
    return tonumber(epoch.since)
  end
end

local since = serving_since(coordinator) or now
call('HSET', coordinator_key(coordinator), 'since', since, 'through', now + math.floor(duration / 2))
call('PEXPIRE', coordinator_key(coordinator), FORGET_AFTER)

local expired = {}
-- After an outage, workers get a full lease period to reconnect and deliver their results.
if now - since < duration then
  return expired
end
for _, token in ipairs(call('ZRANGE', 'proofmark:leases', '-inf', now, 'BYSCORE', 'LIMIT', 0, MOST_LEASES)) do
  local lease = held(token)
  -- A loss counts against the job only if its worker could have renewed the lease. The first
  -- `suspect` losses only make the job run alone. Later ones count only if the job is known to have
  -- started.
  local listening = serving_since(lease.coordinator)
  local lost = (lease.started or lease.losses < suspect) and listening and listening <= lease.renewed
  local last = lost and lease.losses + 1 >= most_losses
  if not last then
    requeue(lease, 0, lost and 1 or 0)
  end
  expired[#expired + 1] = { token, lease.batch, lease.job, lease.kind, lease.worker, last and 1 or 0 }
end
return expired
