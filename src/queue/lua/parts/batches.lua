-- Stored batches. Each is stored once, and freed when no subscription owes any of it and neither
-- retention nor a snapshot wants it. Its ID is that of its first message.

local BATCH_LAYOUT = '<I4BI4i4Bc0Hc0Hc0'
local batches_key, index_key, spare_key = prefix .. 'batches', prefix .. 'index', prefix .. 'spare'

local batches = cached_hash(batches_key, function(stored, id)
  local holders, count, bytes, valid, only_for, keys, delays = struct.unpack(BATCH_LAYOUT, stored)
  return {
    id = id,
    holders = holders, -- subscriptions that owe some of it
    count = count,
    bytes = bytes,
    valid = valid, -- a mask, without the duplicate publishes
    only_for = only_for, -- the one subscription that it is for, or ''
    keys = keys, -- 8-byte digests of the messages' ordering keys, or ''
    delays = delays, -- each message's earliest delivery as a double, or ''
  }
end)

local write_batch, erase_batch = gather('HSET', batches_key), gather('HDEL', batches_key)
local unindex_batch, spare_batch = gather('ZREM', index_key), gather('ZADD', spare_key)
local erase_payload = gather('UNLINK')

local NO_DIGEST = { [8] = ('\0'):rep(8), [16] = ('\0'):rep(16) }

-- A message's digests of `size` bytes, from those of all `count` in its batch; none if it has no
-- key. It has one under each encryption key, so that one is still shared after a rotation.
local function digests_of(packed, size, count, index)
  local each = #packed / count
  local first = packed:sub(index * each + 1, index * each + size)
  if first == '' or first == NO_DIGEST[size] then return {} end
  local digests = { first }
  for at = index * each + size, (index + 1) * each - size, size do
    digests[#digests + 1] = packed:sub(at + 1, at + size)
  end
  return digests
end

local function payload_key(id)
  return prefix .. 'payload:' .. id
end

-- Messages from this ID on may still be replayed.
local function replay_horizon()
  local horizon = topic.keep_for > 0 and now - topic.keep_for or math.huge
  return topic.pinned > 0 and math.min(horizon, topic.pinned) or horizon
end

local function is_wanted(batch)
  if batch.holders > 0 then return true end
  local horizon = replay_horizon()
  return horizon < math.huge and batch.id + batch.count > horizon
end

local function store_batch(batch)
  write_batch(batch.id, struct.pack(BATCH_LAYOUT, batch.holders, batch.count, batch.bytes,
    batch.valid, #batch.only_for, batch.only_for, #batch.keys, batch.keys, #batch.delays,
    batch.delays))
  if batch.holders == 0 then spare_batch(decimal(batch.id + batch.count - 1), batch.id) end
end

local function free_batch(batch)
  erase_batch(batch.id)
  unindex_batch(batch.id)
  erase_payload(payload_key(batch.id))
  topic.bytes, topic.records = topic.bytes - batch.bytes, topic.records - 1
end

-- A subscription has come to owe some of the batch (1), or owes no more of it (-1).
local function count_holder(batch, change)
  if batch.holders == 0 then redis.call('ZREM', spare_key, batch.id) end
  batch.holders, topic.records = batch.holders + change, topic.records + change
  if is_wanted(batch) then store_batch(batch) else free_batch(batch) end
end

local function repin()
  local oldest = first_score(prefix .. 'pins')
  topic.pinned = oldest < math.huge and oldest or 0
end
