-- Gives a finished batch that has started over `restarts` times another plan and other results, which are
-- listed as `JOB KIND RESULT`. Returns 'started', 'known', or the digest of a missing blob.
local batch, restarts, plan, submissions, blobs, results = unpack(ARGV, 2, 7)
local ENTRY = '(%x+) (%l+) (%x+)'
local key = batch_key(batch)
local fields = record(call('HGETALL', key))
if fields.state ~= 'finished' or fields.restarts ~= restarts then
  return 'known'
end
local owner, pin = fields.owner, fields.pin
local function is_stored(digest)
  return call('EXISTS', blob_key(owner, digest)) == 1
end
for digest in blobs:gmatch('%x+') do
  if not is_stored(digest) then
    return digest
  end
end
for _, _, digest in results:gmatch(ENTRY) do
  if not is_stored(digest) then
    return digest
  end
end

local run, counts = call('INCR', 'proofmark:turn'), {}
for digest in blobs:gmatch('%x+') do
  hold_for_run(owner, run, digest)
end
for job, kind, digest in results:gmatch(ENTRY) do
  hold_result(owner, pin, run, kind, job, digest)
  counts[kind] = (counts[kind] or 0) + 1
  -- The job's entry in the cache stays of use, and with it the class's frozen pool.
  for needed in (call('HGET', cache_key(owner, pin), job) or ''):gmatch('%x+') do
    if needed ~= digest and is_stored(needed) then
      hold_for_run(owner, run, needed)
    end
  end
end
for _, kind in ipairs(KINDS) do
  if fields[kind .. ':total'] then
    local jobs = counts[kind] or 0
    local cached = math.min(jobs, fields[kind .. ':cached'] or 0)
    call('HSET', key, kind .. ':total', jobs, kind .. ':done', jobs, kind .. ':cached', cached)
  end
end
call('HSET', key, 'plan', plan, 'submissions', submissions, 'run', run, 'restarts', restarts + 1)
call('RPUSH', 'proofmark:trash', present_run(fields))
return 'started'
