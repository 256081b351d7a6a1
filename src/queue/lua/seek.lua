#!lua flags=allow-oom
-- One step of a seek, which freezes the queue and rewrites each record as FRESH or gone. Filters
-- run in the gateway, so each step applies the slice that the last one listed, and lists the next.
--   ARGV[4]  the job's ID
--   ARGV[5]  a snapshot's ID, or ''
--   ARGV[6]  otherwise the time, how long the topic and the subscription retain acked messages,
--            and when the subscription was made, packed
--   ARGV[7]  the position that came with the last slice, or -1
--   then, for each batch of that slice, its ID and the mask of what passes the filter
-- Replies: {'more', position, batch IDs, 1 if the filter matters to them}, {'ok'}, {'stale'}
--include base
--include topic
--include batches
--include record
--include subscription

local job_id, snapshot_id, given_position = tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[7])
local time, topic_retains, sub_retains, sub_created = struct.unpack('<dddd', ARGV[6])
local snapshot_key = prefix .. 'snapshot:' .. snapshot_id
local SLICE, SLICE_BYTES = 128, 4 * 1048576

if is_stale() then return { 'stale' } end

local seek, save_seek = open_numbers(sub_key, { 'seek_job', 'seek_from', 'seek_at', 'seek_last' })
local snapshot = snapshot_id ~= '' and open_numbers(snapshot_key, { 'first', 'last' })

local function from_id(batch, id)
  local skipped = math.max(id - batch.id, 0)
  return skipped < 32 and lshift(-1, skipped) or 0
end

-- What the subscription is to owe of a batch.
local function mask_after(batch, owed, matching)
  local for_us = batch.only_for == '' and matching or batch.only_for == sub_id and -1 or 0
  local replayed = band(band(batch.valid, for_us), from_id(batch, seek.seek_from))
  if not snapshot then return bor(replayed, band(owed, from_id(batch, time))) end
  if tonumber(batch.id) > snapshot.last then return replayed end
  return band(replayed, tonumber(redis.call('HGET', snapshot_key, batch.id)) or 0)
end

local function rewrite(batch, matching, owe)
  local record = records.get(batch.id)
  local mask = mask_after(batch, owed_mask(record), matching)
  if not record and mask ~= 0 then
    record = fresh_record(batch, 0)
    owe(batch.id, batch.id)
    count_holder(batch, 1)
  end
  if record then touch(record).parts = fresh_record(batch, mask).parts end
end

local function apply_slice()
  local ids, owe = {}, gather('ZADD', owed_key)
  for i = 8, #ARGV, 2 do ids[#ids + 1] = ARGV[i] end
  records.preload(ids)
  batches.preload(ids)
  for i, id in ipairs(ids) do
    local batch = batches.get(id)
    if batch then rewrite(batch, tonumber(ARGV[7 + 2 * i]), owe) end
    seek.seek_at = tonumber(id)
  end
end

-- Before the replay begins, only the batches that are owed can change.
local function list_slice()
  local after, last = '(' .. decimal(seek.seek_at), decimal(seek.seek_last)
  local replay_start = seek.seek_from - 32
  local ids = range(owed_key, after, decimal(math.min(replay_start, seek.seek_last)), SLICE)
  if #ids == 0 then
    ids = range(index_key, '(' .. decimal(math.max(replay_start, seek.seek_at)), last, SLICE)
  end
  batches.preload(ids)
  local slice, bytes = {}, 0
  for i, id in ipairs(ids) do
    if bytes > SLICE_BYTES then break end
    slice[i], bytes = id, bytes + batches.get(id).bytes
  end
  return slice
end

local function oldest_replayable()
  local oldest = topic.last_id + 1
  if topic_retains > 0 then oldest = math.min(oldest, now - topic_retains) end
  if sub_retains > 0 then oldest = math.min(oldest, math.max(now - sub_retains, sub_created)) end
  return oldest
end

if seek.seek_job ~= job_id then
  seek.seek_job, seek.seek_at, seek.seek_last, sub.frozen = job_id, 0, topic.last_id, 1
  seek.seek_from = snapshot and snapshot.first or math.max(time, oldest_replayable())
  redis.call('UNLINK', chains_key)
elseif sub.frozen == 0 then
  return { 'ok' }
elseif given_position == seek.seek_at then
  apply_slice()
end

local slice = list_slice()
if #slice == 0 then
  sub.frozen, sub.reached, sub.expired_to, should_wake = 0, 0, 0, true
end
save_seek()
save()
if #slice == 0 then return { 'ok' } end
return { 'more', seek.seek_at, slice, slice[#slice] + 32 > seek.seek_from and 1 or 0 }
