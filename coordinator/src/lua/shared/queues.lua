-- Queues and leases.

local function queue_key(batch, kind)
  return batch_key(batch) .. ':queue:' .. kind
end

-- Fair scheduling uses two levels of sorted sets: one of owners, and for each owner and job kind
-- one of batches. `pin` is the digest of a toolchain, or empty for batches that any worker may
-- begin.
local function owners_key(pin)
  return 'proofmark:ready:' .. pin
end

local function ready_key(pin, owner, kind)
  return owners_key(pin) .. ':' .. owner .. ':' .. kind
end

-- The score in those sets. The fewest running jobs come first, and the least recent claim breaks a
-- tie.
local function priority(running, turn)
  return string.format('%d', math.min(running or 0, 8000) * 2 ^ 40 + (turn or 0) % 2 ^ 40)
end

-- Counts jobs that are queued or running, in the batch and in the whole cluster.
local function add_pending(batch, kind, jobs)
  call('HINCRBY', batch_key(batch), kind .. ':pending', jobs)
  call('HINCRBY', 'proofmark:load', kind, jobs)
end

local function add_running(lease, jobs)
  call('HINCRBY', batch_key(lease.batch), lease.kind .. ':running', jobs)
  call('HINCRBY', 'proofmark:load', 'running=' .. lease.owner, jobs)
end

local function priority_of(owner)
  return priority(unpack(call('HMGET', 'proofmark:load', 'running=' .. owner, 'turn=' .. owner)))
end

-- Adds a batch to the ready set of each kind for which it has queued jobs, and returns its number
-- of pending jobs. Removes it from the set of the kind `claimed` if it has no such job left.
local function mark_ready(batch, claimed)
  local fields = call('HMGET', batch_key(batch), 'pin', 'owner', 'turn', unpack(LOAD_FIELDS))
  local pin, owner, pending, running = fields[1], fields[2], 0, 0
  for i = 1, #KINDS do
    pending, running = pending + (fields[2 * i + 2] or 0), running + (fields[2 * i + 3] or 0)
  end
  local own = priority(running, fields[3])
  for i, kind in ipairs(KINDS) do
    if (fields[2 * i + 2] or '0') ~= (fields[2 * i + 3] or '0') then
      -- A worker waits only when this set is empty, so only a new member needs to be announced.
      if call('ZADD', ready_key(pin, owner, kind), own, batch) == 1 then
        call('PUBLISH', 'proofmark:work', kind)
      end
    elseif kind == claimed then
      call('ZREM', ready_key(pin, owner, kind), batch)
    end
  end
  call('ZADD', owners_key(pin), priority_of(owner), owner)
  return pending
end

-- Removes a batch from the ready sets. Its owner stays ready if it has another ready batch.
local function unmark_ready(batch, pin, owner)
  local others = 0
  for _, kind in ipairs(KINDS) do
    call('ZREM', ready_key(pin, owner, kind), batch)
    others = others + call('EXISTS', ready_key(pin, owner, kind))
  end
  if others > 0 then
    call('ZADD', owners_key(pin), priority_of(owner), owner)
  else
    call('ZREM', owners_key(pin), owner)
  end
end

local function push(queue, job, json, failures, losses)
  if not call('XADD', queue, 'NOMKSTREAM', '*', 'job', job, 'json', json, 'failures', failures, 'losses', losses) then
    call('XGROUP', 'CREATE', queue, 'workers', '0', 'MKSTREAM')
    push(queue, job, json, failures, losses)
  end
end

-- Enqueues the jobs that ARGV lists from `first` on, each as its kind, id and JSON.
local function enqueue(batch, first)
  local known, added = batch_key(batch) .. ':jobs', {}
  for i = first, #ARGV, 3 do
    local kind, job = ARGV[i], ARGV[i + 1]
    if call('SADD', known, job) == 1 then
      push(queue_key(batch, kind), job, ARGV[i + 2], '0', '0')
      added[kind] = (added[kind] or 0) + 1
    end
  end
  for kind, jobs in pairs(added) do
    add_pending(batch, kind, string.format('%d', jobs))
  end
end

-- Adds to the batch's counters, which `counts` lists as `FIELD=AMOUNT` with spaces between.
local function add_counts(batch, counts)
  for field, amount in counts:gmatch('(%S+)=(%S+)') do
    call('HINCRBY', batch_key(batch), field, amount)
  end
end

-- The fencing check: a lease's record exists only while its token is the job's current one.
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
  call('XDEL', queue_key(lease.batch, lease.kind), lease.entry)
  call('HDEL', 'proofmark:held', lease.token)
  call('ZREM', 'proofmark:leases', lease.token)
  add_running(lease, '-1')
end

-- Ends a lease and queues its job again, with `failures` and `losses` added to the job's counts.
local function requeue(lease, failures, losses)
  local queue, json = queue_key(lease.batch, lease.kind), json_of(lease)
  end_lease(lease)
  push(queue, lease.job, json, lease.failures + failures, lease.losses + losses)
  mark_ready(lease.batch)
end

-- What the coordinator needs to end a lease's job.
local function describe(lease, plan, json)
  return { lease.token, lease.batch, lease.owner, plan, json, lease.failures, lease.losses }
end
