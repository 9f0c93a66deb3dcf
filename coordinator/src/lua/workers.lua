-- Returns each live worker's JSON and its uptime in milliseconds. Removes the workers that have
-- gone silent.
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
