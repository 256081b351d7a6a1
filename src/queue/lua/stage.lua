#!lua flags=allow-oom
-- Sets a payload for publish.lua even when Redis is full, as a dead letter must be able to move.
--   KEYS[1]  where; ARGV[1] the payload; ARGV[2] its expiry in milliseconds
return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
