-- Lists the leases that are retries or are older than `slow`, each with its batch, kind, job,
-- worker, attempt and age.
local slow, troubled = tonumber(ARGV[2]), {}
for _, json in ipairs(call('HVALS', 'proofmark:held')) do
  local lease = cjson.decode(json)
  local attempt, age = lease.failures + lease.losses + 1, math.max(now - lease.claimed, 0)
  if attempt > 1 or age > slow then
    troubled[#troubled + 1] = { lease.batch, lease.kind, lease.job, lease.worker, attempt, age }
  end
end
return troubled
