-- A record is what one subscription owes of one batch: a list of parts. A part is a mask of the
-- batch's messages that are all in the same state, and splits when their ways do.

local band, bor, bnot, lshift, rshift = bit.band, bit.bor, bit.bnot, bit.lshift, bit.rshift
local pack, unpack_packed = struct.pack, struct.unpack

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

-- A script meets the same few masks again and again.
local bit_counts = { [0] = 0 }
local function count_bits(mask)
  local count = bit_counts[mask]
  if count then return count end
  local pairs_of = mask - band(rshift(mask, 1), 0x55555555)
  local fours = band(pairs_of, 0x33333333) + band(rshift(pairs_of, 2), 0x33333333)
  count = band(fours + rshift(fours, 4), 0x0f0f0f0f) % 255
  bit_counts[mask] = count
  return count
end

local function lowest_bits(mask, count)
  if count >= count_bits(mask) then return mask end
  local rest = mask
  for _ = 1, count do rest = band(rest, rest - 1) end
  return band(mask, bnot(rest))
end

-- Iterates over the indexes of the bits that are set.
local function next_index(mask, index)
  local rest = index < 31 and rshift(mask, index + 1) or 0
  if rest == 0 then return nil end
  if rest % 2 == 1 then return index + 1 end
  return index + select(2, math.frexp(band(rest, -rest)))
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

local function decode_part(stored, at)
  local mask, state, place, failures, due, token, why, rest = unpack_packed(PART_LAYOUT, stored, at)
  return {
    mask = mask, state = state, place = place, failures = failures, due = due, token = token,
    why = why,
  }, rest
end

local function decode_record(stored, id)
  local weight, flags, at = unpack_packed(RECORD_LAYOUT, stored)
  local first
  first, at = decode_part(stored, at)
  local parts = { first }
  while at <= #stored do parts[#parts + 1], at = decode_part(stored, at) end
  return { id = id, weight = weight, flags = flags, parts = parts }
end

local function encode_record(record)
  local encoded = pack(RECORD_LAYOUT, record.weight, record.flags)
  for i = 1, #record.parts do
    local part = record.parts[i]
    encoded = encoded .. pack(PART_LAYOUT, part.mask, part.state, part.place, part.failures,
      part.due, part.token, #part.why, part.why)
  end
  return encoded
end

local function owed_mask(record)
  local mask = 0
  for _, part in ipairs(record and record.parts or {}) do mask = bor(mask, part.mask) end
  return mask
end

-- How a reply names some of a part's messages.
local function describe(record, part, mask)
  return pack('<di4BI4dBc0', record.id, mask, part.state, part.failures, part.due, #part.why,
    part.why)
end

local function described_id(description)
  return (unpack_packed('<d', description))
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
  local parts = record.parts
  for i = 1, #parts do
    if band(parts[i].mask, mask) ~= 0 then return parts[i] end
  end
end

local function are_alike(part, other)
  return other.due == part.due and other.state == part.state and other.token == part.token
    and other.place == part.place and other.failures == part.failures and other.why == part.why
end

-- Drops the parts that are empty, and joins those that have become alike.
local function tidy(record)
  local parts, kept = record.parts, 0
  for i = 1, #parts do
    local part, at = parts[i], 1
    parts[i] = nil
    while part.mask ~= 0 and at <= kept and not are_alike(part, parts[at]) do at = at + 1 end
    if part.mask ~= 0 and at <= kept then
      parts[at].mask, part.mask = bor(parts[at].mask, part.mask), 0
    elseif part.mask ~= 0 then
      kept, parts[at] = at, part
    end
  end
end
