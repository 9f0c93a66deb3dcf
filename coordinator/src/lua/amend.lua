-- Replaces the plan and the results of a finished batch, if it has restarted exactly `restarts`
-- times. Results are listed as `JOB KIND RESULT`. Returns 'started', 'known' if the batch is in
-- another state, or the digest of a missing blob.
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
  -- Hold the blobs of the job's cache entry too, so that the entry stays usable. The class's frozen
  -- pool is one of them.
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
call('RPUSH', 'proofmark:trash', current_run(fields))
return 'started'
