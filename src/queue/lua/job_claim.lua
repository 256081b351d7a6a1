#!lua flags=allow-oom
-- Gives a job to one worker for a while, and keeps the progress that it reports.
--   KEYS[1]  the job's hash
--   ARGV[1]  the worker's name; ARGV[2] for how long
--   ARGV[3]  its progress, or ''
-- Replies: {'ok', progress}, {'taken'}
--include base

local key, worker, duration, progress = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3]
local FORGET_AFTER_MS = 86400000

local holder, held_until, saved = unpack(redis.call('HMGET', key, 'worker', 'until', 'progress'))
if holder and holder ~= worker and tonumber(held_until) > now then return { 'taken' } end
if holder ~= worker or progress == '' then progress = saved or '' end
redis.call('HSET', key, 'worker', worker, 'until', decimal(now + duration), 'progress', progress)
redis.call('PEXPIRE', key, FORGET_AFTER_MS)
return { 'ok', progress }
