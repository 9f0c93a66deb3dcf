-- Drops a running batch's jobs and ends its leases. Its results stay.
if call('HGET', batch_key(ARGV[2]), 'state') == 'running' then
  close(ARGV[2], 'cancelled')
end
