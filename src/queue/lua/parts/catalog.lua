-- The catalog's slot.
--   KEYS[1]  the catalog's hash, whose name gives those of the other keys

local catalog_key = KEYS[1]
local prefix = catalog_key:sub(1, -#'catalog' - 1)
local resources_key = prefix .. 'resources' -- name to record
local changes_key = prefix .. 'changes' -- every name, deleted ones too, by its last version

local catalog, save_catalog = open_numbers(catalog_key, {
  'format', -- of all that Penstock stores
  'epoch', -- when this Redis was first used: tells a wiped one from an unchanged one
  'version', -- higher for each record written or deleted
  'forgotten', -- deletions up to this version are no longer listed
})
