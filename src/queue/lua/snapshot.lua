#!lua flags=allow-oom
-- Copies a slice of what a subscription owes into a snapshot. The first slice pins the topic's
-- batches from the oldest of those on, so the snapshot itself holds only masks.
--   ARGV[4]  the snapshot's ID
-- Replies: {'more'}, {'ok'}, {'stale'}
--include base
--include topic
--include batches
--include record
--include subscription

local snapshot_id = ARGV[4]
local snapshot_key = prefix .. 'snapshot:' .. snapshot_id
local SLICE = 128

if is_stale() then return { 'stale' } end

local snapshot, save_snapshot = open_numbers(snapshot_key, { 'first', 'last', 'copied' })
if snapshot.first == 0 then
  snapshot.first = math.min(first_score(owed_key), topic.last_id + 1)
  snapshot.last = topic.last_id
  redis.call('ZADD', prefix .. 'pins', decimal(snapshot.first), snapshot_id)
  repin()
end

local ids = range(owed_key, '(' .. decimal(snapshot.copied), decimal(snapshot.last), SLICE)
local write = gather('HSET', snapshot_key)
records.preload(ids)
for _, id in ipairs(ids) do write(id, owed_mask(records.get(id))) end
snapshot.copied = #ids == SLICE and tonumber(ids[SLICE]) or snapshot.last

save_snapshot()
save()
return { #ids == SLICE and 'more' or 'ok' }
