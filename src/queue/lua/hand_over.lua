#!lua flags=allow-oom
-- Prepares a push subscription for its next owner. Nothing happens unless the named worker is
-- still the owner, so a step that is late or repeated is harmless.
--   ARGV[3]  the subscription's ID
--   ARGV[4]  the owner's name
--   ARGV[5]  'stay'; 'resign'; or 'evict', which another worker asks for, and which succeeds only
--            if no lease is running
--   ARGV[6]  the rest that a next owner must wait out, or '' to leave it as it is
-- Replies: {'ok'}
--include base
--include topic

local id, owner, step, rest = ARGV[3], ARGV[4], ARGV[5], ARGV[6]
local key = subscription_key(id)

local current, messages = unpack(redis.call('HMGET', key, 'owner', 'messages'))
if current ~= owner or step == 'evict' and range(key .. ':leased', decimal(now), '+inf', 1)[1] then
  return { 'ok' }
end

if rest ~= '' then
  redis.call('HSET', key, 'rest', rest, 'rest_from', decimal(now), 'rest_of', owner)
end
if step ~= 'stay' then
  redis.call('HDEL', key, 'owner', 'rest_of')
  if (tonumber(messages) or 0) > 0 then wake(id) end
end
return { 'ok' }
