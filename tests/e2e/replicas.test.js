// What waits for redis.min_replicas, and what goes on without them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  deadLetterAfter,
  Gateway,
  shop,
  startGateway,
  startRedis,
  texts,
  topicName,
  until,
} from './support/index.js';

const TOO_FEW = { status: 'UNAVAILABLE', message: /too few replicas.*min_replicas is 1/ };

async function startReplicated(t, count, config = shop()) {
  const primary = await startRedis(t, { 'repl-diskless-sync-delay': 0 });
  const replicas = [];
  while (replicas.length < count) {
    replicas.push(await startRedis(t, { replicaof: `127.0.0.1 ${primary.port}` }));
  }
  await until(async () => (await primary.call('INFO')).split('state=online').length > count);
  const redis = { url: primary.url, min_replicas: 1 };
  const gateway = await startGateway(t, { ...config, redis, workers: 1 });
  return { primary, replicas, gateway, api: gateway.api };
}

const eventually = (call) => until(() => call().catch(() => false));

test('without a replica nothing is confirmed, not even as a duplicate; pulls go on', async (t) => {
  const { primary, replicas, gateway, api } = await startReplicated(t, 1);
  const once = { data: 'once', attributes: { 'penstock-idempotency-key': 'a' } };
  await api.publish('orders', ['before']);

  replicas[0].freeze();
  await Promise.all([
    assert.rejects(api.publish('orders', [once]), TOO_FEW),
    assert.rejects(api.put('subscriptions/new', { topic: topicName('orders') }), TOO_FEW),
  ]);
  await assert.rejects(api.publish('orders', [once]), TOO_FEW);
  await assert.rejects(api.publish('orders', ['never stored']), TOO_FEW);

  const { api: late } = await new Gateway(t, gateway.file).start();
  await late.acknowledge('billing', await late.receive('billing', 1));

  replicas[0].thaw();
  await eventually(() => api.publish('orders', ['after']));
  assert.deepEqual(
    await replicas[0].payloadKeys().then(sorted),
    sorted(await primary.payloadKeys()),
  );
  assert(!texts(await api.receive('billing', 1)).includes('never stored'));
});

const sorted = (keys) => keys.sort();

test('a dead letter stays at its source until a replica has the copy', async (t) => {
  const { replicas, gateway, api } = await startReplicated(t, 1, shop(deadLetterAfter(1)));
  await api.publish('orders', ['doomed']);
  const received = await api.receive('billing', 1);

  replicas[0].freeze();
  await api.modifyAckDeadline('billing', received, 0);
  assert.match((await gateway.untilLogged('dead letters could not be moved')).error, /replicas/);
  assert.equal((await api.status('billing')).backlog, 1);

  replicas[0].thaw();
  await api.untilStatus('billing', { backlog: 0, deadLettered: 1 });
});

test('every replica that keeps up is waited for, and one that stops only once', async (t) => {
  const { primary, replicas, api } = await startReplicated(t, 2);
  const timeOfPublish = async () => {
    const start = performance.now();
    await api.publish('orders', ['hello']);
    return performance.now() - start;
  };
  replicas[1].freeze();
  assert((await timeOfPublish()) > 2500);
  assert((await timeOfPublish()) < 2500);

  await primary.call('REPLICAOF', '127.0.0.1', replicas[0].port);
  await assert.rejects(api.publish('orders', ['refused']), { status: 'UNAVAILABLE' });
});

test('a primary that comes back while a replica is being promoted holds publishes', async (t) => {
  const { primary, replicas, api } = await startReplicated(t, 2);
  await api.publish('orders', ['before']);

  // The first step of a failover, after which the old primary and its other replica are back.
  await primary.kill();
  await replicas[0].call('REPLICAOF', 'NO', 'ONE');
  await primary.start();
  const heldFor = await eventually(async () => {
    const start = performance.now();
    await api.publish('orders', ['the failover would end meanwhile']);
    return performance.now() - start;
  });
  assert(heldFor > 2500, `confirmed after ${heldFor} ms`);
});
