#!lua flags=allow-oom
-- Ends or extends leases. A step touches only messages that still carry its token, so a step
-- that is late or repeated does nothing. That is also why an old catalog is good enough here.
--   ARGV[5]  the steps, packed
-- Replies: {'ok', delay until the next chore}
--include base
--include topic
--include batches
--include record
--include subscription
--include backoff
--include transitions

local ACK, FAIL, REJECT, RELEASE, EXTEND, REMOVE = 0, 1, 2, 3, 4, 5

-- Such a message goes back as it was, or a probe for the newest would never find it again.
local function is_untried_ahead(record, part)
  return part.failures == 0 and part.place == UNORDERED and record.flags == 0
    and tonumber(record.id) > math.max(sub.reached, sub.expired_to)
end

local actions = {
  [ACK] = function(record, part, step)
    if part.state == BURYING then
      if has_expired(part) then sub.expired = sub.expired + count_bits(part.mask) end
      return finish(record, part, 'dead_lettered', ANY_TOKEN)
    end
    sub.used = now
    finish(record, part, 'acked', step.token)
  end,
  [FAIL] = function(record, part, step)
    fail(record, part, step.why, now, step.delay > 0 and now + step.delay or 0)
  end,
  [REJECT] = function(_, part, step)
    count_failure(part, step.why)
    doom(part)
  end,
  [RELEASE] = function(record, part, step)
    if part.state == BURYING then
      part.state, part.due = DOOMED, now + step.delay
    elseif is_untried_ahead(record, part) and step.delay == 0 then
      part.state, part.due, part.token, should_wake = FRESH, 0, 0, true
    else
      enqueue(record, part, step.delay > 0 and now + step.delay or 0)
    end
  end,
  [EXTEND] = function(_, part, step)
    part.due = now + step.delay
  end,
  [REMOVE] = function(record, part)
    finish(record, part, 'acked', ANY_TOKEN)
  end,
}

-- An ack counts even after its lease has ended, as long as no other lease has begun.
local function applies(step, part)
  if part.state == CLEARING then return false end
  if step.action == REMOVE then return true end
  return part.token == step.token and (step.action == ACK or GROUP[part.state] == 'leased')
end

-- Acting on one part can split or end others, so each is looked up afresh.
local function apply(step)
  local record, left = records.get(step.id), step.mask
  local part = record and sub.frozen == 0 and find_part(record, left)
  while part do
    local mask = band(part.mask, left)
    if applies(step, part) then
      if step.action ~= EXTEND then lease_ended() end
      actions[step.action](record, split(touch(record), part, mask), step)
    end
    left = bit.bxor(left, mask)
    part = left ~= 0 and find_part(record, left)
  end
end

local steps, ids, at = {}, {}, 1
while at <= #ARGV[5] do
  local action, id, mask, token, delay, why
  action, id, mask, token, delay, why, at = unpack_packed('<BBc0i4ddBc0', ARGV[5], at)
  steps[#steps + 1] = {
    action = action, id = id, mask = mask, token = token, delay = delay, why = why,
  }
  ids[#ids + 1] = id
end
records.preload(ids)

for i = 1, #steps do apply(steps[i]) end

save_chains()
save()
return { 'ok', delay_until(sub.frozen == 0 and next_chore() or math.huge) }
