// What a program written for Pub/Sub does: publish over gRPC, and receive by streaming pull.
import { googleClient } from '../tests/e2e/support/google.js';
import { isIsolated, until } from '../tests/e2e/support/index.js';
import { hasEmulator, startEmulator } from './peers/emulator.js';
import { inCalls, KIB, numberOf, payload, Tally } from './support/messages.js';
import { interleave, measure, PATIENCE } from './support/meter.js';
import { startPenstock, untilEmpty } from './support/penstock.js';
import { COSTS, expectRatios, printTable } from './support/report.js';

export const summary =
  "gRPC publish and streaming pull of 1 KiB messages, beside Google's emulator";
export const defaults = { messages: 20_000, rounds: 3, 'warm-up-rounds': 3 };

const TARGET = 1 / 5;

/**
 * @typedef {import('../tests/e2e/support/scope.js').Scope} Scope
 * @typedef {import('./support/meter.js').Side & {
 *   client: import('@google-cloud/pubsub').PubSub,
 *   cleanUp?: () => Promise<void>,
 * }} Server
 */

/**
 * @param {Scope} scope
 * @returns {Promise<Server>}
 */
async function penstockServer(scope) {
  const penstock = await startPenstock(scope);
  const client = await googleClient(scope, penstock);
  return { ...penstock, client, cleanUp: () => untilEmpty(penstock) };
}

/**
 * The client has its default settings.
 * @param {Server} server
 * @param {number} count
 */
async function stream(server, count) {
  const tally = new Tally(count);
  const topic = server.client.topic('orders');
  const publish = (/** @type {number} */ number) =>
    topic.publishMessage({ data: Buffer.from(payload(number, KIB)) });

  const costs = await measure(server, async () => {
    const subscription = server.client.subscription('billing').on('message', (message) => {
      tally.record(numberOf(message.data));
      message.ack();
    });
    await inCalls({ count, perCall: 100, parallel: 4 }, (numbers) =>
      Promise.all(numbers.map(publish)),
    );
    await until(() => tally.isComplete, PATIENCE);
    await server.cleanUp?.(); // first, because closing nacks whatever the client still holds
    await subscription.close();
    return count;
  });
  tally.assertFaultless();
  return costs;
}

/**
 * @param {Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { messages, rounds, 'warm-up-rounds': warmUpRounds }) {
  if (!isIsolated) return console.log("Skipped: Google's client needs a network namespace.");

  const penstock = await penstockServer(scope);
  /** @type {Parameters<typeof interleave>[1]} */
  const trials = { Penstock: () => stream(penstock, messages) };
  if (hasEmulator) {
    const emulator = await startEmulator(scope);
    const client = await googleClient(scope, emulator);
    trials.Emulator = () => stream({ ...emulator, client }, messages);
  }

  await interleave(warmUpRounds, trials); // for Java's compiler, and the client's
  const results = await interleave(rounds, trials);
  printTable(COSTS, results);
  if (!hasEmulator) console.log('No peer: install google-cloud-cli-pubsub-emulator.');
  expectRatios(results, 'cpu', [['Penstock', 'Emulator', TARGET]]);
}
