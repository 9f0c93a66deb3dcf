-- How a batch ends.

-- Ends a batch's leases, and drops its jobs that have no result. Returns its fields.
local function clear(batch)
  local key = batch_key(batch)
  local fields = record(call('HGETALL', key))
  local running = 0
  for _, kind in ipairs(KINDS) do
    running = running + (fields[kind .. ':running'] or 0)
  end
  for _, json in ipairs(running > 0 and call('HVALS', 'proofmark:held') or {}) do
    local lease = cjson.decode(json)
    if lease.batch == batch then
      end_lease(lease)
    end
  end
  for _, kind in ipairs(KINDS) do
    local dropped = tonumber(fields[kind .. ':pending']) or 0
    if dropped > 0 then
      add_pending(batch, kind, -dropped)
    end
    call('UNLINK', queue_key(batch, kind))
  end
  unmark_ready(batch, fields.pin, fields.owner)
  for _, round in ipairs(call('HKEYS', key .. ':rounds')) do
    call('UNLINK', key .. ':notes:' .. round)
  end
  call('UNLINK', key .. ':jobs', key .. ':rounds')
  return fields
end

-- The batch's current run, as an entry of the `trash` list.
local function current_run(fields)
  return fields.run .. ':' .. fields.owner .. ':' .. fields.pin
end

local function close(batch, state)
  local fields = clear(batch)
  for run in fields.former:gmatch('%S+') do
    call('RPUSH', 'proofmark:trash', run)
  end
  call('HSET', batch_key(batch), 'state', state, 'ended', now, 'former', '')
  call('ZREM', 'proofmark:running', batch)
  call('ZREM', 'proofmark:running:' .. fields.owner, batch)
  call('ZADD', 'proofmark:ended', now, batch)
end
