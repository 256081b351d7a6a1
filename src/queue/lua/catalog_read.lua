#!lua flags=allow-oom
-- Lists a page of the catalog's changes. On an empty Redis it first stamps the format.
--   ARGV[1]  the caller's format
--   ARGV[2]  the epoch and ARGV[3] the version of what the caller holds; version 0 for nothing
--   ARGV[4]  the version after which to list
-- Replies: {'ok' or 'more', epoch, the version reached, now, {name, record or '', ...}},
-- {'start_over', epoch}, {'format', the stored one}
--include base
--include catalog

local format, epoch, held, after = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
local PAGE = 500

if catalog.format == 0 then
  catalog.format, catalog.epoch = format, now
  save_catalog()
end
if catalog.format ~= format then return { 'format', catalog.format } end
if epoch ~= catalog.epoch or held > catalog.version or (held > 0 and held < catalog.forgotten) then
  return { 'start_over', catalog.epoch }
end

local page = redis.call('ZRANGE', changes_key, '(' .. after, '+inf', 'BYSCORE', 'LIMIT', 0, PAGE,
  'WITHSCORES')
local more = #page == 2 * PAGE
local reached = more and tonumber(page[#page]) or catalog.version
for i = 1, #page, 2 do page[i + 1] = redis.call('HGET', resources_key, page[i]) or '' end
return { more and 'more' or 'ok', catalog.epoch, reached, now, page }
