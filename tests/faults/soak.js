// The command behind scripts/soak: a trial in which the gateway is never restarted. It has two
// equal halves, and the second must leave no more behind than the first.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, subscriptionName, topicName, withScope } from '../e2e/support/index.js';
import { readOptions, report, say } from './command.js';
import { ENDPOINT_FAULTS, tracksFor } from './faults.js';
import { startGrpc } from './grpc.js';
import { SUBSCRIPTIONS } from './traffic.js';
import { Trial } from './trial.js';

/** Until idle connections to endpoints have closed, and idempotency keys have expired. */
const REST = 35_000;
const MAY_RISE_BY = { 'gateway KiB': 2048, descriptors: 2, 'Redis KiB': 256 };
const STREAMED = SUBSCRIPTIONS.find(({ name }) => name === 'pulled');
const FAULTS = [...Object.keys(ENDPOINT_FAULTS), 'cut-connections', 'flush-scripts'];

function unlessFromFault(error) {
  if (!['UNAVAILABLE', 'NOT_FOUND', 'FAILED_PRECONDITION'].includes(error.status)) throw error;
}

/** An operator's round, under names that never come again. A fault may fail any of its steps. */
async function administer(api, name, unreachable) {
  const [topic, subscription, snapshot] = ['topics', 'subscriptions', 'snapshots'].map(
    (kind) => `${kind}/${name}`,
  );
  const calls = [
    () => api.put(topic),
    () =>
      api.put(subscription, { topic: topicName(name), pushConfig: { pushEndpoint: unreachable } }),
    () => api.publish(name, ['one', 'two']),
    () => api.put(snapshot, { subscription: subscriptionName(name) }),
    () => api.post(`${subscription}:seek`, { snapshot: `projects/${api.project}/${snapshot}` }),
    ...['status', 'peek', 'attempts'].map((verb) => () => api.get(`${subscription}:${verb}`)),
    () => api.get('/metrics'),
    () => api.request('POST', `${topic}:publish`, '{"messages": [{"data": '),
  ];
  for (const call of calls) await call().catch(unlessFromFault);
  for (const path of [snapshot, subscription, topic])
    while (![200, 404].includes((await api.request('DELETE', path)).status)) await sleep(100);
}

async function operate({ traffic }, gateway, half) {
  const { config } = gateway;
  const unreachable = `http://127.0.0.1:${await freePort()}/`;
  for (let round = 0; traffic.isPublishing; round++) {
    await administer(gateway.api, `${half}-${round}`, unreachable);
    await fetch(`${gateway.api.origin}/readyz`, { method: 'HEAD' }); // on a connection of its own
    if (round % 5 === 0) {
      const labels = { round: String(round) };
      const subscriptions = config.subscriptions.map((each) => ({ ...each, labels }));
      await gateway
        .reload({ ...config, subscriptions })
        .catch((error) => say(`reload failed: ${error.message}`));
    }
    await sleep(1000);
  }
}

/** How many connections to a port their clients are keeping open. */
function connectionsTo(port) {
  const established = `:${port.toString(16).toUpperCase().padStart(4, '0')} 01 `;
  return readFileSync('/proc/net/tcp', 'utf8').split(established).length - 1;
}

async function measure({ redis }, gateway) {
  return {
    'gateway KiB': gateway.memory().resident / 1024,
    descriptors: readdirSync(`/proc/${gateway.pid}/fd`).length - connectionsTo(gateway.port),
    'Redis KiB': Math.round((await redis.nodes[0].info('used_memory')) / 1024),
  };
}

async function watch(trial, gateway, minutes) {
  for (let step = 0; step < 10 && trial.traffic.isPublishing; step++) {
    await sleep((minutes * 60_000) / 10);
    say(`${trial.ledger.confirmed} confirmed; ${JSON.stringify(await measure(trial, gateway))}`);
  }
  trial.traffic.isPublishing = false;
}

const { minutes, rate, seed } = readOptions({ minutes: 20, rate: 500, seed: 2 });

await withScope(async (scope) => {
  const trial = await new Trial().start(scope, { topology: 'single', seed, gateways: 1 });
  const { traffic } = trial;
  const [gateway] = traffic.gateways;
  const grpc = await startGrpc(scope, gateway);
  traffic.doors.push(grpc.publish);

  async function runHalf(half) {
    traffic.isPublishing = true;
    await Promise.all([
      watch(trial, gateway, minutes / 2),
      trial.run(tracksFor('single', FAULTS), { rate, longest: 10_000, messages: Infinity }),
      grpc.stream(traffic, STREAMED),
      operate(trial, gateway, half),
    ]).finally(() => (traffic.isPublishing = false));
    report(await trial.judge());
    await sleep(REST);
    return measure(trial, gateway);
  }

  const [before, after] = [await runHalf('first'), await runHalf('second')];
  for (const [gauge, slack] of Object.entries(MAY_RISE_BY)) {
    const isFlat = after[gauge] <= before[gauge] + slack;
    console.log(
      `${gauge.padEnd(14)}${before[gauge]} to ${after[gauge]}: ${isFlat ? 'flat' : 'GROWING'}`,
    );
    if (!isFlat) process.exitCode = 1;
  }
});
