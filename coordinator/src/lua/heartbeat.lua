-- Records a worker as `SINCE SEEN JSON`, or removes it if the JSON is empty. A worker that was
-- silent for over `silence` milliseconds counts as new.
local name, json, silence = unpack(ARGV, 2, 4)
if json == '' then
  call('HDEL', 'proofmark:workers', name)
  return
end
local since, seen = (call('HGET', 'proofmark:workers', name) or '0 0'):match('(%d+) (%d+)')
if seen == '0' or now - seen > tonumber(silence) then
  since = now
end
call('HSET', 'proofmark:workers', name, string.format('%d %d ', since, now) .. json)
