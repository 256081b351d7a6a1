// A healthy subscription's latency beside endpoints that hang, all on one worker.
// Usage: node bench/isolation.js [PATTERN]
//
// A second gateway with no such neighbours gets the same messages in turn, so that whatever else the
// machine is doing slows both alike.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Child,
  defer,
  MEGABYTE,
  numbered,
  optimisedBinary,
  percentile,
  pushTo,
  startShop,
  until,
  withScope,
} from '../tests/e2e/support/index.js';

/**
 * @typedef {import('../tests/e2e/support/scope.js').Scope} Scope
 * @typedef {Awaited<ReturnType<typeof startShop>>} Shop
 * @typedef {{name: string, endpoints: number, backlog: number, size?: number, ownSize?: number,
 *   descriptors?: number}} Row `size` is that of the stuck messages, `ownSize` of the healthy ones
 */

const DURATION = 12_000;
const MOST_SLOWDOWN = 2;

/** Short, so that POSTs time out and start again while the latency is measured. */
const ACK_DEADLINE_SECONDS = 10;

/** It has a process to itself, so as not to delay this one. It prints a line per connection. */
const HANGING_SERVER = `
  const server = net.createServer({ pauseOnConnect: true }, () => console.log('connection'));
  server.listen(0, '127.0.0.1', 4096, () => console.log(String(server.address().port)));`;

/** @type {Row[]} */
const ROWS = [
  { name: '1 hangs, 100,000 queued', endpoints: 1, backlog: 100_000 },
  { name: '200 hang', endpoints: 200, backlog: 100 },
  { name: '200 hang, 700 descriptors', endpoints: 200, backlog: 100, descriptors: 700 },
  { name: '200 hang on 1 MB messages', endpoints: 200, backlog: 8, size: MEGABYTE },
  {
    name: 'the same, and ours are 1 MB',
    endpoints: 200,
    backlog: 8,
    size: MEGABYTE,
    ownSize: MEGABYTE,
  },
];

/**
 * @param {Scope} scope
 * @param {Shop} shop
 * @param {Row} row
 */
async function addHangingEndpoints(scope, { api }, { endpoints, backlog, size }) {
  const topic = (await api.put('topics/stuck')).name;
  const server = new Child([process.execPath, '--eval', HANGING_SERVER]);
  defer(scope, () => server.end('SIGKILL'));
  const port = await until(() => server.output[0]);
  for (const number of numbered(endpoints)) {
    const url = `http://127.0.0.1:${port}/${number}`;
    const fields = { topic, ...pushTo({ url }), ack_deadline_seconds: ACK_DEADLINE_SECONDS };
    await api.put(`subscriptions/stuck-${number}`, fields);
  }
  await api.publish('stuck', numbered(backlog, size));
  await until(() => server.output.length > endpoints / 4);
  await sleep(1000);
}

/**
 * The milliseconds from publishing a message until its POST arrives.
 * @param {Shop} shop
 * @param {string} message
 */
async function latencyOf({ api, endpoint }, message) {
  const start = performance.now();
  const count = endpoint.requests + 1;
  await api.publish('orders', [message]);
  await endpoint.received(count);
  return endpoint.deliveries.splice(0)[0].time - start;
}

/**
 * @param {Scope} scope
 * @param {Row} row
 */
async function measure(scope, row) {
  const wrapper = row.descriptors ? ['prlimit', `--nofile=${row.descriptors}`] : [];
  const options = { settings: { workers: 1 }, binary: optimisedBinary, wrapper };
  const shops = [
    await startShop(scope, undefined, {}, options),
    await startShop(scope, undefined, {}, options),
  ];
  for (const shop of shops) await latencyOf(shop, 'first');
  await addHangingEndpoints(scope, shops[1], row);
  const latencies = shops.map(() => /** @type {number[]} */ ([]));
  for (const end = performance.now() + DURATION; performance.now() < end;) {
    for (const [index, shop] of shops.entries())
      latencies[index].push(await latencyOf(shop, 'order'.padEnd(row.ownSize ?? 0)));
  }
  return latencies;
}

for (const row of ROWS.filter(({ name }) => new RegExp(process.argv[2] ?? '').test(name))) {
  const latencies = await withScope((scope) => measure(scope, row));
  for (const percent of [50, 99]) {
    const [alone, beside] = latencies.map((each) => percentile(each, percent));
    const met = beside <= MOST_SLOWDOWN * alone;
    const figures = `${alone.toFixed(1)} ms alone, ${beside.toFixed(1)} ms beside them`;
    console.log(`${row.name.padEnd(30)} p${percent} ${figures}${met ? '' : ' MISSED'}`);
    if (!met) process.exitCode = 1;
  }
}
