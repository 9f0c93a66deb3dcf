-- Queues and leases.

local function queue_key(batch, kind)
  return batch_key(batch) .. ':queue:' .. kind
end

-- `pin` is the digest of a toolchain, or empty for batches that any worker may begin.
local function ready_key(pin, kind)
  return 'proofmark:ready:' .. pin .. ':' .. kind
end

-- Counts `pending` or `running` jobs, in the batch and in the whole cluster.
local function add_load(batch, kind, field, jobs)
  call('HINCRBY', batch_key(batch), kind .. field, jobs)
  call('HINCRBY', 'proofmark:load', kind .. field, jobs)
end

-- Puts a batch in line for each kind of job that it has queued, and returns how many it has pending.
-- The batch that runs the fewest jobs comes first, and of those the one whose last turn is longest ago.
local function line_up(batch)
  local fields = call('HMGET', batch_key(batch), 'pin', 'turn', unpack(LOAD_FIELDS))
  local pending, running = 0, 0
  for i = 1, #KINDS do
    pending, running = pending + (fields[2 * i + 1] or 0), running + (fields[2 * i + 2] or 0)
  end
  local place = string.format('%d', math.min(running, 8000) * 2 ^ 40 + fields[2] % 2 ^ 40)
  for i, kind in ipairs(KINDS) do
    local queued = (fields[2 * i + 1] or 0) - (fields[2 * i + 2] or 0)
    -- A worker waits only after it has emptied this set, so only a new member can concern one.
    if queued > 0 and call('ZADD', ready_key(fields[1], kind), place, batch) == 1 then
      call('PUBLISH', 'proofmark:work', kind)
    end
  end
  return pending
end

local function leave_line(batch, pin)
  for _, kind in ipairs(KINDS) do
    call('ZREM', ready_key(pin, kind), batch)
  end
end

local function push(queue, job, json, failures, losses)
  call('XADD', queue, '*', 'job', job, 'json', json, 'failures', failures, 'losses', losses)
end

-- Enqueues the jobs that ARGV lists from `first` on, each as its kind, id and JSON.
local function enqueue(batch, first)
  local known, added = batch_key(batch) .. ':jobs', {}
  for i = first, #ARGV, 3 do
    local kind, job = ARGV[i], ARGV[i + 1]
    if call('SADD', known, job) == 1 then
      local queue = queue_key(batch, kind)
      if not added[kind] and call('EXISTS', queue) == 0 then
        call('XGROUP', 'CREATE', queue, 'workers', '0', 'MKSTREAM')
      end
      push(queue, job, ARGV[i + 2], '0', '0')
      added[kind] = (added[kind] or 0) + 1
    end
  end
  for kind, jobs in pairs(added) do
    add_load(batch, kind, ':pending', jobs)
  end
end

-- Adds to the batch's counters, which `counts` lists as `FIELD=AMOUNT` with spaces between.
local function add_counts(batch, counts)
  for field, amount in counts:gmatch('(%S+)=(%S+)') do
    call('HINCRBY', batch_key(batch), field, amount)
  end
end

-- The fence: a lease's record exists for as long as its token is the job's current one.
local function held(token)
  local json = call('HGET', 'proofmark:held', token)
  return json and cjson.decode(json)
end

local function extend(lease, coordinator, duration)
  lease.coordinator, lease.renewed = coordinator, now
  call('HSET', 'proofmark:held', lease.token, cjson.encode(lease))
  call('ZADD', 'proofmark:leases', now + duration, lease.token)
end

local function json_of(lease)
  local entry = call('XRANGE', queue_key(lease.batch, lease.kind), lease.entry, lease.entry)[1]
  return record(entry[2]).json
end

local function end_lease(lease)
  local queue = queue_key(lease.batch, lease.kind)
  call('XACK', queue, 'workers', lease.entry)
  call('XDEL', queue, lease.entry)
  call('HDEL', 'proofmark:held', lease.token)
  call('ZREM', 'proofmark:leases', lease.token)
  add_load(lease.batch, lease.kind, ':running', '-1')
end

-- Counts `failures` and `losses` against the job.
local function requeue(lease, failures, losses)
  local queue, json = queue_key(lease.batch, lease.kind), json_of(lease)
  end_lease(lease)
  push(queue, lease.job, json, lease.failures + failures, lease.losses + losses)
  line_up(lease.batch)
end

-- What the coordinator needs to end a lease's job.
local function describe(lease, json)
  local plan, owner = unpack(call('HMGET', batch_key(lease.batch), 'plan', 'owner'))
  return { lease.token, lease.batch, owner, plan, json, lease.failures, lease.losses }
end
