-- The start of every script. `KINDS` and `LOAD_FIELDS` are defined before it. A script is atomic
-- but is never rolled back, so each one makes all its checks before its first write.

local call = redis.call

-- ARGV[1] is the time in milliseconds, or empty for Redis's own clock.
local now = tonumber(ARGV[1])
if not now then
  local time = call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end

local function batch_key(batch)
  return 'proofmark:batch:' .. batch
end

local function blob_key(owner, digest)
  return 'proofmark:blob:' .. owner .. ':' .. digest
end

local function record(pairs)
  local fields = {}
  for i = 1, #pairs, 2 do
    fields[pairs[i]] = pairs[i + 1]
  end
  return fields
end
