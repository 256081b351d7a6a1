-- The wait after a message's nth failure. It doubles from the minimum and is spread by `random`,
-- in [0, 1), so that what failed together is not retried together. It never leaves the policy's
-- bounds.
local function backoff(minimum, maximum, failures, random)
  local first = (minimum == 0 and failures > 1) and 50000 or minimum
  local middle = math.min(first * 2 ^ math.min(failures - 1, 64), maximum)
  local low = math.max(0.8 * middle, minimum)
  local high = math.min(1.5 * low, maximum)
  return math.floor(low + (high - low) * random)
end
