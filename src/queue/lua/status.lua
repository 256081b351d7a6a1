#!lua flags=no-writes
-- Reads a subscription's counts.
--   ARGV[4]  how many recent failures to include
-- Replies: {'ok', {the numbers of struct backlog, in its order}, the owner's report, failures},
-- {'stale'}
--include base
--include topic
--include batches
--include record
--include subscription

if is_stale() then return { 'stale' } end

local function time_or_zero(time)
  return time < math.huge and time or 0
end

local failures = {}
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
    sub.dead_lettered, sub.expired, sub.frozen, time_or_zero(first_score(owed_key)),
    time_or_zero(next_due('waiting')),
  },
  redis.call('HGET', sub_key, 'report') or '',
  failures,
}
