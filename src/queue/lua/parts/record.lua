-- A record is what one subscription owes of one batch: a list of parts. A part is a mask of the
-- batch's messages that are all in the same state, and splits when their ways do.

local band, bor, bnot, lshift = bit.band, bit.bor, bit.bnot, bit.lshift

local FRESH = 1 -- no consumer has reached it yet
local WAITING = 2 -- may be leased from `due` on
local BLOCKED = 3 -- behind an earlier message with its ordering key
local PUSHING = 4 -- leased to a gateway until `due`
local PULLED = 5 -- leased to a client until `due`
local ACKED = 6 -- acked before an earlier message with its ordering key was
local DOOMED = 7 -- may be dead-lettered from `due` on
local BURYING = 8 -- leased until `due` to the gateway that is dead-lettering it
local CLEARING = 9 -- was ACKED, and its turn came when a script had done enough; a chore ends it

-- Its place among the unacked messages with its ordering key.
local UNORDERED, HEAD, FOLLOWER = 0, 1, 2

local RECORD_LAYOUT, PART_LAYOUT = '<I4B', '<i4BBI4ddBc0'
local HAS_KEYS, HAS_DELAYS = 1, 2

local function count_bits(mask)
  local count = 0
  while mask ~= 0 do
    mask, count = band(mask, mask - 1), count + 1
  end
  return count
end

local function lowest_bits(mask, count)
  local rest = mask
  for _ = 1, math.min(count, 32) do rest = band(rest, rest - 1) end
  return band(mask, bnot(rest))
end

-- Iterates over the indexes of the bits that are set.
local function next_index(mask, index)
  for i = index + 1, 31 do
    if band(mask, lshift(1, i)) ~= 0 then return i end
  end
end

local function indexes(mask)
  return next_index, mask, -1
end

local function fresh_record(batch, mask)
  return {
    id = batch.id,
    weight = math.ceil(batch.bytes / batch.count), -- each message's share of the bytes
    flags = (batch.keys ~= '' and HAS_KEYS or 0) + (batch.delays ~= '' and HAS_DELAYS or 0),
    parts = {
      { mask = mask, state = FRESH, place = UNORDERED, failures = 0, due = 0, token = 0, why = '' },
    },
  }
end

local function decode_record(stored, id)
  local weight, flags, at = struct.unpack(RECORD_LAYOUT, stored)
  local parts = {}
  while at <= #stored do
    local mask, state, place, failures, due, token, why
    mask, state, place, failures, due, token, why, at = struct.unpack(PART_LAYOUT, stored, at)
    parts[#parts + 1] = {
      mask = mask, state = state, place = place, failures = failures, due = due, token = token,
      why = why,
    }
  end
  return { id = id, weight = weight, flags = flags, parts = parts }
end

local function encode_record(record)
  local pieces = { struct.pack(RECORD_LAYOUT, record.weight, record.flags) }
  for i, part in ipairs(record.parts) do
    pieces[i + 1] = struct.pack(PART_LAYOUT, part.mask, part.state, part.place, part.failures,
      part.due, part.token, #part.why, part.why)
  end
  return table.concat(pieces)
end

local function owed_mask(record)
  local mask = 0
  for _, part in ipairs(record and record.parts or {}) do mask = bor(mask, part.mask) end
  return mask
end

-- How a reply names some of a part's messages.
local function describe(record, part, mask)
  return struct.pack('<di4BI4dBc0', record.id, mask, part.state, part.failures, part.due, #part.why,
    part.why)
end

-- Returns a part that holds just those of `part`'s messages that are in `mask`.
local function split(record, part, mask)
  mask = band(mask, part.mask)
  if mask == part.mask then return part end
  part.mask = band(part.mask, bnot(mask))
  local piece = {
    mask = mask, state = part.state, place = part.place, failures = part.failures, due = part.due,
    token = part.token, why = part.why,
  }
  record.parts[#record.parts + 1] = piece
  return piece
end

-- The first part with any message of `mask`.
local function find_part(record, mask)
  for _, part in ipairs(record.parts) do
    if band(part.mask, mask) ~= 0 then return part end
  end
end

-- Drops the parts that are empty, and joins those that have become alike.
local function tidy(record)
  local kept = {}
  for _, part in ipairs(record.parts) do
    for _, other in ipairs(kept) do
      if other.due == part.due and other.state == part.state and other.token == part.token
        and other.place == part.place and other.failures == part.failures
        and other.why == part.why then
        other.mask, part.mask = bor(other.mask, part.mask), 0
        break
      end
    end
    if part.mask ~= 0 then kept[#kept + 1] = part end
  end
  record.parts = kept
end
