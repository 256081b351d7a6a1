#!lua flags=allow-oom
-- Drops a slice of a deleted or detached subscription's backlog, and at last all its keys.
-- Replies: {'more'}, {'ok'}
--include base
--include topic
--include batches
--include record
--include subscription

local SLICE = 256

local ids = range(owed_key, '-inf', '+inf', SLICE)
records.preload(ids)
for _, id in ipairs(ids) do touch(records.get(id)).parts = {} end
sub.frozen = 1
save()
if #ids == SLICE then return { 'more' } end

redis.call('UNLINK', sub_key, chains_key, sub_key .. ':failures', sub_key .. ':attempts')
return { 'ok' }
