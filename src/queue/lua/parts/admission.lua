-- Ordering and delay are applied when a consumer first reaches a message, not at publish. So a
-- publish costs the same with or without them, and a seek need only make messages FRESH again.

local function needs_admission(record)
  return band(record.flags, HAS_DELAYS + (policy.ordered == 1 and HAS_KEYS or 0)) ~= 0
end

local function has_several_digests(link)
  local batch = batches.get(link:sub(1, -2))
  return #batch.keys > 8 * batch.count
end

-- Appends a message to its key's list, and returns its place there.
local function join_key(record, index, digests)
  if not digests or not digests[1] then return UNORDERED end
  local link, last = link_of(record, index), false
  for i = 1, #digests do last = last or chains.get(digests[i]) end
  if last then
    set_link(last, link)
    if has_several_digests(last) then unlink_key(last) end -- or ours replaces its only one
  end
  for i = 1, #digests do set_link(digests[i], link) end
  chains.values[link] = false
  return last and FOLLOWER or HEAD
end

-- Each message's digests by its index, with the lists that they lead to at hand.
local function load_keys(batch, mask)
  local keys, all = {}, {}
  if policy.ordered == 0 or batch.keys == '' then return keys end
  for index in indexes(mask) do
    local digests = digests_of(batch.keys, 8, batch.count, index)
    for i = 1, #digests do all[#all + 1] = digests[i] end
    keys[index] = digests
  end
  chains.preload(all)
  return keys
end

local function place_in_line(record, part, mask, place, due)
  part = split(record, part, mask)
  part.place = place
  enqueue(record, part, due)
end

-- Makes a FRESH part's messages WAITING or BLOCKED.
local function admit(record, part)
  local batch = batches.get(record.id)
  local keys, undelayed = load_keys(batch, part.mask), {}
  for index in indexes(part.mask) do
    local place, mask = join_key(record, index, keys[index]), lshift(1, index)
    local due = batch.delays ~= '' and struct.unpack('<d', batch.delays, 8 * index + 1) or 0
    if due > now then
      place_in_line(record, part, mask, place, due)
    else
      undelayed[place] = (undelayed[place] or 0) + mask
    end
  end
  for place, mask in pairs(undelayed) do place_in_line(record, part, mask, place, 0) end
  tidy(record)
end
