-- Starts a run of a batch and enqueues its first jobs. If `restarts` is empty the batch must be
-- new. Otherwise it must be running, and have restarted exactly that often. Returns 'started',
-- 'known' if the batch is in another state, 'large' if its blobs exceed `room`, or the digest of a
-- missing blob.
local batch, restarts, owner, learner, parent, plan, course, reuse = unpack(ARGV, 2, 9)
local toolchain, pin, room, blobs, counts = unpack(ARGV, 10, 14)
local key = batch_key(batch)
local found, state = unpack(call('HMGET', key, 'restarts', 'state'))
if (found or '') ~= restarts or state and state ~= 'running' then
  return 'known'
end
room = tonumber(room)
for digest in blobs:gmatch('%x+') do
  local size = call('STRLEN', blob_key(owner, digest))
  if size == 0 and call('EXISTS', blob_key(owner, digest)) == 0 then
    return digest
  end
  room = room - size
end
if room < 0 then
  return 'large'
end

local index, former = 'proofmark:batches:' .. owner .. ':' .. learner, ''
if restarts ~= '' then
  -- The previous run keeps its results in the cache until the new run has ended.
  local fields = clear(batch)
  index, reuse, former = fields.index, fields.reuse, fields.former .. ' ' .. current_run(fields)
  call('DEL', key)
end
local run = call('INCR', 'proofmark:turn')
call('HSET', key, 'state', 'running', 'plan', plan, 'course', course, 'owner', owner, 'index', index,
  'reuse', reuse, 'toolchain', toolchain, 'pin', pin, 'submitted', now, 'touched', now,
  'run', run, 'turn', run, 'former', former, 'restarts', (tonumber(restarts) or -1) + 1)
call('ZADD', index, 'NX', now, batch)
call('ZADD', 'proofmark:running', now, batch)
call('ZADD', 'proofmark:running:' .. owner, now, batch)
if call('HGET', batch_key(parent), 'owner') == owner then
  call('ZADD', 'proofmark:ended', 'XX', now, parent)
end
for digest in blobs:gmatch('%x+') do
  hold_for_run(owner, run, digest)
end
add_counts(batch, counts)
enqueue(batch, 15)
if mark_ready(batch) == 0 then
  close(batch, 'finished')
end
return 'started'
