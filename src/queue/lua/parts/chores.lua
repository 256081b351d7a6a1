-- What happens to a queue with the passing of time. Each returns true if it left work undone.

local CHORE_SLICE = 64

local function due_records(group, limit)
  if sub[group] == 0 and #touched == 0 then return {} end
  local ids = range(schedule_key(group), '-inf', decimal(now), limit)
  records.preload(ids)
  return ids
end

-- A client that lets its lease lapse has failed. A gateway that does has died, which is not the
-- message's fault.
local function lapse_leases()
  local ids = due_records('leased', CHORE_SLICE)
  for _, id in ipairs(ids) do
    local record = touch(records.get(id))
    for _, part in ipairs(record.parts) do
      if GROUP[part.state] == 'leased' and part.due <= now then
        lease_ended()
        if part.state == PULLED then
          sub.lapsed = sub.lapsed + count_bits(part.mask)
          fail(record, part, 'ack deadline passed', part.due, 0)
        elseif part.state == PUSHING then
          enqueue(record, part, 0)
        elseif part.state == CLEARING then
          finish(record, part, 'acked', part.token)
        else
          doom(part)
        end
      end
    end
  end
  return #ids == CHORE_SLICE
end

-- Parts that are leased or blocked are passed over here, and expire when next enqueued.
local function end_retention()
  if sub.messages == 0 and #touched == 0 then return false end
  local ids = range(owed_key, '(' .. decimal(sub.expired_to), decimal(now - policy.retention),
    CHORE_SLICE)
  records.preload(ids)
  for _, id in ipairs(ids) do
    for _, part in ipairs(touch(records.get(id)).parts) do
      if part.state == FRESH or part.state == WAITING then expire(part) end
    end
    sub.expired_to = tonumber(id)
  end
  return #ids == CHORE_SLICE
end

-- With no dead-letter policy, what has expired is dropped and anything else goes back in line.
-- Dropping one may doom the next of its key, so this goes on until the record has none.
local function clear_doomed()
  local ids = due_records('doomed', CHORE_SLICE)
  for _, id in ipairs(ids) do
    local record, at = touch(records.get(id)), 1
    while record.parts[at] do
      local part = record.parts[at]
      at = at + 1
      if part.state == DOOMED and part.mask ~= 0 then
        if has_expired(part) then
          finish(record, part, 'expired', ANY_TOKEN)
        else
          enqueue(record, part, 0)
        end
        at = 1
      end
    end
  end
  return #ids == CHORE_SLICE
end
