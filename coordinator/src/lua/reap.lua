-- Releases a limited number of the holds of the runs in the trash, and deletes what is then no
-- longer held. Returns 1 if there may be more to do.
local room = 2000

local function was_last(owner, field)
  return call('HINCRBY', holds_key(owner), field, '-1') <= 0 and call('HDEL', holds_key(owner), field)
end

local function release(owner, digest)
  if was_last(owner, digest:sub(1, 24)) then
    call('UNLINK', blob_key(owner, digest))
  end
end

local function take(run, list)
  local taken = room > 0 and call('LPOP', run_key(run, list), room) or {}
  room = room - #taken
  return taken
end

while room > 0 do
  local first = call('LINDEX', 'proofmark:trash', '0')
  if not first then
    return 0
  end
  local run, owner, pin = first:match('(.*):(.*):(.*)')
  for _, digest in ipairs(take(run, 'holds')) do
    release(owner, digest)
  end
  for _, kind in ipairs(KINDS) do
    for _, entry in ipairs(take(run, kind)) do
      local job, digest = entry:match('(%x+) (%x+)')
      release(owner, digest)
      if was_last(owner, result_hold(pin, job)) then
        call('HDEL', cache_key(owner, pin), job)
      end
    end
  end
  if room > 0 then
    call('LPOP', 'proofmark:trash')
    room = room - 1
  end
end
return 1
