// The main job: a backlog is pushed to an HTTPS endpoint, settled and cleaned up.
import { bullmqPusher } from './peers/bullmq.js';
import { emulatorPusher, hasEmulator } from './peers/emulator.js';
import { h2loadTrial } from './peers/h2load.js';
import { loopPusher } from './peers/loop.js';
import { compare } from './support/meter.js';
import { drain, penstockPusher } from './support/pusher.js';
import { COSTS, expectRatios, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = 'push 1 KiB messages over HTTPS, beside every peer';
export const defaults = { messages: 40_000, rounds: 3, 'in-flight': 128 };

const EMULATOR_SHARE = 1 / 10;

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { messages, rounds, 'in-flight': inFlight }) {
  const quick = await startSink(scope);

  /** @param {import('./support/pusher.js').StartPusher} start */
  const row =
    (start, { sink = quick, most = inFlight, deliveries = messages } = {}) =>
    async () => {
      const pusher = await start(scope, { url: sink.url, inFlight: most });
      return () => drain(pusher, sink, { deliveries });
    };
  /** @type {(variant: import('./support/pusher.js').Variant, load?: object) => ReturnType<row>} */
  const penstock = (variant, load) =>
    row((_, route) => penstockPusher(scope, route, variant), load);
  const floor = (/** @type {boolean} */ isHttp2) => async () =>
    h2loadTrial(scope, quick, { count: 4 * messages, inFlight, isHttp2 });

  const slow = {
    sink: await startSink(scope, { delay: 100 }),
    most: 1000,
    deliveries: 2 * messages,
  };
  const plain = {
    sink: await startSink(scope, { isPlain: true }),
    deliveries: messages * EMULATOR_SHARE,
  };
  const results = await compare(rounds, {
    'HTTP/1.1': penstock({}),
    'HTTP/2': penstock({ isHttp2: true }, { deliveries: 2 * messages }),
    'published singly': penstock({ perCall: 1 }, { deliveries: messages / 2 }),
    'ordered over 1,000 keys': penstock({ keys: 1000 }),
    'signed and encrypted': penstock({ isSecured: true }),
    'fanned out to 100': penstock({ copies: 100 }, { deliveries: 4 * messages }),
    '1,000 in flight, 100 ms': penstock({}, slow),
    BullMQ: row(bullmqPusher),
    'minimal loop': row(loopPusher),
    ...(hasEmulator && { 'emulator, without TLS': row(emulatorPusher, plain) }),
    'h2load --h1': floor(false),
    h2load: floor(true),
  });

  printTable({ ...COSTS, wholeCpu: 'with publish', connections: 'connections' }, results);
  expectRatios(results, 'cpu', [
    ['HTTP/1.1', 'BullMQ', 1 / 8],
    ['HTTP/1.1', 'minimal loop', 1 / 3],
    ['HTTP/2', 'BullMQ', 1 / 20],
    ['HTTP/2', 'minimal loop', 1 / 8],
    ['published singly', 'BullMQ', 1 / 5],
    ['ordered over 1,000 keys', 'HTTP/1.1', 1.5],
    ['signed and encrypted', 'HTTP/1.1', 1.5],
    ['1,000 in flight, 100 ms', 'HTTP/1.1', 2],
  ]);
  expectRatios(results, 'wholeCpu', [['fanned out to 100', 'HTTP/1.1', 1]]);
}
