#!lua flags=allow-oom
-- Does a slice of the subscription's chores, then leases messages under one token: those asked
-- for or, if none are, dead letters for the caller to move.
--   ARGV[5]  the request, packed
--   ARGV[6]  for push, the caller's name, which must be the subscription's owner's; else ''
--   ARGV[7]  the name of an owner that the caller knows to be dead, or ''
-- Replies: {'ok', leases, delay until more can be leased, delay until the next chore, messages
-- dropped by retention, backlog, when last used, now, the rest that an earlier owner left and
-- when it began, the leases' payloads or none}, {'stale'}, {'owned', by whom}
--include base
--include topic
--include batches
--include record
--include subscription
--include backoff
--include transitions
--include chores
--include admission

local RETRIES_FIRST, NEWEST_FIRST = 0, 2
local token, preference, messages_wanted, bytes_wanted, duration, paused =
  struct.unpack('<dBI4ddB', ARGV[5])
local owner, dead_owner = ARGV[6], ARGV[7]

local MOST_RECORDS, MOST_ADMISSIONS = 256, 32
local BURIAL_TIME, BURIAL_MESSAGES, BURIAL_BYTES = 10000000, 256, 1048576
local MOST_ENCLOSED, MOST_ENCLOSED_BYTES = 8, 16384
local USE_PRECISION = 250000 -- so that not every empty pull is a write

local delivery = {
  state = owner ~= '' and PUSHING or PULLED, due = now + duration,
  messages = messages_wanted, bytes = bytes_wanted, strict = owner ~= '',
}
local leases, heads = {}, {}

local function has_room(budget)
  return budget.messages > 0 and budget.bytes > 0
end

-- Leases what the budget allows of a part. Unless it is strict, a first message may overdraw it.
local function take(record, part, budget)
  local count = count_bits(part.mask)
  if count > budget.messages or count * record.weight > budget.bytes then
    local fit = math.min(budget.messages, math.floor(budget.bytes / record.weight))
    if fit == 0 and budget.strict then
      budget.bytes = 0
      return
    end
    count = math.max(fit, 1)
    part = split(record, part, lowest_bits(part.mask, count))
  end
  budget.messages, budget.bytes = budget.messages - count, budget.bytes - count * record.weight
  budget.strict = true
  part.state, part.due, part.token = budget.state, budget.due, token

  leases[#leases + 1] = describe(record, part, part.mask)
  if part.state == PULLED and part.place == HEAD then
    for index in indexes(part.mask) do heads[#heads + 1] = link_of(record, index) end
  end
end

local function take_due(record, state, budget)
  for i = 1, #record.parts do
    local part = record.parts[i]
    if part.state == state and part.due <= now and part.mask ~= 0 and has_room(budget) then
      take(touch(record), part, budget)
    end
  end
end

local function take_scheduled(state, budget)
  -- What this script has itself made due is not in the schedule yet.
  for i = 1, #touched do take_due(touched[i], state, budget) end
  if not has_room(budget) then return end
  for _, id in ipairs(due_records(GROUP[state], math.min(budget.messages, MOST_RECORDS))) do
    take_due(records.get(id), state, budget)
  end
end

local function fresh_part(record)
  for i = 1, #record.parts do
    if record.parts[i].state == FRESH then return record.parts[i] end
  end
end

local admissions = 0

-- Returns true if the record has nothing FRESH left.
local function take_fresh(record)
  local part = fresh_part(record)
  if not part then return true end
  if needs_admission(record) then
    admissions = admissions + 1
    admit(touch(record), part)
    take_due(record, WAITING, delivery)
  else
    take(touch(record), part, delivery)
  end
  return not fresh_part(record)
end

-- Returns how many of the records, from the first, have nothing FRESH left.
local function take_all_fresh(ids)
  for i = 1, #ids do
    local may_go_on = has_room(delivery) and admissions < MOST_ADMISSIONS
    if not may_go_on or not take_fresh(records.get(ids[i])) then return i - 1 end
  end
  return #ids
end

-- Returns true if it stopped before the end of the queue. It reads ahead by what the batches so
-- far suggest, since they hold anything from 1 message to 32.
local function take_oldest()
  local seen, step = 0, math.ceil(delivery.messages / 32) + 1
  while has_room(delivery) and seen < MOST_RECORDS do
    local ids = range(owed_key, '(' .. decimal(sub.reached), '+inf', step)
    records.preload(ids)
    local passed = take_all_fresh(ids)
    if passed > 0 then sub.reached = tonumber(ids[passed]) end
    if passed < #ids then return true end
    if #ids < step then return false end
    seen = seen + step
    local per_record = math.max((messages_wanted - delivery.messages) / seen, 1)
    step = math.min(math.ceil(delivery.messages / per_record) + 1, MOST_RECORDS - seen)
  end
  return true
end

local function take_newest()
  local ids = redis.call('ZRANGE', owed_key, '+inf', '(' .. decimal(sub.reached), 'BYSCORE', 'REV',
    'LIMIT', 0, MOST_ADMISSIONS)
  for _, id in ipairs(ids) do
    local record = has_room(delivery) and records.get(id)
    local part = record and not needs_admission(record) and fresh_part(record)
    if part then
      local older = lowest_bits(part.mask, math.max(count_bits(part.mask) - delivery.messages, 0))
      take(record, split(touch(record), part, bnot(older)), delivery)
    end
  end
end

-- A client gets a key's later messages along with its head, even those that it has acked before.
local function take_followers()
  chains.preload(heads)
  for _, link in ipairs(heads) do
    while has_room(delivery) and chains.get(link) do
      link = chains.get(link)
      local record, part = follow(link)
      local held_back = part.state == BLOCKED and (part.due > now or is_exhausted(part))
      if held_back or part.token == ANY_TOKEN then break end
      take(record, part, delivery)
    end
  end
end

-- Returns true if there may be more to take at once.
local function take_deliveries()
  if preference == RETRIES_FIRST then take_scheduled(WAITING, delivery) end
  if preference == NEWEST_FIRST and policy.ordered == 0 then take_newest() end
  local more = take_oldest()
  if preference ~= RETRIES_FIRST then take_scheduled(WAITING, delivery) end
  take_followers()
  return more or not has_room(delivery)
end

-- A trickle's payloads go with the reply, which spares it a round trip. Large ones would hold Redis
-- up on their way through Lua. The caller expects each batch once, oldest first.
local function enclosed_payloads()
  if #leases == 0 or #leases > MOST_ENCLOSED then return {} end
  local ids, keys, last, bytes = {}, {}, 0, 0
  for i = 1, #leases do
    local id = described_id(leases[i])
    if id <= last then return {} end
    ids[i], keys[i], last = decimal(id), payload_key(decimal(id)), id
  end
  batches.preload(ids)
  for i = 1, #ids do bytes = bytes + batches.get(ids[i]).bytes end
  return bytes <= MOST_ENCLOSED_BYTES and redis.call('MGET', unpack(keys)) or {}
end

if is_stale() then return { 'stale' } end
local inherited = {}
if owner ~= '' then
  local current, rest, rest_from, rest_of =
    unpack(redis.call('HMGET', sub_key, 'owner', 'rest', 'rest_from', 'rest_of'))
  if current and current ~= owner and current ~= dead_owner then return { 'owned', current } end
  if current ~= owner then redis.call('HSET', sub_key, 'owner', owner) end
  -- Every reply repeats another's rest, since the first may be lost.
  if rest and rest_of ~= owner then
    inherited = { rest, rest_from }
  elseif current ~= owner and not rest then -- an older gateway leaves it in its report
    inherited = redis.call('HMGET', sub_key, 'report', 'reported_at')
  end
end

local expired_before, behind, more = sub.expired, false, false
if sub.frozen == 0 then
  behind = lapse_leases()
  behind = end_retention() or behind
  if policy.max_attempts == 0 then
    behind = clear_doomed() or behind
  elseif policy.can_dead_letter == 1 and messages_wanted == 0 then
    take_scheduled(DOOMED, {
      state = BURYING, due = now + BURIAL_TIME, messages = BURIAL_MESSAGES, bytes = BURIAL_BYTES,
    })
  end
  -- Until the chores have caught up, what is next in line may be past its retention.
  more = messages_wanted > 0 and paused == 0 and (behind or take_deliveries())
end
if owner == '' and messages_wanted > 0 and now - sub.used > USE_PRECISION then sub.used = now end

save_chains()
save(messages_wanted > 0 and not more)

local more_due, chore_due = math.huge, math.huge
if sub.frozen == 0 then
  more_due = more and now or paused == 0 and next_due('waiting') or math.huge
  chore_due = behind and now or next_chore()
end
return {
  'ok', table.concat(leases), delay_until(more_due), delay_until(chore_due),
  sub.expired - expired_before, sub.messages, sub.used, now, inherited[1] or '',
  tonumber(inherited[2]) or 0, enclosed_payloads(),
}
