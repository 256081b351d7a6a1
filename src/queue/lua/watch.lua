#!lua flags=allow-oom
-- Tells a stream which of its messages are still out, and asks for a hint when any lease ends.
-- Their acks may have gone to any gateway.
--   ARGV[4]  the leases, packed
-- Replies: {'ok', for each lease the mask that is still out}, {'stale'}
--include base
--include topic
--include batches
--include record
--include subscription

if is_stale() then return { 'stale' } end

local ids, masks, tokens, at = {}, {}, {}, 1
while at <= #ARGV[4] do
  local i = #ids + 1
  ids[i], masks[i], tokens[i], at = struct.unpack('<Bc0i4d', ARGV[4], at)
end
records.preload(ids)

for i, id in ipairs(ids) do
  local record, out = records.get(id), 0
  for _, part in ipairs(record and record.parts or {}) do
    if part.state == PULLED and part.token == tokens[i] then out = bor(out, part.mask) end
  end
  masks[i] = struct.pack('<i4', band(masks[i], out))
end

sub.watched, sub.used = 1, now
save()
return { 'ok', table.concat(masks) }
