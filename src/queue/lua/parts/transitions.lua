-- The steps of a message's life that more than one script takes. All work on touched records.
--   ARGV[4]  the subscription's policy, packed

local policy = {}
policy.ordered, policy.can_dead_letter, policy.max_attempts, policy.minimum_backoff,
policy.maximum_backoff, policy.retention, policy.seed = struct.unpack('<BBI4dddI4', ARGV[4])
math.randomseed(policy.seed)

local RETENTION_ENDED = 'retention ended'
local ANY_TOKEN = -1

-- Ordering keys are singly linked lists in one hash, so that each step costs the same however
-- many keys or messages there are. A message's link (its batch and index) leads to the next one's;
-- a key's digests lead to its last message's. Only a list's head is ever WAITING.
local chains = cached_hash(chains_key, function(link) return link end)
local relinked = {}

local char = string.char
local function link_of(record, index)
  return record.id .. char(index)
end

local function set_link(from, to)
  chains.values[from], relinked[from] = to, to
end

-- The message is no longer the last of its key.
local function unlink_key(link)
  local batch = batches.get(link:sub(1, -2))
  local digests = digests_of(batch.keys, 8, batch.count, link:byte(-1))
  for i = 1, #digests do set_link(digests[i], false) end
end

local function save_chains()
  if not next(relinked) then return end
  local write, erase = gather('HSET', chains_key), gather('HDEL', chains_key)
  for from, to in pairs(relinked) do
    if to then write(from, to) else erase(from) end
  end
end

-- The record that a link leads to, the part of it, and the message's mask.
local function locate(link)
  local record, mask = touch(records.get(link:sub(1, -2))), lshift(1, link:byte(-1))
  return record, find_part(record, mask), mask
end

-- The message that a link leads to, as a part of its own.
local function follow(link)
  local record, part, mask = locate(link)
  return record, split(record, part, mask)
end

local function is_exhausted(part)
  return policy.max_attempts > 0 and part.failures >= policy.max_attempts
end

local function doom(part)
  part.state, part.due = DOOMED, now
end

local function expire(part)
  part.why = part.why == '' and RETENTION_ENDED or (RETENTION_ENDED .. '; ' .. part.why):sub(1, 255)
  doom(part)
end

local function has_expired(part)
  return part.why:sub(1, #RETENTION_ENDED) == RETENTION_ENDED
end

-- Puts a part in line for delivery from `due` on, if it may still be delivered.
local function enqueue(record, part, due)
  local published = tonumber(record.id)
  if part.place == FOLLOWER then
    part.state, part.due = BLOCKED, due
  elseif is_exhausted(part) then
    doom(part)
  elseif published <= sub.expired_to then
    expire(part)
  else
    local ready = math.min(published, now) -- IDs are ahead of a clock that has gone back
    part.state, part.due, should_wake = WAITING, math.max(due, ready), true
  end
end

local function count_failure(part, why)
  part.failures, part.why, sub.failed = part.failures + 1, why, sub.failed + count_bits(part.mask)
end

-- Counts a failure at `time`. Each message gets its own jitter, and none is due before `earliest`.
local function fail(record, part, why, time, earliest)
  count_failure(part, why)
  if policy.maximum_backoff == 0 or is_exhausted(part) then
    return enqueue(record, part, earliest)
  end
  for index in indexes(part.mask) do
    local wait = backoff(policy.minimum_backoff, policy.maximum_backoff, part.failures,
      math.random())
    -- Messages that were all told the same time are spread after it.
    local due = earliest > time + wait and earliest + wait - policy.minimum_backoff or time + wait
    enqueue(record, split(record, part, lshift(1, index)), due)
  end
end

-- Any number of acks can wait behind one message, and a script must stay short.
local waiting_acks_left = 1024

-- The usual successor has simply waited its turn. Those of one part are put in line together.
local function release(turns)
  for part, turn in pairs(turns) do
    local heads = split(turn.record, part, turn.mask)
    heads.place = HEAD
    enqueue(turn.record, heads, heads.due)
  end
end

-- A key's head is gone. `token` is that of the lease under which it was acked, if it was: the
-- next message's ack or lease stands only if it came with that same delivery.
local function advance(link, token, turns)
  while true do
    local after = chains.get(link)
    if not after then return unlink_key(link) end
    set_link(link, false)

    local record, part, mask = locate(after)
    if part.state == BLOCKED and part.token == 0 then
      local turn = turns[part] or { record = record, mask = 0 }
      turns[part], turn.mask = turn, turn.mask + mask
      return
    end
    link, part = after, split(record, part, mask)
    part.place = HEAD
    local stands = token == ANY_TOKEN or part.token == ANY_TOKEN or part.token == token
    if stands and part.state == PULLED then return end
    if not stands then part.token = 0 end -- nor may a late ack stand in for its redelivery
    if not stands or part.state ~= ACKED then
      return enqueue(record, part, part.state == BLOCKED and part.due or 0)
    end
    if waiting_acks_left == 0 then
      part.state, part.due = CLEARING, now
      return
    end
    waiting_acks_left = waiting_acks_left - 1
    part.mask, token, sub.acked = 0, part.token, sub.acked + 1
  end
end

-- Ends the part's messages, and adds them to the total named.
local function finish(record, part, total, token)
  if part.place == FOLLOWER then
    part.state, part.token, part.due = ACKED, token, 0
    return
  end
  local mask = part.mask
  part.mask, sub[total] = 0, sub[total] + count_bits(mask)
  if part.place == UNORDERED then return end
  local links = {}
  for index in indexes(mask) do links[#links + 1] = link_of(record, index) end
  chains.preload(links)
  local turns = {}
  for i = 1, #links do advance(links[i], token, turns) end
  release(turns)
end

-- When a lease will lapse or a dead letter is due, once saved.
local function next_chore()
  local doomed_can_go = policy.can_dead_letter == 1 or policy.max_attempts == 0
  return math.min(next_due('leased'), doomed_can_go and next_due('doomed') or math.huge)
end
