-- A lease's description; nil if it has ended.
local lease = held(ARGV[2])
return lease and describe(lease, json_of(lease))
