-- Requeues a leased job and adds ARGV[3] to its failures. Returns its kind, or nil if the lease has
-- ended.
local lease = held(ARGV[2])
if lease then
  requeue(lease, ARGV[3], 0)
  return lease.kind
end
