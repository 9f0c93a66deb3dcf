-- Marks an unmarked Redis with our format, and returns the format that it holds.
call('SET', 'proofmark:format', ARGV[2], 'NX')
return call('GET', 'proofmark:format')
