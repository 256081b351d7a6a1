// The command behind scripts/soak: a trial in which the gateway is never restarted.
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, subscriptionName, topicName, withScope } from '../e2e/support/index.js';
import { readOptions, report, say } from './command.js';
import { ENDPOINT_FAULTS, tracksFor } from './faults.js';
import { GAUGES, trendOf } from './gauges.js';
import { startGrpc } from './grpc.js';
import { TOPOLOGIES } from './topologies.js';
import { SUBSCRIPTIONS } from './traffic.js';
import { Trial } from './trial.js';

const SAMPLES = 240;
const FAULTS = [...Object.keys(ENDPOINT_FAULTS), 'cut-connections', 'flush-scripts'];

/** An operator's round, under names that never come again. Any call may meet a fault. */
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
  for (const call of calls) await call().catch(() => {});
  for (const path of [snapshot, subscription, topic])
    while (![200, 404].includes((await api.request('DELETE', path)).status)) await sleep(100);
}

async function operate({ traffic, config }, gateway) {
  const unreachable = `http://127.0.0.1:${await freePort()}/`;
  for (let round = 0; traffic.isPublishing; round++) {
    await administer(gateway.api, `round-${round}`, unreachable);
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

/** Takes the samples, and then ends the traffic. */
async function watch({ traffic, redis }, gateway, minutes) {
  const samples = [];
  while (samples.length < SAMPLES && traffic.isPublishing) {
    await sleep((minutes * 60_000) / SAMPLES);
    const sample = await Promise.all(GAUGES.map(({ read }) => read(gateway, redis.nodes[0])));
    if (samples.push(sample) % 12 === 0)
      say(GAUGES.map(({ name }, index) => `${name} ${sample[index]}`).join(', '));
  }
  traffic.isPublishing = false;
  return samples;
}

const { minutes, rate, seed } = readOptions({ minutes: 20, rate: 500, seed: 2 });

await withScope(async (scope) => {
  const trial = await new Trial().start(scope, TOPOLOGIES.single, { seed, gateways: 1 });
  const { traffic } = trial;
  const [gateway] = traffic.gateways;
  const grpc = await startGrpc(scope, gateway);
  traffic.doors.push(grpc.publish);

  const [samples] = await Promise.all([
    watch(trial, gateway, minutes),
    trial.run(tracksFor('single', FAULTS), { rate, longest: 10_000, messages: Infinity }),
    grpc.stream(
      traffic,
      SUBSCRIPTIONS.find(({ name }) => name === 'pulled'),
    ),
    operate(trial, gateway),
  ]).finally(() => (traffic.isPublishing = false));
  report(await trial.judge());

  console.log();
  for (const [index, { name, slack }] of GAUGES.entries()) {
    const { before, after, isFlat } = trendOf(
      samples.map((sample) => sample[index]),
      slack,
    );
    console.log(`${name.padEnd(14)}${before} to ${after}: ${isFlat ? 'flat' : 'GROWING'}`);
    if (!isFlat) process.exitCode = 1;
  }
});
