-- What every script begins with. `KINDS` and `ATTEMPTS` are defined before it.
-- A script is atomic but never rolled back, so each one checks all it must before its first write.

-- ARGV[1] is the time in milliseconds, or empty for Redis's own clock.
local now = tonumber(ARGV[1])
if not now then
  local time = redis.call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end

local function key(...)
  return 'proofmark:' .. table.concat({ ... }, ':')
end

local function record(pairs)
  local fields = {}
  for i = 1, #pairs, 2 do
    fields[pairs[i]] = pairs[i + 1]
  end
  return fields
end

-- Counts `pending` or `running` jobs, in the batch and in the whole cluster.
local function add_load(batch, kind, field, jobs)
  redis.call('HINCRBY', key('batch', batch), kind .. ':' .. field, jobs)
  redis.call('HINCRBY', key('load'), kind .. ':' .. field, jobs)
end

local function push(batch, kind, job, json, failures)
  local queue = key('batch', batch, 'queue', kind)
  if redis.call('EXISTS', queue) == 0 then
    redis.call('XGROUP', 'CREATE', queue, 'workers', 0, 'MKSTREAM')
  end
  redis.call('XADD', queue, '*', 'job', job, 'json', json, 'failures', failures)
  -- A worker waits only after it has emptied this set, so only a new member can concern one.
  if redis.call('ZADD', key('ready', kind), 'NX', 0, batch) == 1 then
    redis.call('PUBLISH', key('work'), kind)
  end
end

-- Enqueues the jobs that ARGV lists from `first` on, each as its kind, id and JSON.
local function enqueue(batch, first)
  local added = {}
  for i = first, #ARGV, 3 do
    local kind, job = ARGV[i], ARGV[i + 1]
    if redis.call('SADD', key('batch', batch, 'jobs'), job) == 1 then
      push(batch, kind, job, ARGV[i + 2], 0)
      added[kind] = (added[kind] or 0) + 1
    end
  end
  for kind, jobs in pairs(added) do
    add_load(batch, kind, 'pending', jobs)
  end
end

-- Adds a JSON object of numbers, written as strings, to the batch's counters.
local function add_counts(batch, json)
  for field, amount in pairs(cjson.decode(json)) do
    redis.call('HINCRBY', key('batch', batch), field, amount)
  end
end

-- The fence: a lease's record exists for as long as its token is the job's current one.
local function held(token)
  local lease = record(redis.call('HGETALL', key('lease', token)))
  if lease.batch then
    lease.token = token
    lease.queue = key('batch', lease.batch, 'queue', lease.kind)
    return lease
  end
end

local function entry_of(lease)
  return record(redis.call('XRANGE', lease.queue, lease.entry, lease.entry)[1][2])
end

local function extend(token, coordinator, duration)
  redis.call('HSET', key('lease', token), 'coordinator', coordinator, 'renewed', now)
  redis.call('ZADD', key('leases'), now + duration, token)
end

local function end_lease(lease)
  redis.call('XACK', lease.queue, 'workers', lease.entry)
  redis.call('XDEL', lease.queue, lease.entry)
  redis.call('DEL', key('lease', lease.token))
  redis.call('ZREM', key('leases'), lease.token)
  add_load(lease.batch, lease.kind, 'running', -1)
end

local function requeue(lease, failed)
  local entry = entry_of(lease)
  end_lease(lease)
  push(lease.batch, lease.kind, entry.job, entry.json, entry.failures + (failed and 1 or 0))
end

local function pending(batch, kind)
  return tonumber(redis.call('HGET', key('batch', batch), kind .. ':pending')) or 0
end

-- The batch must have no lease left.
local function close(batch, state)
  for _, kind in ipairs(KINDS) do
    local dropped = pending(batch, kind)
    if dropped > 0 then
      add_load(batch, kind, 'pending', -dropped)
    end
    redis.call('UNLINK', key('batch', batch, 'queue', kind))
    redis.call('ZREM', key('ready', kind), batch)
  end
  for _, round in ipairs(redis.call('HKEYS', key('batch', batch, 'rounds'))) do
    redis.call('UNLINK', key('batch', batch, 'notes', round))
  end
  redis.call('UNLINK', key('batch', batch, 'jobs'), key('batch', batch, 'rounds'))
  redis.call('HSET', key('batch', batch), 'state', state, 'ended', now)
end

local function close_if_done(batch)
  for _, kind in ipairs(KINDS) do
    if pending(batch, kind) > 0 then
      return
    end
  end
  close(batch, 'finished')
end
