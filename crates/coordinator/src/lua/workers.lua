-- Each live worker's JSON, and for how many milliseconds it has been there. Forgets the silent ones.
local silence, workers = tonumber(ARGV[2]), {}
for name, entry in pairs(record(call('HGETALL', 'proofmark:workers'))) do
  local since, seen, json = entry:match('(%d+) (%d+) (.*)')
  if now - seen > silence then
    call('HDEL', 'proofmark:workers', name)
  else
    workers[#workers + 1] = { json, math.max(now - since, 0) }
  end
end
return workers
