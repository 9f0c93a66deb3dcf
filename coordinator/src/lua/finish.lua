-- Stores a job's result, exactly once, and enqueues its successors. Returns the milliseconds since
-- the claim, and 'stored', or 'closed' if this ends the batch. With any other answer nothing was
-- written: 'ended' means that the lease has ended, and 'missing' that a blob of the result is gone.
--
-- A first-round job also arrives at the barrier of `round`. The caller for the last job to arrive
-- must add the jobs behind the barrier to the successors, and set `opens`. If the caller is wrong
-- about whether its job is the last, the answer is 'mistaken'.
local token, digest, json, made, reusable = unpack(ARGV, 2, 6)
local round, jobs, awaited, note, opens, counts = unpack(ARGV, 7, 12)
local lease = held(token)
if not lease then
  return { 0, 'ended' }
end
local batch = lease.batch
local key = batch_key(batch)
local owner, pin, run = unpack(call('HMGET', key, 'owner', 'pin', 'run'))
for needed in (json == '' and digest .. made or made):gmatch('%x+') do
  if call('EXISTS', blob_key(owner, needed)) == 0 then
    return { 0, 'missing' }
  end
end
if round ~= '' then
  local rounds, notes = key .. ':rounds', key .. ':notes:' .. round
  local arrived = (call('HGET', rounds, round) or 0) + jobs
  if (arrived == tonumber(awaited)) ~= (opens == '1') then
    return { 0, 'mistaken' }
  end
  call('HINCRBY', rounds, round, jobs)
  if opens == '1' then
    call('UNLINK', notes)
  elseif note ~= '' then
    call('RPUSH', notes, digest .. ' ' .. note)
  end
end

local is_new = json ~= '' and call('SET', blob_key(owner, digest), json, 'NX')
hold_result(owner, pin, run, lease.kind, lease.job, digest, is_new)
for needed in made:gmatch('%x+') do
  hold_for_run(owner, run, needed)
end
if reusable == '1' then
  call('HSET', cache_key(owner, pin), lease.job, digest .. made)
end
end_lease(lease)
add_pending(batch, lease.kind, '-1')
add_counts(batch, counts)
enqueue(batch, 13)
local age = math.max(now - lease.claimed, 0)
if mark_ready(batch) > 0 then
  return { age, 'stored' }
end
close(batch, 'finished')
return { age, 'closed' }
