// The cost of a confirmed publish. BullMQ has no server but Redis: the work that the gateway does
// for Penstock, its library does in the caller's process, which is charged in the gateway's place.
import { googleClient } from '../tests/e2e/support/google.js';
import { isIsolated, topicName } from '../tests/e2e/support/index.js';
import { startBullmq } from './peers/bullmq.js';
import { CALL_TIMES, crowd } from './support/door.js';
import { KIB, payload } from './support/messages.js';
import { compare } from './support/meter.js';
import { purge, startPenstock, untilEmpty } from './support/penstock.js';
import { COSTS, expectRatios, printTable } from './support/report.js';

export const summary = "publish through REST and gRPC, beside BullMQ's add and addBulk";
export const defaults = { milliseconds: 1000, rounds: 3 };

const SHAPES = [
  { name: '1 × 1 KiB', perCall: 1, bytes: KIB, callers: 64, target: 1 / 2 },
  { name: '100 × 1 KiB', perCall: 100, bytes: KIB, callers: 8, target: 1 / 4 },
  { name: '100 × 100 B', perCall: 100, bytes: 100, callers: 8 },
  { name: '1 × 1 MiB', perCall: 1, bytes: KIB * KIB, callers: 8 },
];

/** @typedef {(scope: import('./support/pusher.js').Scope) => Promise<import('./support/door.js').Door>} OpenDoor */

/** @param {import('./support/pusher.js').Scope} scope */
async function restDoor(scope) {
  const penstock = await startPenstock(scope);
  return {
    ...penstock,
    stored: async () => (await penstock.api.status('billing')).backlog,
    clear: () => purge(penstock).then(() => untilEmpty(penstock)),
  };
}

/** @type {OpenDoor} Google's client makes one call each time, without its batching and its timer */
async function grpcDoor(scope) {
  const door = await restDoor(scope);
  const client = await googleClient(scope, door);
  const publish = (/** @type {string[]} */ payloads) => {
    const messages = payloads.map((data) => ({ data: Buffer.from(data) }));
    const reqOpts = { topic: topicName('orders'), messages };
    return new Promise((resolve, reject) =>
      client.request({ client: 'PublisherClient', method: 'publish', reqOpts }, (error, reply) =>
        error ? reject(error) : resolve(reply),
      ),
    );
  };
  return { ...door, publish };
}

/** @type {OpenDoor} */
async function bullmqDoor(scope) {
  const { redis, queue, publish } = await startBullmq(scope);
  const stored = () => queue.getWaitingCount();
  return { redis, worksInCaller: true, publish, stored, clear: () => queue.drain() };
}

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { milliseconds, rounds }) {
  const doors = { REST: restDoor, ...(isIsolated && { gRPC: grpcDoor }), BullMQ: bullmqDoor };
  const rows = SHAPES.flatMap(({ name, perCall, bytes, callers }) =>
    Object.entries(doors).map(([doorName, open]) => {
      const payloads = Array.from({ length: perCall }, (_, number) => payload(number, bytes));
      const setUp = async () => {
        const door = await open(scope);
        const trial = () => crowd(door, payloads, { milliseconds, callers });
        await trial(); // warms the callers up
        return trial;
      };
      return [`${name}, ${doorName}`, setUp];
    }),
  );
  const results = await compare(rounds, Object.fromEntries(rows));

  printTable({ ...COSTS, ...CALL_TIMES }, results);
  for (const { name, target } of SHAPES) {
    if (!target) continue;
    expectRatios(results, 'cpu', [
      [`${name}, REST`, `${name}, BullMQ`, target],
      [`${name}, gRPC`, `${name}, BullMQ`, target],
    ]);
  }
}
