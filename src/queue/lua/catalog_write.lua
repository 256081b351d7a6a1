#!lua flags=allow-oom
-- Writes and deletes records, if the catalog is still as the caller saw it.
--   ARGV[1]  that epoch, and ARGV[2] that version
--   ARGV[3]  the channel for hints
--   ARGV[4]  a version that the new ones must exceed
--   then, for each record, its name and its bytes, or '' to delete it
-- Replies: {'ok'}, {'stale'}
--include base
--include catalog

local epoch, version, hint_channel = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local deletions_key, DELETIONS_KEPT = prefix .. 'deletions', 1000

if epoch ~= catalog.epoch or version ~= catalog.version then return { 'stale' } end

-- Versions follow the clock, so those that a failover has undone are not given out again.
catalog.version = math.max(catalog.version, now, tonumber(ARGV[4]))

local write, erase = gather('HSET', resources_key), gather('HDEL', resources_key)
local list, list_deletion = gather('ZADD', changes_key), gather('ZADD', deletions_key)
local unlist_deletion = gather('ZREM', deletions_key)
for i = 5, #ARGV, 2 do
  local name, record = ARGV[i], ARGV[i + 1]
  catalog.version = catalog.version + 1
  list(decimal(catalog.version), name)
  if record ~= '' then
    write(name, record)
    unlist_deletion(name)
  else
    erase(name)
    list_deletion(decimal(catalog.version), name)
  end
end
flush()

local excess = redis.call('ZCARD', deletions_key) - DELETIONS_KEPT
local oldest = excess > 0 and redis.call('ZPOPMIN', deletions_key, excess) or {}
for i = 1, #oldest, 2 do
  redis.call('ZREM', changes_key, oldest[i])
  catalog.forgotten = tonumber(oldest[i + 1])
end

save_catalog()
redis.call('PUBLISH', hint_channel, 'c')
return { 'ok' }
