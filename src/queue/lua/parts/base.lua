-- What every script needs: Redis's clock, and writes gathered into few commands.

local now
do
  local time = redis.call('TIME')
  now = time[1] * 1000000 + time[2]
end

-- Lua's own conversion would round a microsecond time to 14 digits.
local function decimal(number)
  return string.format('%.0f', number)
end

local gathered = {}

local function send(call)
  if #call > call.fixed then
    redis.call(unpack(call))
    for i = #call, call.fixed + 1, -1 do call[i] = nil end
  end
end

-- Returns a function that adds arguments to a variadic command, which flush() sends. A call into
-- Redis costs several times what one more argument does.
local function gather(command, key)
  local call = { command, key, fixed = key and 2 or 1 }
  gathered[#gathered + 1] = call
  return function(first, second)
    local size = #call
    call[size + 1], call[size + 2] = first, second
    if size > 1000 then send(call) end
  end
end

local function flush()
  for _, call in ipairs(gathered) do send(call) end
end

-- A hash whose fields are each read once. `decode` makes the value that get() then returns for
-- a field; one that does not exist is false.
local function cached_hash(key, decode)
  local hash = { values = {} }
  local values = hash.values

  function hash.preload(fields)
    local missing = {}
    for _, field in ipairs(fields) do
      if values[field] == nil then
        values[field] = false
        missing[#missing + 1] = field
      end
    end
    if #missing == 0 then return end
    for i, stored in ipairs(redis.call('HMGET', key, unpack(missing))) do
      values[missing[i]] = stored and decode(stored, missing[i])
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
  for i, name in ipairs(names) do
    before[i] = tonumber(before[i]) or 0
    numbers[name] = before[i]
  end
  return numbers, function()
    local call = { 'HSET', key, fixed = 2 }
    for i, name in ipairs(names) do
      if numbers[name] ~= before[i] then
        call[#call + 1] = name
        call[#call + 1] = decimal(numbers[name])
      end
    end
    send(call)
  end
end

-- The lowest score in a sorted set, or infinity.
local function first_score(key)
  return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) or math.huge
end

local function range(key, from, to, limit)
  return redis.call('ZRANGE', key, from, to, 'BYSCORE', 'LIMIT', 0, limit)
end
