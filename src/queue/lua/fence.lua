#!lua flags=allow-oom
-- Opens a topic's slot, or tells it that the catalog has changed: from now on, callers whose
-- catalog is older than this one's are refused.
--   ARGV[3]  how long to keep batches for replay
-- Replies: {'ok'}, {'stale'}
--include base
--include topic

if topic.revision > catalog_version then return { 'stale' } end

-- Written even if unchanged, so that waiting for replicas covers an earlier caller's fence too.
redis.call('HSET', topic_key, 'revision', ARGV[1], 'keep_for', ARGV[3])
return { 'ok' }
