-- Stores our format version unless Redis already has one, and returns the stored version.
call('SET', 'proofmark:format', ARGV[2], 'NX')
return call('GET', 'proofmark:format')
