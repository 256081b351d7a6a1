// The cost of a confirmed publish. BullMQ has no server but Redis and works in the caller's
// process, so the caller's CPU is shown too.
import assert from 'node:assert/strict';
import { googleClient } from '../tests/e2e/support/google.js';
import { isIsolated, percentile, topicName } from '../tests/e2e/support/index.js';
import { startBullmq } from './support/bullmq.js';
import { KIB, payload } from './support/messages.js';
import { interleave, measure } from './support/meter.js';
import { purge, startPenstock, untilEmpty } from './support/penstock.js';
import { COSTS, printTable } from './support/report.js';

export const summary = "publish through REST and gRPC, beside BullMQ's add and addBulk";
export const defaults = { milliseconds: 600, callers: 8, rounds: 3 };

/** 100 messages of 1 MiB would pass the limit of one call. */
const SHAPES = [
  { name: '1 × 100 B', perCall: 1, bytes: 100 },
  { name: '1 × 1 KiB', perCall: 1, bytes: KIB },
  { name: '1 × 1 MiB', perCall: 1, bytes: KIB * KIB },
  { name: '100 × 100 B', perCall: 100, bytes: 100 },
  { name: '100 × 1 KiB', perCall: 100, bytes: KIB },
  { name: '100 × 10 KiB', perCall: 100, bytes: 10 * KIB },
];

/**
 * @typedef {import('../tests/e2e/support/scope.js').Scope} Scope
 * @typedef {import('./support/meter.js').Side & {
 *   publish(payloads: string[]): Promise<unknown>,
 *   stored(): Promise<number>,
 *   clear(): Promise<void>,
 * }} Door
 */

/**
 * @param {Scope} scope
 * @returns {Promise<Record<string, Door>>}
 */
async function penstockDoors(scope) {
  const penstock = await startPenstock(scope);
  /** @type {Door} */
  const rest = {
    ...penstock,
    publish: (payloads) => penstock.api.publish('orders', payloads),
    stored: async () => (await penstock.api.status('billing')).backlog,
    clear: () => purge(penstock).then(() => untilEmpty(penstock)),
  };
  if (!isIsolated) return { REST: rest };

  const client = await googleClient(scope, penstock);
  /** @type {Door['publish']} one call, without the client's batching and its timer */
  const publish = (payloads) => {
    const messages = payloads.map((data) => ({ data: Buffer.from(data) }));
    const reqOpts = { topic: topicName('orders'), messages };
    return new Promise((resolve, reject) =>
      client.request({ client: 'PublisherClient', method: 'publish', reqOpts }, (error, reply) =>
        error ? reject(error) : resolve(reply),
      ),
    );
  };
  return { REST: rest, gRPC: { ...rest, publish } };
}

/**
 * @param {Scope} scope
 * @returns {Promise<Door>}
 */
async function bullmqDoor(scope) {
  const { redis, queue } = await startBullmq(scope);
  return {
    redis,
    publish: (payloads) =>
      payloads.length === 1
        ? queue.add('post', payloads[0])
        : queue.addBulk(payloads.map((data) => ({ name: 'post', data }))),
    stored: () => queue.getWaitingCount(),
    clear: () => queue.drain(),
  };
}

/**
 * @param {Door} door
 * @param {(typeof SHAPES)[number]} shape
 * @param {typeof defaults} sizes
 */
async function trial(door, { perCall, bytes }, { milliseconds, callers }) {
  const payloads = Array.from({ length: perCall }, (_, number) => payload(number, bytes));
  const latencies = /** @type {number[]} */ ([]);
  let callerMicroseconds = 0;

  const callUntil = async (/** @type {number} */ end) => {
    do {
      const start = performance.now();
      await door.publish(payloads);
      latencies.push(performance.now() - start);
    } while (performance.now() < end);
  };
  const costs = await measure(door, async () => {
    const before = process.cpuUsage();
    const end = performance.now() + milliseconds;
    await Promise.all(Array.from({ length: callers }, () => callUntil(end)));
    const { user, system } = process.cpuUsage(before);
    callerMicroseconds = user + system;
    return latencies.length * perCall;
  });

  const count = latencies.length * perCall;
  assert.equal(await door.stored(), count);
  await door.clear();
  return {
    ...costs,
    callerCpu: callerMicroseconds / count,
    median: percentile(latencies, 50),
    tail: percentile(latencies, 99),
  };
}

/**
 * @param {Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, sizes) {
  const doors = Object.entries({
    ...(await penstockDoors(scope)),
    BullMQ: await bullmqDoor(scope),
  });
  for (const [, door] of doors) await trial(door, SHAPES[0], sizes); // warms the callers up

  /** @type {Awaited<ReturnType<typeof interleave>>} */
  const rows = {};
  for (const shape of SHAPES) {
    const trials = doors.map(([name, door]) => [name, () => trial(door, shape, sizes)]);
    const results = await interleave(sizes.rounds, Object.fromEntries(trials));
    for (const [name, figures] of Object.entries(results)) {
      rows[`${shape.name}, ${name}`] = { ...figures, ratio: figures.cpu / results.BullMQ.cpu };
    }
  }
  const headings = {
    ratio: 'CPU/BullMQ',
    callerCpu: 'caller µs',
    median: 'p50 ms',
    tail: 'p99 ms',
  };
  printTable({ ...COSTS, ...headings }, rows);
}
