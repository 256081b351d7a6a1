#!lua flags=allow-oom
-- Stores batches and queues them for their subscriptions: all of them, or none.
--
-- Payloads do not pass through it. The caller first sets each at STAGED .. n, with an expiry.
--   ARGV[3]  STAGED
--   ARGV[4]  the topic's limit in bytes; 0 for its share of Redis; -1 for none
--   ARGV[5]  the idempotency window in milliseconds
--   then each batch, packed: its description, and the shares of it, each a subscription's ID and
--   the mask of what that gets
-- Replies: {'ok', first ID, {position, earlier ID, ...} of the duplicates}, {'stale'},
-- {'unstaged'}, {'over_limit'}, {'over_share'}
--include base
--include topic
--include batches
--include record

local staged, limit, window, batch_count = ARGV[3], tonumber(ARGV[4]), ARGV[5], #ARGV - 5

local SHARE_LAYOUT, SHARE_SIZE = '<c16i4', 20
local RECORD_OVERHEAD, ONCE_OVERHEAD, SHARE_CHECK_STEP = 250, 200, 65536

-- Idempotency keys expire by themselves. Those set in this window and the last may not have yet.
local once, save_once = open_numbers(topic_key, { 'once_since', 'once_new', 'once_old' })
if once.once_new + once.once_old > 0 and now - once.once_since > window * 1000 then
  once.once_old = now - once.once_since < 2 * window * 1000 and once.once_new or 0
  once.once_since, once.once_new = once.once_since + window * 1000, 0
end

local incoming, staged_keys = {}, {}
local total_count, total_bytes, total_keys, total_shares = 0, 0, 0, 0
for i = 1, batch_count do
  local count, bytes, only_for, keys, delays, digests, rest =
    struct.unpack('<BI4Bc0Hc0Hc0Hc0', ARGV[5 + i])
  incoming[i] = {
    holders = 0, count = count, bytes = bytes, valid = bit.rshift(-1, 32 - count),
    only_for = only_for, keys = keys, delays = delays, digests = digests,
    shares = ARGV[5 + i]:sub(rest),
  }
  staged_keys[i] = staged .. i
  total_count, total_bytes = total_count + count, total_bytes + bytes
  total_keys = total_keys + #digests / 16
  total_shares = total_shares + #incoming[i].shares / SHARE_SIZE
end

-- A topic may hold twice what Redis has free. So one topic stops at two thirds of the memory, and
-- the fuller Redis gets, the smaller the backlogs that are refused.
local function exceeds_share()
  local held = topic.bytes + RECORD_OVERHEAD * topic.records
    + ONCE_OVERHEAD * (once.once_new + once.once_old)
  local wanted = held + total_bytes + ONCE_OVERHEAD * total_keys
    + RECORD_OVERHEAD * (batch_count + total_shares)
  if math.floor(held / SHARE_CHECK_STEP) == math.floor(wanted / SHARE_CHECK_STEP) then
    return false
  end
  local info = redis.call('INFO', 'memory')
  local function figure(name)
    return tonumber(info:match('\n' .. name .. ':(%d+)')) or 0
  end
  local capacity = figure('maxmemory') > 0 and figure('maxmemory') or figure('total_system_memory')
  return capacity > 0 and wanted > 2 * (capacity - figure('used_memory'))
end

local function refusal()
  if is_stale() then return 'stale' end
  if batch_count == 0 then return nil end
  if redis.call('EXISTS', unpack(staged_keys)) < batch_count then return 'unstaged' end
  if limit > 0 and topic.bytes + total_bytes > limit then return 'over_limit' end
  if limit == 0 and exceeds_share() then return 'over_share' end
end

local duplicates = {}

-- Returns the ID that was first published under the key, if one was.
local function claim_once(digests, id)
  for i, digest in ipairs(digests) do
    digests[i] = prefix .. 'once:' .. digest
    local earlier = redis.call('GET', digests[i])
    if earlier then return tonumber(earlier) end
  end
  for _, key in ipairs(digests) do redis.call('SET', key, decimal(id), 'PX', window) end
  if once.once_new + once.once_old == 0 then once.once_since = now end
  once.once_new = once.once_new + #digests
end

local function drop_duplicates(batch, position)
  if batch.digests == '' then return end
  for index = 0, batch.count - 1 do
    local earlier = claim_once(digests_of(batch.digests, 16, batch.count, index), batch.id + index)
    if earlier then
      batch.valid = band(batch.valid, bnot(lshift(1, index)))
      duplicates[#duplicates + 1] = position + index
      duplicates[#duplicates + 1] = earlier
    end
  end
end

-- By subscription: its new records, as the arguments of an HSET and of a ZADD, and their sums.
local arrivals = {}

local function add_arrival(id, batch_id, record, count, bytes)
  local arrival = arrivals[id]
  if not arrival then
    arrivals[id] = {
      records = { batch_id, record }, owed = { batch_id, batch_id }, count = count, bytes = bytes,
    }
    return
  end
  local size = #arrival.owed
  arrival.records[size + 1], arrival.records[size + 2] = batch_id, record
  arrival.owed[size + 1], arrival.owed[size + 2] = batch_id, batch_id
  arrival.count, arrival.bytes = arrival.count + count, arrival.bytes + bytes
end

local function deal(batch)
  local record, encoded, count = fresh_record(batch, 0), '', 0
  local part = record.parts[1]
  for at = 1, #batch.shares, SHARE_SIZE do
    local id, mask = struct.unpack(SHARE_LAYOUT, batch.shares, at)
    mask = band(batch.valid, mask)
    if mask ~= 0 then
      if mask ~= part.mask then -- most subscriptions get the same messages as the last
        part.mask = mask
        encoded, count = encode_record(record), count_bits(mask)
      end
      add_arrival(id, batch.id, encoded, count, count * record.weight)
      batch.holders = batch.holders + 1
    end
  end
end

-- Returns true if a consumer of the subscription was asleep.
local function queue_for(id, arrival)
  local key = subscription_key(id)
  redis.call('HSET', key .. ':records', unpack(arrival.records))
  redis.call('ZADD', key .. ':owed', unpack(arrival.owed))
  local before = redis.call('HMGET', key, 'messages', 'bytes', 'asleep')
  redis.call('HSET', key, 'messages', decimal((before[1] or 0) + arrival.count),
    'bytes', decimal((before[2] or 0) + arrival.bytes), 'asleep', '0')
  return before[3] == '1'
end

local refused = refusal()
if refused then
  for _, key in ipairs(staged_keys) do erase_payload(key) end
  flush()
  return { refused }
end

-- IDs end at the present, so that a message's ID is also a time that has come.
local first_id = math.max(topic.last_id + 1, now - total_count + 1)
topic.last_id = first_id - 1
for _, batch in ipairs(incoming) do
  batch.id = decimal(topic.last_id + 1)
  drop_duplicates(batch, topic.last_id + 1 - first_id)
  topic.last_id = topic.last_id + batch.count
  deal(batch)
end

local sleepers = {}
for id, arrival in pairs(arrivals) do
  if queue_for(id, arrival) then sleepers[#sleepers + 1] = id end
end

local index_batch = gather('ZADD', index_key)
for i, batch in ipairs(incoming) do
  if batch.valid ~= 0 and is_wanted(batch) then
    local key = payload_key(batch.id)
    redis.call('RENAME', staged_keys[i], key)
    redis.call('PERSIST', key)
    store_batch(batch)
    index_batch(batch.id, batch.id)
    topic.bytes, topic.records = topic.bytes + batch.bytes, topic.records + 1 + batch.holders
  else
    erase_payload(staged_keys[i])
  end
end

flush()
save_topic()
save_once()
wake(table.concat(sleepers))
return { 'ok', first_id, duplicates }
