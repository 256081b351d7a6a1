-- A topic's slot. Every script that works in one starts its arguments the same way:
--   KEYS[1]  the topic's hash, whose name gives those of all the other keys
--   ARGV[1]  the version of the caller's catalog
--   ARGV[2]  the channel for hints

local topic_key, catalog_version, hint_channel = KEYS[1], tonumber(ARGV[1]), ARGV[2]
local prefix = topic_key:sub(1, -#'topic' - 1)

local topic, save_topic = open_numbers(topic_key, {
  'revision', -- the catalog's version when it last changed anything of this topic's
  'last_id',
  'bytes', -- of the stored payloads
  'records', -- how many batches and subscriptions' records are stored
  'keep_for', -- how long a batch is kept for replay
  'pinned', -- the oldest batch that a snapshot needs, or 0
})

-- A caller with an old catalog may not know of a subscription, or that one is gone.
local function is_stale()
  return topic.revision == 0 or topic.revision > catalog_version
end

local function subscription_key(id)
  return prefix .. 'sub:' .. id
end

-- `ids` is subscriptions' IDs, end to end.
local function wake(ids)
  if ids ~= '' then redis.call('PUBLISH', hint_channel, 'w' .. ids) end
end
