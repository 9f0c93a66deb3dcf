-- Leases a job of the earliest listed kind that has one, from the batch whose turn it is.
-- Returns the token, the batch, the job's JSON, the attempt and any earlier result's digest.
local coordinator, duration, worker, toolchain, cache = unpack(ARGV, 2, 6)

local function lease(batch, kind, id, entry)
  local turn = redis.call('INCR', key('turn'))
  redis.call('ZADD', key('ready', kind), turn, batch)
  -- With the job in it, a token cannot fit another job even after Redis has lost its counter.
  local token = table.concat({ batch, entry.job, turn }, '-')
  local attempt = entry.failures + 1
  redis.call('HSET', key('lease', token), 'batch', batch, 'kind', kind, 'job', entry.job,
    'entry', id, 'attempt', attempt, 'worker', worker, 'toolchain', toolchain, 'cache', cache,
    'claimed', now)
  extend(token, coordinator, duration)
  add_load(batch, kind, 'running', 1)
  local earlier = redis.call('HGET', key('batch', batch), 'reuse') == '1'
    and redis.call('HGET', key('cache', cache), entry.job)
  return { token, batch, entry.json, attempt, earlier }
end

for i = 7, #ARGV do
  local kind = ARGV[i]
  while true do
    local batch = redis.call('ZRANGE', key('ready', kind), 0, 0)[1]
    if not batch then
      break
    end
    local read = redis.call('XREADGROUP', 'GROUP', 'workers', 'coordinators', 'COUNT', 1,
      'STREAMS', key('batch', batch, 'queue', kind), '>')
    if read then
      local entry = read[1][2][1]
      return lease(batch, kind, entry[1], record(entry[2]))
    end
    redis.call('ZREM', key('ready', kind), batch)
  end
end
