#!lua flags=no-writes
-- Lists what a subscription owes, oldest first, and changes nothing.
--   ARGV[4]  the first message ID of interest
--   ARGV[5]  about how many messages to list
-- Replies: {'ok', parts, the ID to go on from or 0, the topic's last ID, now}, {'stale'}
--include base
--include topic
--include batches
--include record
--include subscription

local from, messages_left = tonumber(ARGV[4]), tonumber(ARGV[5])
local MOST_RECORDS, bytes_left = 256, 4 * 1048576

if is_stale() then return { 'stale' } end

local listed, resume = {}, 0
for i, id in ipairs(range(owed_key, decimal(from - 31), '+inf', MOST_RECORDS)) do
  if messages_left <= 0 or bytes_left <= 0 or i == MOST_RECORDS then
    resume = tonumber(id)
    break
  end
  local record = records.get(id)
  local wanted = lshift(-1, math.max(from - id, 0))
  for _, part in ipairs(record.parts) do
    local mask = band(part.mask, wanted)
    if mask ~= 0 and part.state ~= ACKED and part.state ~= CLEARING then
      listed[#listed + 1] = describe(record, part, mask)
      messages_left = messages_left - count_bits(mask)
      bytes_left = bytes_left - count_bits(mask) * record.weight
    end
  end
end
return { 'ok', table.concat(listed), resume, topic.last_id, now }
