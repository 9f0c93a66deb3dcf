-- Stores blobs, each listed as its digest and its bytes. They expire unless a run holds them in
-- time.
local owner, seconds = ARGV[2], ARGV[3]
for i = 4, #ARGV, 2 do
  call('SET', blob_key(owner, ARGV[i]), ARGV[i + 1], 'NX', 'EX', seconds)
end
