-- Leases one job. It picks the owner with the best priority, then that owner's best batch, then the
-- first listed kind that has a queued job. Returns the lease's description, the milliseconds that
-- the job has waited, and its cached result if there is one.
local coordinator, duration, worker, toolchain, pin = unpack(ARGV, 2, 6)

local function first_in(line)
  for _, owner in ipairs(call('ZRANGE', owners_key(line), '0', '-1')) do
    local batch, kind, best
    for i = 7, #ARGV do
      local first = call('ZRANGE', ready_key(line, owner, ARGV[i]), '0', '0', 'WITHSCORES')
      if first[1] and (not best or tonumber(first[2]) < best) then
        batch, kind, best = first[1], ARGV[i], tonumber(first[2])
      end
    end
    if batch then
      return batch, kind, owner
    end
  end
end

local batch, kind, owner = first_in('')
if batch then
  unmark_ready(batch, '', owner)
  call('HSET', batch_key(batch), 'toolchain', toolchain, 'pin', pin)
else
  batch, kind, owner = first_in(pin)
end
if not batch then
  return
end

local key = batch_key(batch)
-- The lease records that the job is running, so the stream needs no pending entry (NOACK).
local read = call('XREADGROUP', 'GROUP', 'workers', 'coordinators', 'COUNT', '1', 'NOACK',
  'STREAMS', queue_key(batch, kind), '>')[1][2][1]
local entry, turn = record(read[2]), string.format('%d', call('INCR', 'proofmark:turn'))
local lease = {
  -- The token includes the job's id, so it cannot match another job even if Redis loses its
  -- counter.
  token = batch .. '-' .. entry.job .. '-' .. turn,
  batch = batch, owner = owner, kind = kind, job = entry.job, entry = read[1], worker = worker, claimed = now,
  failures = tonumber(entry.failures), losses = tonumber(entry.losses),
}
extend(lease, coordinator, duration)
add_running(lease, '1')
call('HSET', key, 'turn', turn, 'touched', now)
call('HSET', 'proofmark:load', 'turn=' .. owner, turn)
mark_ready(batch, kind)
local plan, reuse = unpack(call('HMGET', key, 'plan', 'reuse'))
local waited = math.max(now - read[1]:match('%d+'), 0)
local earlier = reuse == '1' and call('HGET', cache_key(owner, pin), entry.job)
return { describe(lease, plan, entry.json), waited, earlier }
