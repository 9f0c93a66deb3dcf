-- The first of the listed blobs, as many as it takes to fill `room`. A missing one is nil.
local owner, room, blobs = ARGV[2], tonumber(ARGV[3]), {}
for i = 4, #ARGV do
  local blob = call('GET', blob_key(owner, ARGV[i]))
  blobs[#blobs + 1] = blob
  room = room - (blob and #blob or 0)
  if room <= 0 then
    break
  end
end
return blobs
