-- What every script needs: Redis's clock, and writes gathered into few commands.
--
-- Loops that run for each message count with an index, and make few tables: in this Lua, a step of
-- ipairs() is a call into C, and collecting garbage is much of a script's cost.

local now
do
  local time = redis.call('TIME')
  now = time[1] * 1000000 + time[2]
end

-- Lua's own conversion would round a microsecond time to 14 digits.
local last_number, last_decimal
local function decimal(number)
  if number ~= last_number then
    last_number, last_decimal = number, string.format('%.0f', number)
  end
  return last_decimal
end

local senders = {}

-- Returns a function that adds arguments to a variadic command, which flush() sends. A call into
-- Redis costs several times what one more argument does.
local function gather(command, key)
  local arguments, size = nil, 0
  local function send()
    if size > 0 and key then
      redis.call(command, key, unpack(arguments, 1, size))
    elseif size > 0 then
      redis.call(command, unpack(arguments, 1, size))
    end
    size = 0
  end
  senders[#senders + 1] = send
  return function(first, second)
    arguments = arguments or {}
    arguments[size + 1], arguments[size + 2] = first, second
    size = size + (second and 2 or 1)
    if size > 1000 then send() end
  end
end

local function flush()
  for i = 1, #senders do senders[i]() end
end

-- A hash whose fields are each read once. `decode` makes the value that get() then returns for
-- a field; one that does not exist is false.
local function cached_hash(key, decode)
  local hash = { values = {} }
  local values = hash.values

  function hash.preload(fields)
    local missing, count = {}, 0
    for i = 1, #fields do
      local field = fields[i]
      if values[field] == nil then
        count = count + 1
        values[field], missing[count] = false, field
      end
    end
    if count == 0 then return end
    local stored = redis.call('HMGET', key, unpack(missing))
    for i = 1, count do
      values[missing[i]] = stored[i] and decode(stored[i], missing[i])
    end
  end

  function hash.get(field)
    if values[field] == nil then hash.preload({ field }) end
    return values[field]
  end

  return hash
end

-- Reads the named fields of a hash as numbers, 0 when absent. The second result writes back
-- those that have changed.
local function open_numbers(key, names)
  local numbers, before = {}, redis.call('HMGET', key, unpack(names))
  for i = 1, #names do
    before[i] = (before[i] or 0) + 0
    numbers[names[i]] = before[i]
  end
  return numbers, function()
    local changes = {}
    for i = 1, #names do
      if numbers[names[i]] ~= before[i] then
        changes[#changes + 1] = names[i]
        changes[#changes + 1] = decimal(numbers[names[i]])
      end
    end
    if #changes > 0 then redis.call('HSET', key, unpack(changes)) end
  end
end

-- The lowest score in a sorted set, or infinity.
local function first_score(key)
  return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) or math.huge
end

local function range(key, from, to, limit)
  return redis.call('ZRANGE', key, from, to, 'BYSCORE', 'LIMIT', 0, limit)
end
