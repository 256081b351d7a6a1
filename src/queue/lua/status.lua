#!lua flags=no-writes
-- Reads a subscription's counts.
--   ARGV[3]  the subscription's ID
--   ARGV[4]  how many recent failures to include
--   ARGV[5]  how many of the oldest payload's first bytes, which name its encryption key
--   then the fields to read from its hash
-- Replies: {'ok', their values, {now, the oldest batch, the next retry}, failures, those bytes},
-- {'stale'}
--include base
--include topic
--include batches

if is_stale() then return { 'stale' } end

local sub_key = subscription_key(ARGV[3])

local function first_time(set)
  local time = first_score(sub_key .. ':' .. set)
  return time < math.huge and time or 0
end

local oldest, failures = first_time('owed'), {}
if ARGV[4] ~= '0' then
  local entries = redis.call('XREVRANGE', sub_key .. ':failures', '+', '-', 'COUNT', ARGV[4])
  for i, entry in ipairs(entries) do
    failures[i] = entry[2][2]
  end
end

return {
  'ok',
  redis.call('HMGET', sub_key, unpack(ARGV, 6)),
  { now, oldest, first_time('waiting') },
  failures,
  oldest > 0 and redis.call('GETRANGE', payload_key(decimal(oldest)), 0, ARGV[5] - 1) or '',
}
