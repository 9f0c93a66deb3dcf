-- Puts a leased job back with so many more failures, and returns its kind; nil if the lease has ended.
local lease = held(ARGV[2])
if lease then
  requeue(lease, ARGV[3], 0)
  return lease.kind
end
