-- Returns a lease's description, or nil if the lease has ended.
local lease = held(ARGV[2])
return lease and describe(lease, call('HGET', batch_key(lease.batch), 'plan'), json_of(lease))
