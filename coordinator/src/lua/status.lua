-- Returns the time and the batch's fields.
return { now, call('HGETALL', batch_key(ARGV[2])) }
