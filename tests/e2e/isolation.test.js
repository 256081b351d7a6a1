// Sick endpoints slow nobody else. One worker serves them all, so that they must share it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  assertBetween,
  backoff,
  deadLetterAfter,
  hang,
  MEGABYTE,
  numbered,
  optimisedBinary,
  percentile,
  pushTo,
  startEndpoint,
  startShop,
  topicName,
  trustedAuthority,
  until,
} from './support/index.js';

/** Latencies here are a few milliseconds, less than a busy machine's scheduler can add. */
const SCHEDULING_NOISE = 50;

/** The 99th percentile of the time from publishing to "orders" until the POST arrives. */
async function measureLatency({ api, endpoint }) {
  const latencies = [];
  for (const text of numbered(200)) {
    const start = performance.now();
    const count = endpoint.requests + 1;
    await api.publish('orders', [text]);
    latencies.push((await endpoint.received(count)).at(-1).time - start);
  }
  return percentile(latencies, 99);
}

/** Makes that many endpoints hang on a backlog of `messages`, beside a healthy "billing". */
async function assertKeepsLatency(t, { endpoints, messages, wrapper }) {
  const options = { settings: { workers: 1 }, binary: optimisedBinary, wrapper };
  const healthy = await startShop(t, undefined, {}, options);
  const { api } = healthy;
  const alone = await measureLatency(healthy);

  const topic = (await api.put('topics/stuck')).name;
  const certificate = trustedAuthority().issue();
  const hanging = [];
  for (const number of numbered(endpoints)) {
    hanging.push(await startEndpoint(t, hang, { certificate }));
    await api.put(`subscriptions/stuck-${number}`, { topic, ...pushTo(hanging.at(-1)) });
  }
  await api.publish('stuck', messages);
  await until(() => hanging.filter(({ inFlight }) => inFlight > 0).length >= endpoints / 4);
  // This process reads their POSTs too, which must not be mistaken for the gateway's delay.
  const requests = () => hanging.reduce((sum, endpoint) => sum + endpoint.requests, 0);
  await until(async () => requests() === (await sleep(500).then(requests)));

  assertBetween(await measureLatency(healthy), 0, 2 * alone + SCHEDULING_NOISE);
  return healthy;
}

test('a subscription that hangs with 100,000 queued does not delay another', async (t) => {
  await assertKeepsLatency(t, { endpoints: 1, messages: numbered(100_000) });
});

test('200 hanging endpoints cannot use up the file descriptors', async (t) => {
  const wrapper = ['prlimit', '--nofile=700'];
  const { api } = await assertKeepsLatency(t, { endpoints: 200, messages: numbered(50), wrapper });

  // A newcomer has no connection to fall back on.
  const newcomer = await startEndpoint(t);
  await api.put('subscriptions/newcomer', { topic: topicName('orders'), ...pushTo(newcomer) });
  await api.publish('orders', ['first']);
  await newcomer.received(1, { timeout: 3000 });
});

test('hanging endpoints cannot use up the bytes in flight', async (t) => {
  const messages = numbered(4, 2 * MEGABYTE);
  const { api, endpoint, gateway } = await assertKeepsLatency(t, { endpoints: 60, messages });
  assertBetween(gateway.memory().peak, 0, 400 * MEGABYTE);

  const count = endpoint.requests + 1;
  await api.publish('orders', numbered(1, 5 * MEGABYTE));
  await endpoint.received(count);
});

test('a deep backlog does not starve a shallow one', async (t) => {
  const { api, endpoint } = await startShop(t, undefined, {}, { settings: { workers: 1 } });
  const small = await startEndpoint(t);
  const topic = (await api.put('topics/small')).name;
  await api.put('subscriptions/small', { topic, ...pushTo(small) });
  await api.post('subscriptions/billing:pause');
  await api.publish('orders', numbered(50_000));
  await api.post('subscriptions/billing:resume');
  await endpoint.received(1000);

  await api.publish('small', numbered(100));

  await small.received(100);
  assert(endpoint.requests < 25_000, `it waited behind ${endpoint.requests} others`);
});

test('a message that always fails holds up no other', async (t) => {
  const script = ({ text }) => (text === 'poison' ? 500 : 204);
  const { api } = await startShop(t, script, backoff('10ms'));
  await api.publish('orders', ['poison', ...numbered(500)]);
  await api.untilStatus('billing', { acked: 500, backlog: 1 }, { timeout: 5000 });
});

test('last attempts that wait for a safe moment hold up no fresh message', async (t) => {
  const script = ({ text }) => ({ good: 204, poison: 500 })[text];
  const { api, endpoint } = await startShop(t, script, {
    ...backoff('10ms'),
    ...deadLetterAfter(2),
  });
  await api.publish('orders', ['hangs', ...Array(8).fill('poison')]);
  await endpoint.received(9);

  for (let count = 1; count <= 30; count++) {
    await api.publish('orders', ['good']);
    await until(() => endpoint.deliveriesOf('good').length === count, { timeout: 1000 });
  }
});
