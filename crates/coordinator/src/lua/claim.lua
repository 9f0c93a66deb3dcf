-- Leases a job of the batch that is first in line, of the earliest listed kind that it has queued.
-- Returns the lease's description, the milliseconds that the job has waited, and any earlier result.
local coordinator, duration, worker, toolchain, pin = unpack(ARGV, 2, 6)

local batch, kind, place, line
local function consider(among, candidate)
  local first = call('ZRANGE', ready_key(among, candidate), '0', '0', 'WITHSCORES')
  if first[1] and (not place or tonumber(first[2]) < place) then
    batch, kind, place, line = first[1], candidate, tonumber(first[2]), among
  end
end
for i = 7, #ARGV do
  consider(pin, ARGV[i])
  -- No other job comes first in a batch.
  if ARGV[i] == 'prepare' or ARGV[i] == 'similarity' then
    consider('', ARGV[i])
  end
end
if not batch then
  return
end

local key = batch_key(batch)
if line ~= pin then
  leave_line(batch, line)
  call('HSET', key, 'toolchain', toolchain, 'pin', pin)
end
local read = call('XREADGROUP', 'GROUP', 'workers', 'coordinators', 'COUNT', '1',
  'STREAMS', queue_key(batch, kind), '>')[1][2][1]
local entry, turn = record(read[2]), call('INCR', 'proofmark:turn')
local lease = {
  -- With the job in it, a token cannot fit another job even after Redis has lost its counter.
  token = string.format('%s-%s-%d', batch, entry.job, turn),
  batch = batch, kind = kind, job = entry.job, entry = read[1], worker = worker, claimed = now,
  failures = tonumber(entry.failures), losses = tonumber(entry.losses),
}
extend(lease, coordinator, duration)
add_load(batch, kind, ':running', '1')
call('HSET', key, 'turn', turn, 'touched', now)
local pending, running, reuse, owner =
  unpack(call('HMGET', key, kind .. ':pending', kind .. ':running', 'reuse', 'owner'))
if pending == running then
  call('ZREM', ready_key(pin, kind), batch)
end
line_up(batch)
local waited = math.max(now - read[1]:match('%d+'), 0)
return { describe(lease, entry.json), waited, reuse == '1' and call('HGET', cache_key(owner, pin), entry.job) }
