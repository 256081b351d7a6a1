// The memory of the gateway and of Redis, under backlogs large and small.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertBetween,
  assertSameMembers,
  deadLetterAfter,
  encodeMessage,
  hang,
  MEGABYTE,
  numbered,
  optimisedBinary,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  startShop,
  texts,
  topicName,
  until,
} from './support/index.js';

const MILLION = 1_000_000;

/** Runs `step` that many times, four at once. */
async function repeat(times, step) {
  let started = 0;
  const runner = async () => {
    while (started++ < times) await step();
  };
  await Promise.all(numbered(4).map(runner));
}

function publishThousands(api, thousands) {
  const body = JSON.stringify({ messages: numbered(1000, 64).map(encodeMessage) });
  return repeat(thousands, () => api.post('topics/orders:publish', body));
}

const isRetriable = ({ status }) => ['RESOURCE_EXHAUSTED', 'UNAVAILABLE'].includes(status);

/** Publishes 100 kB at a time until it is told to try later, and returns the bytes accepted. */
async function fill(api, topic) {
  for (let bytes = 0; bytes < 200 * MEGABYTE; bytes += 100_000) {
    try {
      await api.publish(topic, numbered(10, 10_000));
    } catch (error) {
      if (isRetriable(error)) return bytes;
      throw error;
    }
  }
  assert.fail('no publish was refused');
}

test("the gateway's memory is about the same with 1,000 and 1,000,000 waiting", async (t) => {
  const { api, gateway, endpoint } = await startShop(t, hang, {}, { binary: optimisedBinary });
  await publishThousands(api, 1);
  await endpoint.received(1);
  const withThousand = gateway.memory().resident;

  await publishThousands(api, 999);

  await api.untilStatus('billing', { backlog: MILLION });
  assertBetween(
    gateway.memory().resident,
    0,
    Math.min(withThousand + 10 * MEGABYTE, 50 * MEGABYTE),
  );
});

test("after large messages, the gateway's memory is back where it was", async (t) => {
  const endpoint = await startEndpoint(t, undefined, { record: false });
  const config = { ...shop(pushTo(endpoint)), workers: 1 };
  const gateway = await startGateway(t, config, { binary: optimisedBinary });
  const { api } = gateway;
  await api.publish('orders', numbered(100));
  await endpoint.received(100);
  const baseline = gateway.memory().resident;

  await repeat(40, () => api.publish('orders', numbered(1, MEGABYTE)));

  await endpoint.received(140);
  await until(() => gateway.memory().resident < baseline + 5 * MEGABYTE);
});

test("after a million acks, Redis's memory is back where it was", async (t) => {
  const redis = await startRedis(t);
  const config = { ...shop(), redis: { url: redis.url } };
  const { api } = await startGateway(t, config, { binary: optimisedBinary });
  const cycle = async (thousands) => {
    await publishThousands(api, thousands);
    await repeat(4, async () => {
      for (let received; (received = await api.pull('billing')).length > 0;) {
        await api.acknowledge('billing', received);
      }
    });
  };
  await cycle(4);
  const baseline = await redis.info('used_memory');

  await cycle(1000);

  await api.untilStatus('billing', { acked: MILLION + 4000, backlog: 0 });
  await until(async () => (await redis.info('used_memory')) < baseline + MEGABYTE);
  assert.deepEqual(await redis.payloadKeys(), []);
});

test('at maxmemory, publishes are told to try later while all else goes on', async (t) => {
  const redis = await startRedis(t);
  const endpoint = await startEndpoint(t, ({ text }) => (text === 'poison' ? 500 : 204));
  const billing = { ...pushTo(endpoint), ...deadLetterAfter(1), delivery: { keep_attempts: 1000 } };
  const config = { ...shop(billing, { name: 'shipping' }), redis: { url: redis.url } };
  const { api } = await startGateway(t, config);
  const messages = ['poison', ...numbered(499)];
  await api.post('subscriptions/billing:pause');
  await api.publish('orders', messages);

  await redis.call('CONFIG', 'SET', 'maxmemory', 1);

  await assert.rejects(api.publish('orders', ['refused']), isRetriable);
  await api.acknowledge('shipping', await api.receive('shipping', 500));
  await api.post('subscriptions/billing:resume');
  await api.untilStatus('shipping', { backlog: 0, acked: 500 });
  await api.untilStatus('billing', { backlog: 0, acked: 499, deadLettered: 1 });
  assertSameMembers(texts(endpoint.deliveries), messages);

  await redis.call('CONFIG', 'SET', 'maxmemory', 0);
  await until(() => api.publish('orders', ['accepted']).catch(() => false));
});

test("one topic's backlog cannot fill Redis for the others", async (t) => {
  const { api } = await startGateway(t, { ...shop(), redis: { max_memory: 64 * MEGABYTE } });
  await api.put('topics/quiet');
  await api.put('subscriptions/quiet', { topic: topicName('quiet') });

  assertBetween(await fill(api, 'orders'), 16 * MEGABYTE, 64 * MEGABYTE);

  for (let call = 0; call < 10; call++) await api.publish('quiet', numbered(10, 10_000));
});

test('max_backlog_bytes refuses publishes until the backlog shrinks', async (t) => {
  const { api } = await startGateway(t);
  const topic = await api.put('topics/orders', { delivery: { maxBacklogBytes: MEGABYTE } });
  await api.put('subscriptions/billing', { topic: topic.name });

  const accepted = await fill(api, 'orders');

  assertBetween(accepted, 0.8 * MEGABYTE, 1.1 * MEGABYTE);
  await api.acknowledge('billing', await api.receive('billing', accepted / 10_000));
  await until(() => api.publish('orders', numbered(10, 10_000)).catch(() => false));
});
