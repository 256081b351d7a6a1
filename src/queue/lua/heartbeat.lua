#!lua flags=allow-oom
-- Keeps a gateway in the fleet, drops those that have fallen silent, and lists the rest.
--   KEYS[1]  the fleet's hash; KEYS[2] the catalog's
--   ARGV[1]  the gateway's ID
--   ARGV[2]  how many workers it offers: 0 while it shuts down
--   ARGV[3]  how long to count it as alive
--   ARGV[4]  the channel for hints
-- Replies: {'ok', the catalog's epoch, its version, {gateway ID, workers, ...}, now}
--include base

local fleet_key, catalog_key = KEYS[1], KEYS[2]
local gateway, workers = ARGV[1], tonumber(ARGV[2])
local lifetime, hint_channel = tonumber(ARGV[3]), ARGV[4]
local LAYOUT = '<I4d'

local previous = redis.call('HGET', fleet_key, gateway)
local changed = not previous or struct.unpack(LAYOUT, previous) ~= workers
redis.call('HSET', fleet_key, gateway, struct.pack(LAYOUT, workers, now + lifetime))

local stored, members = redis.call('HGETALL', fleet_key), {}
for i = 1, #stored, 2 do
  local offered, alive_until = struct.unpack(LAYOUT, stored[i + 1])
  if alive_until > now then
    members[#members + 1] = stored[i]
    members[#members + 1] = offered
  else
    redis.call('HDEL', fleet_key, stored[i])
    changed = true
  end
end

if changed then redis.call('PUBLISH', hint_channel, 'f') end
local catalog = open_numbers(catalog_key, { 'epoch', 'version' })
return { 'ok', catalog.epoch, catalog.version, members, now }
