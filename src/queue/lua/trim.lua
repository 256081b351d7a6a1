#!lua flags=allow-oom
-- Frees a slice of the batches that were kept only for replay and are now too old.
--   ARGV[3]  the ID of a deleted snapshot to forget first, or ''
--   ARGV[4]  '1' if the catalog has nothing left in this slot, so that it can go too
-- Replies: {'more'}, {'ok'}
--include base
--include topic
--include batches

local snapshot_id, abandoned = ARGV[3], ARGV[4] == '1'
local SLICE = 256

if snapshot_id ~= '' then
  redis.call('UNLINK', prefix .. 'snapshot:' .. snapshot_id)
  redis.call('ZREM', prefix .. 'pins', snapshot_id)
  repin()
end

local horizon = replay_horizon()
local too_old = horizon < math.huge and '(' .. decimal(horizon) or '+inf'
local ids = range(spare_key, '-inf', too_old, SLICE)
local unspare = gather('ZREM', spare_key)
batches.preload(ids)
for _, id in ipairs(ids) do
  unspare(id)
  free_batch(batches.get(id))
end
flush()
save_topic()

if abandoned and topic.records == 0 then redis.call('UNLINK', topic_key) end
return { #ids == SLICE and 'more' or 'ok' }
