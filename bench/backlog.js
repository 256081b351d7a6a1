// Neither the cost of a delivery nor the gateway's memory may grow with the backlog.
import assert from 'node:assert/strict';
import { MEGABYTE, memoryOf, until } from '../tests/e2e/support/index.js';
import { KIB, Tally } from './support/messages.js';
import { compare, measure, PATIENCE } from './support/meter.js';
import { fill, startPenstock, SUBSCRIPTION } from './support/penstock.js';
import { httpVersionOf } from './support/pusher.js';
import { COSTS, expectAtMost, expectRatios, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = 'push the head of a backlog of 1 KiB messages, and of one a tenth its size';
export const defaults = { messages: 2_000_000, drained: 30_000, rounds: 5 };

const TARGET_MEGABYTES = 50;

/** The same, as far as this machine's noise lets one tell. */
const TARGET_COST = 1.1;

/**
 * Fills a subscription, and gives a trial that delivers its next `drained` messages.
 * @param {import('./support/pusher.js').Scope} scope
 * @param {number} count
 * @param {number} drained
 */
async function setUp(scope, count, drained) {
  const sink = await startSink(scope);
  const penstock = await startPenstock(scope, {
    pushConfig: { pushEndpoint: sink.url },
    delivery: { maxInFlight: 128, httpVersion: httpVersionOf({}) },
  });
  const { api, redis } = penstock;

  await api.post(`${SUBSCRIPTION}:pause`);
  const before = await redis.info('used_memory');
  await fill(penstock, { count, bytes: KIB });
  const stored = ((await redis.info('used_memory')) - before) / count;
  const waiting = memoryOf(penstock.pid).resident / MEGABYTE;

  const tally = sink.countIn(new Tally(count));
  return async () => {
    const from = tally.arrived;
    const costs = await measure(penstock, async () => {
      await api.post(`${SUBSCRIPTION}:resume`);
      await until(() => tally.arrived >= from + drained, PATIENCE);
      await api.post(`${SUBSCRIPTION}:pause`);
      await until(
        async () => (await api.status('billing')).backlog === count - tally.arrived,
      ).catch(() =>
        assert.fail('the backlog and the deliveries do not add up to what was published'),
      );
      return tally.arrived - from;
    });
    tally.assertFaultless();
    return { ...costs, waiting, stored };
  };
}

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { messages, drained, rounds }) {
  const results = await compare(rounds, {
    small: () => setUp(scope, messages / 10, drained),
    large: () => setUp(scope, messages, drained),
  });
  printTable({ ...COSTS, waiting: 'process MB, waiting', stored: 'Redis B/msg' }, results);
  expectRatios(results, 'cpu', [['large', 'small', TARGET_COST]]);
  for (const [name, { ownMemory }] of Object.entries(results)) {
    expectAtMost(`MB, ${name}`, ownMemory, TARGET_MEGABYTES);
  }
}
