#!lua flags=allow-oom
-- Records what a push subscription's owner knows, for any gateway to show. It is apart from
-- settle.lua so that no trouble with history can undo an ack.
--   ARGV[3]  the subscription's ID
--   ARGV[4]  the owner's name
--   ARGV[5]  its report
--   ARGV[6]  how many attempts to keep; ARGV[7] and for how many milliseconds
--   then, for each attempt, its message's ID, '1' if it failed, and its description
-- Replies: {'ok'}, {'stale'}
--include base
--include topic

local key, owner, report = subscription_key(ARGV[3]), ARGV[4], ARGV[5]
local keep, keep_for = ARGV[6], ARGV[7]
local failures_key, attempts_key = key .. ':failures', key .. ':attempts'
local FAILURES_KEPT = 10

if is_stale() then return { 'stale' } end

if redis.call('HGET', key, 'owner') == owner then
  redis.call('HSET', key, 'report', report, 'reported_at', decimal(now))
end

for i = 8, #ARGV, 3 do
  if ARGV[i + 1] == '1' then
    redis.call('XADD', failures_key, 'MAXLEN', FAILURES_KEPT, '*', ARGV[i], ARGV[i + 2])
  end
  if keep ~= '0' then redis.call('XADD', attempts_key, '*', ARGV[i], ARGV[i + 2]) end
end

if #ARGV >= 8 then
  redis.call('PEXPIRE', failures_key, keep_for)
  redis.call('PEXPIRE', attempts_key, keep == '0' and 0 or keep_for)
  redis.call('XTRIM', attempts_key, 'MAXLEN', keep)
  redis.call('XTRIM', attempts_key, 'MINID', decimal(math.max(now / 1000 - keep_for, 0)))
end
return { 'ok' }
