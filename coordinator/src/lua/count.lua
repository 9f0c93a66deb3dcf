-- Returns, for each kind, how many jobs of all batches are pending, and how many of those are
-- running.
local running, counts = {}, {}
for _, json in ipairs(call('HVALS', 'proofmark:held')) do
  local kind = cjson.decode(json).kind
  running[kind] = (running[kind] or 0) + 1
end
for i, kind in ipairs(KINDS) do
  counts[i] = { call('HGET', 'proofmark:load', kind) or 0, running[kind] or 0 }
end
return counts
