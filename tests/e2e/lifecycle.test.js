// How subscriptions and topics end: detach, delete and expiration.
import assert from 'node:assert/strict';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import {
  PROJECT,
  listen,
  numbered,
  startEndpoint,
  startGateway,
  startRedis,
  subscriptionName,
  throughout,
  until,
} from './support/index.js';
import { drain, subscribe, untilNoTopicKeys } from './support/queues.js';

async function start(t) {
  const redis = await startRedis(t);
  const gateway = await startGateway(t, { redis: { url: redis.url } });
  await gateway.api.put('topics/orders');
  return { redis, gateway, api: gateway.api };
}

test('detach drops the backlog, ends waiting pulls and refuses new ones', async (t) => {
  const { api, redis } = await start(t);
  await subscribe(api, 'billing');
  await api.publish('orders', numbered(100));
  await api.pull('billing');
  const detached = { status: 'FAILED_PRECONDITION', message: /detached/ };
  const waiting = assert.rejects(
    api.post('subscriptions/billing:pull', { maxMessages: 1 }),
    detached,
  );

  await api.post('subscriptions/billing:detach');
  await api.publish('orders', ['unheard']);

  await waiting;
  await assert.rejects(api.pull('billing'), detached);
  assert.equal((await api.get('subscriptions/billing')).detached, true);
  assert.deepEqual(await api.get('topics/orders/subscriptions'), {});
  assert.deepEqual(await redis.payloadKeys(), []);
});

test('detach stops pushes, and nothing of a failing subscription outlives it', async (t) => {
  const { api, redis } = await start(t);
  const endpoint = await startEndpoint(t, () => 400);
  await subscribe(api, 'billing', {
    pushConfig: { pushEndpoint: endpoint.url },
    retryPolicy: { minimumBackoff: '0.01s', maximumBackoff: '0.01s' },
    delivery: { keepAttempts: 10 },
  });
  await api.publish('orders', ['refused']);
  await endpoint.received(2);

  await api.post('subscriptions/billing:detach');

  const { requests } = endpoint;
  await throughout(300, () => assert(endpoint.requests <= requests + 1));
  await api.delete('topics/orders');
  await api.delete('subscriptions/billing');
  await untilNoTopicKeys(redis);
});

test("a deleted topic's subscription can still seek to its snapshot", async (t) => {
  const { api, redis } = await start(t);
  await subscribe(api, 'billing');
  await api.publish('orders', ['kept']);
  await api.put('snapshots/before', { subscription: subscriptionName('billing') });
  await drain(api);

  await api.delete('topics/orders');

  assert.equal((await api.get('snapshots/before')).topic, '_deleted-topic_');
  await api.post('subscriptions/billing:seek', {
    snapshot: `projects/${PROJECT}/snapshots/before`,
  });
  assert.deepEqual(await drain(api), ['kept']);
  await api.delete('subscriptions/billing');
  await api.delete('snapshots/before');
  await untilNoTopicKeys(redis);
});

/** A way to Redis that stalls between a job's commit and its first step in a topic's slot. */
async function startStallingProxy(t, redis) {
  const proxy = { resume: undefined };
  let committed = false;
  const server = createServer((gateway) => {
    const upstream = connect(redis.socket).on('error', () => {});
    upstream.pipe(gateway).on('error', () => {});
    gateway.on('close', () => upstream.destroy());
    gateway.on('data', (chunk) => {
      committed ||= chunk.includes('jobs/');
      if (committed && !proxy.resume && chunk.includes('}:topic')) {
        upstream.cork();
        proxy.resume = () => upstream.uncork();
      }
      upstream.write(chunk);
    });
  });
  return Object.assign(proxy, { url: `redis://127.0.0.1:${await listen(t, server)}` });
}

test("a change that is overtaken by its topic's deletion leaves nothing behind", async (t) => {
  const { api, redis } = await start(t);
  await subscribe(api, 'billing');
  const proxy = await startStallingProxy(t, redis);
  const slow = await startGateway(t, { workers: 1, redis: { url: proxy.url } });
  const pausing = slow.api.post('subscriptions/billing:pause');
  await until(() => proxy.resume);

  await api.delete('subscriptions/billing');
  await api.delete('topics/orders');
  proxy.resume();

  await pausing;
  await untilNoTopicKeys(redis);
});

test('a subscription expires after its ttl, unless it is pulled from or pushing', async (t) => {
  const { api, gateway } = await start(t);
  const endpoint = await startEndpoint(t);
  const expirationPolicy = { ttl: '2s' };
  await subscribe(api, 'pulled', { expirationPolicy });
  await subscribe(api, 'awaited', { expirationPolicy, filter: 'attributes:never' });
  await subscribe(api, 'pushing', { expirationPolicy, pushConfig: { pushEndpoint: endpoint.url } });
  await subscribe(api, 'forever', { expirationPolicy: {} });
  await subscribe(api, 'idle', { expirationPolicy });
  api.post('subscriptions/awaited:pull', { maxMessages: 1 }).catch(() => {});
  const use = () => Promise.all([api.publish('orders', ['used']), api.pull('pulled')]);

  await until(async () => (await use()) && gateway.logged('resource expired').length);
  await throughout(1100, use);

  assert.deepEqual(
    (await api.get('topics/orders/subscriptions')).subscriptions,
    ['awaited', 'forever', 'pulled', 'pushing'].map(subscriptionName),
  );
});
