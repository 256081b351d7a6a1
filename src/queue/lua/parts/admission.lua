-- Ordering and delay are applied when a consumer first reaches a message, not at publish. So a
-- publish costs the same with or without them, and a seek need only make messages FRESH again.

local function needs_admission(record)
  return band(record.flags, HAS_DELAYS + (policy.ordered == 1 and HAS_KEYS or 0)) ~= 0
end

-- Appends a message to its key's list, and returns its place there.
local function join_key(record, index, digests)
  if not digests or #digests == 0 then return UNORDERED end
  local link, last = link_of(record, index), false
  for _, digest in ipairs(digests) do last = last or chains.get(digest) end
  if last then
    set_link(last, link)
    unlink_key(last:sub(1, -2), last:byte(-1))
  end
  for _, digest in ipairs(digests) do set_link(digest, link) end
  chains.values[link] = false
  return last and FOLLOWER or HEAD
end

-- Makes a FRESH part's messages WAITING or BLOCKED.
local function admit(record, part)
  local batch, keys = batches.get(record.id), {}
  if policy.ordered == 1 and batch.keys ~= '' then
    local all = {}
    for index in indexes(part.mask) do
      keys[index] = digests_of(batch.keys, 8, batch.count, index)
      for _, digest in ipairs(keys[index]) do all[#all + 1] = digest end
    end
    chains.preload(all)
  end
  for index in indexes(part.mask) do
    local message = split(record, part, lshift(1, index))
    message.place = join_key(record, index, keys[index])
    local due = batch.delays ~= '' and struct.unpack('<d', batch.delays, 8 * index + 1) or 0
    enqueue(record, message, due > now and due or 0)
  end
  tidy(record)
end
