-- Records that a coordinator is in service, and puts back the jobs of expired leases. Returns each one's
-- token, batch, job, kind, worker, and whether the job has now lost `most_losses` workers. Such a lease
-- stays, for the coordinator to finish with an internal error.
local coordinator, duration = ARGV[2], tonumber(ARGV[3])
local suspect, most_losses = tonumber(ARGV[4]), tonumber(ARGV[5])
local MOST_LEASES, FORGET_AFTER = 1000, 24 * 3600 * 1000

local function coordinator_key(name)
  return 'proofmark:coordinator:' .. name
end

-- When the coordinator's present stretch of unbroken service began; nil if it is out of service.
local function serving_since(name)
  local stretch = record(call('HGETALL', coordinator_key(name)))
  if stretch.since and now <= tonumber(stretch.through) then
    return tonumber(stretch.since)
  end
end

local since = serving_since(coordinator) or now
call('HSET', coordinator_key(coordinator), 'since', since, 'through', now + math.floor(duration / 2))
call('PEXPIRE', coordinator_key(coordinator), FORGET_AFTER)

local expired = {}
-- After an outage, workers get a whole lease in which to come back with their work.
if now - since < duration then
  return expired
end
for _, token in ipairs(call('ZRANGE', 'proofmark:leases', '-inf', now, 'BYSCORE', 'LIMIT', 0, MOST_LEASES)) do
  local lease = held(token)
  -- The job is to blame only if its worker could have renewed the lease. The first losses only make it
  -- run alone, so not until then must it be known to have started.
  local listening = serving_since(lease.coordinator)
  local lost = (lease.started or lease.losses < suspect) and listening and listening <= lease.renewed
  local last = lost and lease.losses + 1 >= most_losses
  if not last then
    requeue(lease, 0, lost and 1 or 0)
  end
  expired[#expired + 1] = { token, lease.batch, lease.job, lease.kind, lease.worker, last and 1 or 0 }
end
return expired
