// The bounds of the retry delay, by running its Lua in Redis.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertBetween, numbered, repository, startRedis } from './support/index.js';
import { seededRandom } from './support/queues.js';

const SECOND = 1e6;
const DAY = 86_400 * SECOND;
const ALMOST_ONE = 1 - 2 ** -30;

const script = `${readFileSync(`${repository}/src/queue/lua/parts/backoff.lua`)}
local waits = {}
for i, case in ipairs(cjson.decode(ARGV[1])) do waits[i] = backoff(unpack(case)) end
return waits`;

test('a retry delay doubles, is spread, and stays within its policy', async (t) => {
  const redis = await startRedis(t);
  const random = seededRandom(1);
  const span = () =>
    [0, DAY, random(1000), random(60) * SECOND, random(86_400) * SECOND][random(5)];

  for (let round = 0; round < 25; round++) {
    const [minimum, maximum] = [span(), span()].sort((a, b) => a - b);
    const counts = [...numbered(70).map((count) => Number(count) + 1), 1100, 2 ** 32 - 1];
    const waitsAt = (fraction) => {
      const cases = counts.map((failures) => [minimum, maximum, failures, fraction]);
      return redis.call('EVAL', script, 0, JSON.stringify(cases));
    };
    const [shortest, some, longest] = await Promise.all(
      [0, random(1000) / 1000, ALMOST_ONE].map(waitsAt),
    );

    assert.equal(shortest[0], minimum);
    counts.forEach((failures, index) => {
      assertBetween(shortest[index], shortest[index - 1] ?? minimum, some[index]);
      assertBetween(longest[index], some[index], maximum);
      const doubled = Math.min(minimum * 2 ** Math.min(failures - 1, 99), maximum);
      if (minimum > 0) assertBetween(some[index], 0.8 * doubled - 1, 1.5 * doubled);
    });
    assert(shortest.at(-1) >= 0.8 * maximum - 1);
    if (maximum - minimum > SECOND) assert(shortest.at(-1) < longest.at(-1));
  }
});
