-- Stores blobs, each listed as its digest and its bytes.
for i = 2, #ARGV, 2 do
  redis.call('SET', key('blob', ARGV[i]), ARGV[i + 1], 'NX')
end
