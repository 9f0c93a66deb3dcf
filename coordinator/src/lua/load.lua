-- Returns the listed blobs in order, and stops once they fill `room` bytes. A missing blob is nil.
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
