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

local function schedule_key(group)
  return sub_key .. ':' .. group
end

local records = cached_hash(records_key, decode_record)
local touched, is_touched = {}, {}
local should_wake = false

-- For each schedule, when records were due by their IDs: as stored, and as they are to be.
local was_due = { waiting = {}, leased = {}, doomed = {} }
local is_due = { waiting = {}, leased = {}, doomed = {} }

-- Adds the record to the counts (1) or takes it out (-1), and notes each schedule's earliest `due`.
local function tally(record, sign, dues)
  for i = 1, #record.parts do
    local part = record.parts[i]
    local count, group = sign * count_bits(part.mask), GROUP[part.state]
    sub.messages, sub.bytes = sub.messages + count, sub.bytes + count * record.weight
    if group then
      sub[group] = sub[group] + count
      local due = dues[group]
      if due and part.due < (due[record.id] or math.huge) then due[record.id] = part.due end
    end
  end
end

local function touch(record)
  if not is_touched[record] then
    tally(record, -1, was_due)
    touched[#touched + 1], is_touched[record] = record, true
  end
  return record
end

local function reschedule(group)
  local was, is = was_due[group], is_due[group]
  if not next(was) and not next(is) then return end
  local key = schedule_key(group)
  local schedule, unschedule = gather('ZADD', key), gather('ZREM', key)
  for i = 1, #touched do
    local id = touched[i].id
    if is[id] ~= was[id] then
      if is[id] then schedule(decimal(is[id]), id) else unschedule(id) end
    end
  end
end

local function forget_records(ids)
  local erase, disown = gather('HDEL', records_key), gather('ZREM', owed_key)
  batches.preload(ids)
  for i = 1, #ids do
    erase(ids[i])
    disown(ids[i])
    count_holder(batches.get(ids[i]), -1)
  end
end

local function save_records()
  local write, finished = gather('HSET', records_key), {}
  for i = 1, #touched do
    local record = touched[i]
    tidy(record)
    if record.parts[1] then
      tally(record, 1, is_due)
      write(record.id, encode_record(record))
    else
      finished[#finished + 1] = record.id
    end
  end
  for group in pairs(is_due) do reschedule(group) end
  if finished[1] then forget_records(finished) end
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
