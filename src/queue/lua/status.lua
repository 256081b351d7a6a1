#!lua flags=no-writes
-- Reads a subscription's counts.
--   ARGV[4]  how many recent failures to include
--   ARGV[5]  how many of the oldest payload's first bytes, which name its encryption key
-- Replies: {'ok', {the numbers of struct backlog, in its order}, the owner's report, failures,
-- those bytes}, {'stale'}
--include base
--include topic
--include batches
--include record
--include subscription

if is_stale() then return { 'stale' } end

local function time_or_zero(time)
  return time < math.huge and time or 0
end

local oldest, failures = time_or_zero(first_score(owed_key)), {}
if ARGV[4] ~= '0' then
  local entries = redis.call('XREVRANGE', sub_key .. ':failures', '+', '-', 'COUNT', ARGV[4])
  for i, entry in ipairs(entries) do
    failures[i] = entry[2][2]
  end
end

return {
  'ok',
  {
    now, sub.messages, sub.bytes, sub.waiting, sub.leased, sub.doomed, sub.blocked, sub.acked,
    sub.dead_lettered, sub.expired, sub.frozen, oldest,
    time_or_zero(next_due('waiting')),
  },
  redis.call('HGET', sub_key, 'report') or '',
  failures,
  oldest > 0 and redis.call('GETRANGE', payload_key(decimal(oldest)), 0, ARGV[5] - 1) or '',
}
