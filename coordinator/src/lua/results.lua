-- Returns a batch's restart count and a range of its results of one kind, or nil if there is no
-- such batch.
local batch, kind, first, last = unpack(ARGV, 2, 5)
local restarts, run = unpack(call('HMGET', batch_key(batch), 'restarts', 'run'))
return run and { restarts, call('LRANGE', run_key(run, kind), first, last) }
