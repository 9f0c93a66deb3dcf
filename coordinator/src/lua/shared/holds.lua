-- Holds are reference counts. A blob or a cached result stays as long as some run of a batch holds
-- it. The counts are keyed by 96 bits of a digest, and a collision could only delay a deletion.

local function holds_key(owner)
  return 'proofmark:holds:' .. owner
end

local function run_key(run, list)
  return 'proofmark:run:' .. run .. ':' .. list
end

local function cache_key(owner, pin)
  return 'proofmark:cache:' .. owner .. ':' .. pin
end

local function result_hold(pin, job)
  return pin:sub(1, 8) .. job:sub(1, 16)
end

-- The first hold removes a blob's expiry time. A blob that `is_new` has none.
local function hold(owner, digest, is_new)
  if call('HINCRBY', holds_key(owner), digest:sub(1, 24), '1') == 1 and not is_new then
    call('PERSIST', blob_key(owner, digest))
  end
end

local function hold_for_run(owner, run, digest)
  hold(owner, digest)
  call('RPUSH', run_key(run, 'holds'), digest)
end

local function hold_result(owner, pin, run, kind, job, digest, is_new)
  hold(owner, digest, is_new)
  call('HINCRBY', holds_key(owner), result_hold(pin, job), '1')
  call('RPUSH', run_key(run, kind), job .. ' ' .. digest)
end
