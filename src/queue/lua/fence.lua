#!lua flags=allow-oom
-- Opens a topic's slot, or tells it that the catalog has changed: from now on, callers whose
-- catalog is older than this one's are refused.
--   ARGV[3]  how long to keep batches for replay
-- Replies: {'ok'}
--include base
--include topic

if catalog_version > topic.revision then
  topic.revision, topic.keep_for = catalog_version, tonumber(ARGV[3])
  save_topic()
end
return { 'ok' }
