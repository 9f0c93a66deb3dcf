-- The first of the listed blobs, as many as it takes to fill `room`. A missing one is nil.
local room, blobs = tonumber(ARGV[2]), {}
for i = 3, #ARGV do
  local blob = redis.call('GET', key('blob', ARGV[i]))
  blobs[#blobs + 1] = blob
  room = room - (blob and #blob or 0)
  if room <= 0 then
    break
  end
end
return blobs
