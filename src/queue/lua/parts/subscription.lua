-- One subscription's queue: its records, and the indexes and counts that follow from them.
--   ARGV[3]  the subscription's ID
-- A script changes records in memory, after touch(), and save() brings all the rest into line.

local sub_id = ARGV[3]
local sub_key = subscription_key(sub_id)
local records_key, owed_key = sub_key .. ':records', sub_key .. ':owed'
local chains_key = sub_key .. ':chains'

local sub, save_sub = open_numbers(sub_key, {
  'messages', 'bytes', 'waiting', 'leased', 'doomed', 'blocked', -- owed now
  'acked', 'dead_lettered', 'expired', -- totals
  'failed', 'lapsed', -- totals of failed attempts, and of those whose ack deadline passed
  'reached', -- no batch up to this one has a FRESH part
  'expired_to', -- batches up to this one are past their retention
  'asleep', -- a consumer wants a hint when there is more to lease
  'watched', -- a stream wants a hint when a lease ends
  'frozen', -- a seek or a purge is rewriting the records
  'used', -- when, for the expiration policy
})

-- The count that each state adds to. The first three are also sorted sets of the records that have
-- such a part, by the earliest `due` among them.
local GROUP = {
  [WAITING] = 'waiting', [PUSHING] = 'leased', [PULLED] = 'leased', [BURYING] = 'leased',
  [CLEARING] = 'leased', [DOOMED] = 'doomed', [BLOCKED] = 'blocked', [ACKED] = 'blocked',
}
local SCHEDULES = { 'waiting', 'leased', 'doomed' }

local function schedule_key(group)
  return sub_key .. ':' .. group
end

local records = cached_hash(records_key, decode_record)
local touched = {}
local should_wake = false

-- Adds the record to the counts (1) or takes it out (-1). Returns each group's earliest `due`.
local function tally(record, sign)
  local due = {}
  for _, part in ipairs(record.parts) do
    local count, group = sign * count_bits(part.mask), GROUP[part.state]
    sub.messages, sub.bytes = sub.messages + count, sub.bytes + count * record.weight
    if group then
      sub[group] = sub[group] + count
      due[group] = math.min(due[group] or part.due, part.due)
    end
  end
  return due
end

local function touch(record)
  if not record.was_due then
    record.was_due = tally(record, -1)
    touched[#touched + 1] = record
  end
  return record
end

local function save_records()
  local write, erase = gather('HSET', records_key), gather('HDEL', records_key)
  local disown, finished = gather('ZREM', owed_key), {}
  local schedule, unschedule = {}, {}
  for _, group in ipairs(SCHEDULES) do
    local key = schedule_key(group)
    schedule[group], unschedule[group] = gather('ZADD', key), gather('ZREM', key)
  end

  for _, record in ipairs(touched) do
    tidy(record)
    local id, due = record.id, tally(record, 1)
    for _, group in ipairs(SCHEDULES) do
      if due[group] ~= record.was_due[group] then
        if due[group] then schedule[group](decimal(due[group]), id) else unschedule[group](id) end
      end
    end
    if #record.parts > 0 then
      write(id, encode_record(record))
    else
      erase(id)
      disown(id)
      finished[#finished + 1] = id
    end
  end

  batches.preload(finished)
  for _, id in ipairs(finished) do count_holder(batches.get(id), -1) end
end

-- `hungry` says that the caller will sleep until it gets a hint.
local function save(hungry)
  if #touched > 0 then save_records() end
  if should_wake and sub.asleep + sub.watched > 0 then
    sub.asleep, sub.watched = 0, 0
    wake(sub_id)
  end
  if hungry then sub.asleep = 1 end
  flush()
  save_sub()
  save_topic()
end

local function lease_ended()
  should_wake = should_wake or sub.watched == 1
end

-- When the group's first part is due, once saved.
local function next_due(group)
  return sub[group] > 0 and first_score(schedule_key(group)) or math.huge
end

-- For replies: microseconds from now, or -1 for never.
local function delay_until(time)
  return time < math.huge and math.max(time - now, 0) or -1
end
