-- Ordering and delay are applied when a consumer first reaches a message, not at publish. So a
-- publish costs the same with or without them, and a seek need only make messages FRESH again.

local NO_KEY = string.rep('\0', 8)

local function needs_admission(record)
  return band(record.flags, HAS_DELAYS + (policy.ordered == 1 and HAS_KEYS or 0)) ~= 0
end

-- Appends a message to its key's list, and returns its place there.
local function join_key(record, index, key)
  if not key or key == NO_KEY then return UNORDERED end
  local link, last = link_of(record, index), chains.get(key)
  if last then set_link(last, link) end
  set_link(key, link)
  chains.values[link] = false
  return last and FOLLOWER or HEAD
end

-- Makes a FRESH part's messages WAITING or BLOCKED.
local function admit(record, part)
  local batch, keys = batches.get(record.id), {}
  if policy.ordered == 1 and batch.keys ~= '' then
    for index = 0, batch.count - 1 do keys[index + 1] = key_of(record, index) end
    chains.preload(keys)
  end
  for index in indexes(part.mask) do
    local message = split(record, part, lshift(1, index))
    message.place = join_key(record, index, keys[index + 1])
    local due = batch.delays ~= '' and struct.unpack('<d', batch.delays, 8 * index + 1) or 0
    enqueue(record, message, due > now and due or 0)
  end
  tidy(record)
end
