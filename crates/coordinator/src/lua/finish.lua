-- Stores a job's one result and enqueues its successors. Returns 'stored', or 'ended' if the lease has.
--
-- A job of a first round also arrives at the barrier of `round`. The last to arrive must bring the jobs
-- behind the barrier among its successors, and say so in `opens`. If the caller is wrong about being the
-- last, nothing is written and the answer is 'mistaken'.
local token, digest, json, reusable = unpack(ARGV, 2, 5)
local round, jobs, awaited, note, opens, counts = unpack(ARGV, 6, 11)
local lease = held(token)
if not lease then
  return 'ended'
end
local batch = lease.batch
if round ~= '' then
  local rounds, notes = key('batch', batch, 'rounds'), key('batch', batch, 'notes', round)
  local arrived = (redis.call('HGET', rounds, round) or 0) + jobs
  if (arrived == tonumber(awaited)) ~= (opens == '1') then
    return 'mistaken'
  end
  redis.call('HINCRBY', rounds, round, jobs)
  if opens == '1' then
    redis.call('UNLINK', notes)
  elseif note ~= '' then
    redis.call('RPUSH', notes, digest .. ' ' .. note)
  end
end
if json ~= '' then
  redis.call('SET', key('blob', digest), json, 'NX')
end
redis.call('RPUSH', key('batch', batch, 'results', lease.kind), lease.job .. ' ' .. digest)
if reusable == '1' then
  redis.call('HSET', key('cache', lease.cache), lease.job, digest)
  redis.call('SADD', key('batch', batch, 'toolchains'), lease.toolchain)
end
end_lease(lease)
add_load(batch, lease.kind, 'pending', -1)
add_counts(batch, counts)
enqueue(batch, 12)
close_if_done(batch)
return 'stored'
