// The main job: a backlog is pushed to an HTTPS endpoint, settled and cleaned up.
import { fileURLToPath } from 'node:url';
import { Child, defer, trustedAuthority, until } from '../tests/e2e/support/index.js';
import { startBullmq } from './support/bullmq.js';
import { inCalls, KIB, payload, Tally } from './support/messages.js';
import { interleave, measure, PATIENCE } from './support/meter.js';
import { fill, startPenstock, SUBSCRIPTION, untilEmpty } from './support/penstock.js';
import { COSTS, expectAtMost, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = 'push 1 KiB messages over HTTPS, beside BullMQ with undici';
export const defaults = { messages: 40_000, rounds: 3, 'in-flight': 128 };

const WORKER = fileURLToPath(new URL('support/bullmq-worker.js', import.meta.url));
const WARM_UP_MESSAGES = 5000;
const TARGET = 1 / 5;

/** BullMQ stores a job the same way however it was added, and has no keys: one peer serves all. */
const BACKLOGS = {
  'published 100 to a call': { perCall: 100 },
  'published one at a time': { perCall: 1 },
  'ordered over 1,000 keys': { perCall: 100, keys: 1000 },
};

/**
 * @typedef {import('../tests/e2e/support/scope.js').Scope} Scope
 * @typedef {import('./support/meter.js').Side & {
 *   keys?: number,
 *   fillPaused(count: number): Promise<void>,
 *   resume(): Promise<unknown>,
 *   untilEmpty(): Promise<unknown>,
 * }} Pusher
 */

/**
 * @param {Scope} scope
 * @param {{url: string, inFlight: number}} endpoint
 * @param {{perCall: number, keys?: number}} backlog
 * @returns {Promise<Pusher>}
 */
async function penstockPusher(scope, { url, inFlight }, backlog) {
  const penstock = await startPenstock(scope, {
    pushConfig: { pushEndpoint: url },
    enableMessageOrdering: 'keys' in backlog,
    delivery: { maxInFlight: inFlight },
  });
  return {
    ...penstock,
    keys: backlog.keys,
    async fillPaused(count) {
      await penstock.api.post(`${SUBSCRIPTION}:pause`);
      await fill(penstock, { count, bytes: KIB, ...backlog });
    },
    resume: () => penstock.api.post(`${SUBSCRIPTION}:resume`),
    untilEmpty: () => untilEmpty(penstock),
  };
}

/**
 * @param {Scope} scope
 * @param {{url: string, inFlight: number}} endpoint
 * @returns {Promise<Pusher>}
 */
async function bullmqPusher(scope, { url, inFlight }) {
  const { redis, queue } = await startBullmq(scope);
  const args = [redis.socket, url, trustedAuthority().caFile, `${inFlight}`];
  const worker = new Child([process.execPath, WORKER, ...args], { onLine: console.error });
  defer(scope, () => worker.end('SIGKILL'));
  return {
    pid: worker.pid,
    redis,
    async fillPaused(count) {
      await queue.pause();
      await inCalls({ count, perCall: 1000, parallel: 2 }, (numbers) =>
        queue.addBulk(numbers.map((number) => ({ name: 'post', data: payload(number, KIB) }))),
      );
    },
    resume: () => queue.resume(),
    untilEmpty: () => until(async () => (await queue.getJobCountByTypes()) === 0, PATIENCE),
  };
}

/**
 * @param {Pusher} pusher
 * @param {Awaited<ReturnType<typeof startSink>>} sink
 * @param {number} count
 */
async function drain(pusher, sink, count) {
  sink.countIn(new Tally(0)); // so that a message sent before the meter runs is an error
  await pusher.fillPaused(count);
  const tally = sink.countIn(new Tally(count, pusher.keys));
  const costs = await measure(pusher, async () => {
    await pusher.resume();
    await until(() => tally.isComplete, PATIENCE);
    await pusher.untilEmpty();
    return count;
  });
  tally.assertFaultless();
  return { ...costs, connections: sink.connections.size };
}

/**
 * @param {Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { messages, rounds, 'in-flight': inFlight }) {
  const sink = await startSink(scope);
  const endpoint = { url: sink.url, inFlight };
  /** @type {Parameters<typeof interleave>[1]} */
  const trials = {};
  const enter = async (/** @type {string} */ name, /** @type {Pusher} */ pusher) => {
    await drain(pusher, sink, Math.min(messages, WARM_UP_MESSAGES));
    trials[name] = () => drain(pusher, sink, messages);
  };
  for (const [name, backlog] of Object.entries(BACKLOGS)) {
    await enter(`Penstock, ${name}`, await penstockPusher(scope, endpoint, backlog));
  }
  await enter('BullMQ', await bullmqPusher(scope, endpoint));

  const results = await interleave(rounds, trials);
  printTable({ ...COSTS, connections: 'connections' }, results);
  for (const name of Object.keys(BACKLOGS)) {
    const ratio = results[`Penstock, ${name}`].cpu / results.BullMQ.cpu;
    expectAtMost(`CPU over BullMQ's, ${name}`, ratio, TARGET);
  }
}
