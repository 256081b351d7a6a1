// Cost must be linear in a message's bytes.
import { KIB } from './support/messages.js';
import { compare } from './support/meter.js';
import { drain, penstockPusher } from './support/pusher.js';
import { COSTS, expectRatios, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = 'push messages of 100 B to 1 MiB over HTTP/1.1';
export const defaults = { messages: 20_000, megabytes: 100, rounds: 3 };

const SIZES = {
  '100 B': 100,
  '1 KiB': KIB,
  '10 KiB': 10 * KIB,
  '100 KiB': 100 * KIB,
  '1 MiB': KIB * KIB,
};
const IN_FLIGHT = 128;

/** Large buffers fall out of the processor's caches, and the machine is noisy. */
const TARGET_PER_BYTE = 1.25;

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { messages, megabytes, rounds }) {
  const sink = await startSink(scope);
  const row = (/** @type {number} */ bytes) => async () => {
    const pusher = await penstockPusher(scope, { url: sink.url, inFlight: IN_FLIGHT });
    const deliveries = Math.min(messages, Math.ceil((1e6 * megabytes) / bytes));
    const trial = async () => {
      const costs = await drain(pusher, sink, { deliveries, bytes });
      return { ...costs, perKib: (costs.cpu * KIB) / bytes };
    };
    await trial();
    return trial;
  };
  const rows = Object.entries(SIZES).map(([name, bytes]) => [name, row(bytes)]);
  const results = await compare(rounds, Object.fromEntries(rows));

  printTable({ ...COSTS, perKib: 'µs/KiB' }, results);
  const names = Object.keys(SIZES);
  expectRatios(
    results,
    'perKib',
    names.slice(1).map((name, index) => [name, names[index], TARGET_PER_BYTE]),
  );
}
