-- Deletes the named batch or, with no name, some that were last used over `keep` milliseconds ago.
-- Puts their runs in the trash, and returns their ids.
local named, keep = ARGV[2], ARGV[3]
local batches = named ~= '' and { named }
  or call('ZRANGE', 'proofmark:ended', '-inf', now - keep, 'BYSCORE', 'LIMIT', '0', '100')
for _, batch in ipairs(batches) do
  local fields = record(call('HGETALL', batch_key(batch)))
  if fields.state then
    close(batch, 'cancelled')
    call('RPUSH', 'proofmark:trash', current_run(fields))
    call('ZREM', fields.index, batch)
    call('ZREM', 'proofmark:ended', batch)
    call('DEL', batch_key(batch))
  end
end
return batches
