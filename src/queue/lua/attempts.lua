#!lua flags=no-writes
-- Searches a slice of a subscription's attempts, newest first.
--   ARGV[3]  the subscription's ID
--   ARGV[4]  the entry to go on from, or ''
--   ARGV[5]  the message ID to look for, or '' for any
--   ARGV[6]  how many to find; ARGV[7] the greatest age in milliseconds
-- Replies: {'ok', attempts, the entry to go on from or ''}
--include base
--include topic

local key, before, message_id = subscription_key(ARGV[3]) .. ':attempts', ARGV[4], ARGV[5]
local wanted, oldest = tonumber(ARGV[6]), decimal(math.max(now / 1000 - ARGV[7], 0))
local slice = message_id == '' and wanted + 1 or 1000

local entries = redis.call('XREVRANGE', key, before == '' and '+' or before, oldest, 'COUNT', slice)
local found = {}
for i, entry in ipairs(entries) do
  if #found == wanted or i == slice then return { 'ok', found, entry[1] } end
  if message_id == '' or entry[2][1] == message_id then found[#found + 1] = entry[2][2] end
end
return { 'ok', found, '' }
