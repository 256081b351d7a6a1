// From the start of a publish to the arrival of its POST, under a steady, light load.
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile, until } from '../tests/e2e/support/index.js';
import { bullmqPusher } from './peers/bullmq.js';
import { loopPusher } from './peers/loop.js';
import { CALL_TIMES } from './support/door.js';
import { KIB, payload, Tally } from './support/messages.js';
import { compare, measure, PATIENCE } from './support/meter.js';
import { penstockPusher } from './support/pusher.js';
import { COSTS, expectRatios, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = 'publish to POST at a steady rate, one 1 KiB message to a call';
export const defaults = { rate: 1000, messages: 4000, rounds: 3 };

const IN_FLIGHT = 128;
const TARGET = 1 / 2;

/**
 * Publishes keep to their schedule, however long earlier ones take.
 * @param {import('./support/pusher.js').Pusher} pusher
 * @param {import('./support/sink.js').Sink} sink
 * @param {typeof defaults} load
 */
async function trickle(pusher, sink, { rate, messages }) {
  const tally = new Tally(messages);
  const started = /** @type {number[]} */ ([]);
  const latencies = /** @type {number[]} */ ([]);
  sink.countIn({
    record(number) {
      latencies.push(performance.now() - started[number]);
      tally.record(number);
    },
  });

  const costs = await measure(pusher, async () => {
    const calls = [];
    const start = performance.now();
    for (let number = 0; number < messages; number++) {
      while (performance.now() < start + (1000 * number) / rate) await sleep(1);
      started.push(performance.now());
      calls.push(pusher.publish([payload(number, KIB)]));
    }
    await Promise.all(calls);
    await until(() => tally.isComplete, PATIENCE);
    await pusher.untilEmpty();
    return messages;
  });
  tally.assertFaultless();
  return { ...costs, p50: percentile(latencies, 50), p99: percentile(latencies, 99) };
}

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} load
 */
export async function run(scope, load) {
  const sink = await startSink(scope);
  const row = (/** @type {import('./support/pusher.js').StartPusher} */ start) => async () => {
    const pusher = await start(scope, { url: sink.url, inFlight: IN_FLIGHT });
    await trickle(pusher, sink, load);
    return () => trickle(pusher, sink, load);
  };
  const results = await compare(load.rounds, {
    Penstock: row(penstockPusher),
    BullMQ: row(bullmqPusher),
    'minimal loop': row(loopPusher),
  });

  printTable({ ...CALL_TIMES, ...COSTS }, results);
  for (const figure of Object.keys(CALL_TIMES)) {
    expectRatios(results, figure, [['Penstock', 'BullMQ', TARGET]]);
  }
}
