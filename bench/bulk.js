// Size must not hurt: work on a whole backlog comes in short slices, and ordering costs the same
// however the messages are spread over keys.
import assert from 'node:assert/strict';
import { subscriptionName, until, withScope } from '../tests/e2e/support/index.js';
import { numberOf, Tally } from './support/messages.js';
import { compare, interleave, measure, PATIENCE } from './support/meter.js';
import { fill, purge, startPenstock, SUBSCRIPTION, TOPIC } from './support/penstock.js';
import { COSTS, expectAtMost, expectRatios, printTable } from './support/report.js';

export const summary = 'seek, snapshot, purge, delete and ordered pull on a large backlog';
export const defaults = { messages: 1_000_000, singles: 10_000, pulled: 50_000, rounds: 3 };

const BYTES = 16;
const SNAPSHOT = 'snapshots/before';
const LOGGED_MICROSECONDS = 200;
const TARGET_MILLISECONDS = 20;
const FEW_KEYS = 10;
const TARGET_OVER_FEW_KEYS = 1.5;

const STEPS = {
  snapshot: 'snapshot',
  purge: 'purge',
  seekToTime: 'seek back',
  seekToSnapshot: 'seek to snapshot',
  deletion: 'delete',
};

/** @typedef {import('../tests/e2e/support/scope.js').Scope} Scope */

/**
 * In milliseconds by the clock, so it includes any time that Redis had to wait for a core.
 * @param {import('./support/meter.js').RedisServer} redis
 * @param {() => Promise<unknown>} work
 */
async function longestCommand(redis, work) {
  await redis.call('SLOWLOG', 'RESET');
  await work();
  /** @type {[id: number, time: number, microseconds: number][]} */
  const entries = await redis.call('SLOWLOG', 'GET', -1);
  return entries.reduce((most, entry) => Math.max(most, entry[2]), LOGGED_MICROSECONDS) / 1000;
}

/**
 * @param {Scope} scope
 * @param {{count: number, perCall: number}} backlog
 */
async function holds(scope, { count, perCall }) {
  const penstock = await startPenstock(scope, { retainAckedMessages: true });
  const { api, redis } = penstock;
  const keysWhenEmpty = await redis.call('DBSIZE');
  const start = new Date();
  await fill(penstock, { count, bytes: BYTES, perCall });
  await redis.call('CONFIG', 'SET', 'slowlog-log-slower-than', LOGGED_MICROSECONDS);
  await redis.call('CONFIG', 'SET', 'slowlog-max-len', 1_000_000);

  const seekBack = async (/** @type {object} */ target) => {
    await api.post(`${SUBSCRIPTION}:seek`, target);
    await api.untilStatus('billing', { backlog: count }, PATIENCE);
  };
  const subscription = subscriptionName('billing');
  const snapshot = `projects/${api.project}/${SNAPSHOT}`;
  const longest = {
    snapshot: await longestCommand(redis, () => api.put(SNAPSHOT, { subscription })),
    purge: await longestCommand(redis, () => purge(penstock)),
    seekToTime: await longestCommand(redis, () => seekBack({ time: start })),
    seekToSnapshot: await longestCommand(redis, async () => {
      await purge(penstock);
      await seekBack({ snapshot });
    }),
    deletion: await longestCommand(redis, async () => {
      for (const resource of [SNAPSHOT, SUBSCRIPTION, TOPIC]) await api.delete(resource);
      await until(async () => (await redis.call('DBSIZE')) <= keysWhenEmpty, PATIENCE);
    }),
  };
  assert.deepEqual(await redis.payloadKeys(), []);
  return longest;
}

/** @param {typeof defaults} sizes */
async function compareHolds({ messages, singles, rounds }) {
  const trial = (/** @type {number} */ count, /** @type {number} */ perCall) => ({
    [`${count.toLocaleString('en')} published ${perCall} to a call`]: () =>
      withScope((scope) => holds(scope, { count, perCall })),
  });
  const results = await interleave(rounds, { ...trial(messages, 1000), ...trial(singles, 1) });
  console.log('\nThe longest that one command held Redis, in ms');
  printTable(STEPS, results);
  for (const [name, longest] of Object.entries(results)) {
    expectAtMost(`ms, ${name}`, Math.max(...Object.values(longest)), TARGET_MILLISECONDS);
  }
}

/**
 * Fills an ordered subscription, and gives a trial that pulls and acks its next `share`.
 * @param {Scope} scope
 * @param {{count: number, keys: number, share: number}} backlog
 */
async function orderedTrial(scope, { count, keys, share }) {
  const penstock = await startPenstock(scope, { enableMessageOrdering: true });
  const { api } = penstock;
  const tally = new Tally(count, { keys });
  const publishing = await measure(penstock, () =>
    fill(penstock, { count, bytes: BYTES, perCall: 1000, keys }),
  );

  const pullShare = async () => {
    for (let left = share; left > 0;) {
      const received = await until(async () => {
        const reply = await api.pull('billing', Math.min(left, 1000));
        return reply.length > 0 ? reply : undefined;
      });
      for (const { text } of received) tally.record(numberOf(Buffer.from(text)));
      await api.acknowledge('billing', received);
      left -= received.length;
    }
    return share;
  };
  return async () => {
    const costs = await measure(penstock, pullShare);
    tally.assertFaultless();
    assert.equal((await api.status('billing')).backlog, count - tally.arrived);
    return { ...costs, publishCpu: publishing.cpu, wholeCpu: publishing.cpu + costs.cpu };
  };
}

/**
 * @param {Scope} scope
 * @param {typeof defaults} sizes
 */
async function compareKeys(scope, { messages: count, pulled, rounds }) {
  const share = Math.min(pulled, Math.floor(count / rounds));
  const trial = (/** @type {number} */ keys) => () => orderedTrial(scope, { count, keys, share });
  const few = `${FEW_KEYS} keys`;
  const results = await compare(rounds, {
    [few]: trial(FEW_KEYS),
    'one key': trial(1),
    'a key each': trial(count),
  });
  console.log(`\nOrdered pull and ack, from a backlog of ${count.toLocaleString('en')}`);
  printTable({ ...COSTS, publishCpu: 'publish µs/msg' }, results);
  expectRatios(results, 'wholeCpu', [
    ['one key', few, TARGET_OVER_FEW_KEYS],
    ['a key each', few, TARGET_OVER_FEW_KEYS],
  ]);
}

/**
 * @param {Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, sizes) {
  await compareHolds(sizes);
  await compareKeys(scope, sizes);
}
