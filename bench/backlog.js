// The gateway's memory must not grow with the backlog, waiting or draining.
import assert from 'node:assert/strict';
import { MEGABYTE, memoryOf, until, withScope } from '../tests/e2e/support/index.js';
import { KIB, Tally } from './support/messages.js';
import { interleave, measure, PATIENCE } from './support/meter.js';
import { fill, startPenstock, SUBSCRIPTION } from './support/penstock.js';
import { expectAtMost, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = "the gateway's memory with a small and a large backlog of 1 KiB messages";
export const defaults = { messages: 1_000_000, drained: 100_000, rounds: 1 };

const SMALL_BACKLOG = 1000;
const TARGET_MEGABYTES = 50;

/**
 * @param {import('../tests/e2e/support/scope.js').Scope} scope
 * @param {number} count
 * @param {number} drained
 */
async function trial(scope, count, drained) {
  const sink = await startSink(scope);
  const penstock = await startPenstock(scope, { pushConfig: { pushEndpoint: sink.url } });
  const { api } = penstock;

  await api.post(`${SUBSCRIPTION}:pause`);
  const filling = await measure(penstock, () => fill(penstock, { count, bytes: KIB }));
  const waiting = memoryOf(penstock.pid).resident / MEGABYTE;

  const tally = sink.countIn(new Tally(count));
  const draining = await measure(penstock, async () => {
    await api.post(`${SUBSCRIPTION}:resume`);
    await until(() => tally.distinct >= Math.min(count, drained), PATIENCE);
    await api.post(`${SUBSCRIPTION}:pause`);
    return tally.distinct;
  });
  await until(async () => (await api.status('billing')).backlog === count - tally.distinct).catch(
    () => assert.fail('the backlog and the deliveries do not add up to what was published'),
  );
  tally.assertFaultless();

  return {
    filling: filling.ownMemory,
    waiting,
    draining: draining.ownMemory,
    connections: sink.connections.size,
    redisMemory: filling.redisMemory,
  };
}

/**
 * @param {unknown} _scope each trial has its own, since memory is measured from a fresh start
 * @param {typeof defaults} sizes
 */
export async function run(_scope, { messages, drained, rounds }) {
  const trials = [SMALL_BACKLOG, messages].map((count) => [
    `${count.toLocaleString('en')} messages`,
    () => withScope((scope) => trial(scope, count, drained)),
  ]);
  const results = await interleave(rounds, Object.fromEntries(trials));
  printTable(
    {
      filling: 'filling, peak MB',
      waiting: 'waiting MB',
      draining: 'draining, peak MB',
      connections: 'connections',
      redisMemory: 'Redis MB',
    },
    results,
  );
  for (const [name, { filling, waiting, draining }] of Object.entries(results)) {
    expectAtMost(`MB with ${name} waiting`, Math.max(filling, waiting), TARGET_MEGABYTES);
    expectAtMost(`MB with ${name} draining`, draining, TARGET_MEGABYTES);
  }
}
