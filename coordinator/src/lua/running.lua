-- Returns the time, the number of running batches (of `owner`, if given), and details of the named
-- batch or else of the `most` oldest. The details are the id, the fields, and for each kind with
-- queued jobs the milliseconds that its first job has waited.
local named, most, owner = unpack(ARGV, 2, 4)
local running = 'proofmark:running' .. (owner and ':' .. owner or '')
local batches = {}
for _, batch in ipairs(named ~= '' and { named } or call('ZRANGE', running, '0', most - 1)) do
  local waits = {}
  for _, kind in ipairs(KINDS) do
    local queue = queue_key(batch, kind)
    if call('EXISTS', queue) == 1 then
      local delivered = record(call('XINFO', 'GROUPS', queue)[1])['last-delivered-id']
      local first = call('XRANGE', queue, '(' .. delivered, '+', 'COUNT', '1')[1]
      waits[#waits + 1] = first and { kind, math.max(now - first[1]:match('%d+'), 0) }
    end
  end
  batches[#batches + 1] = { batch, call('HGETALL', batch_key(batch)), waits }
end
return { now, call('ZCARD', running), batches }
