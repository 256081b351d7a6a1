// A Cluster's slots move while it is under load.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { numbered, shop, startGateway, texts, throughout, until } from './support/index.js';
import { startCluster } from './support/replication.js';
import { startTraffic } from './support/traffic.js';

async function startShards(t) {
  const cluster = await startCluster(t, { replicas: 0, downAfter: 15_000 });
  const moveOn = async (slot, options) => {
    const from = cluster.nodes.indexOf(await cluster.primaryOf(slot));
    await cluster.moveSlot(slot, cluster.nodes[(from + 1) % cluster.nodes.length], options);
  };
  return { cluster, moveOn, redis: { ...cluster.config, min_replicas: 0 } };
}

test('moving slots refuses, repeats, reorders and loses nothing', async (t) => {
  const { cluster, moveOn, redis } = await startShards(t);
  const topics = ['orders', 'invoices'];
  const traffic = await startTraffic(t, redis, { topics, gateways: 2 });
  const slots = await Promise.all(topics.map((topic) => cluster.slotOfTopic(topic)));

  for (const slot of [...slots, await cluster.slotOf('{catalog}'), ...slots]) {
    await moveOn(slot, { step: 3 });
    await traffic.flows();
  }
  assert.deepEqual(traffic.errors, []);
  assert.equal(await traffic.assertNothingLost(), 0);
  assert.deepEqual(await cluster.keys('*:payload:*'), []);
});

test('a half-moved topic waits, though its new node has forgotten the scripts', async (t) => {
  const { cluster, moveOn, redis } = await startShards(t);
  const { api } = await startGateway(t, { ...shop(), redis });
  const sent = numbered(200);
  await api.publish('orders', sent);

  let calls;
  let answered = 0;
  async function afterStep(keysLeft) {
    if (calls && keysLeft > 0) return;
    calls ??= [api.pull('billing'), api.publish('orders', ['late'])].map((call) =>
      call.finally(() => answered++),
    );
    await throughout(200, () => assert.equal(answered, 0));
    for (const node of cluster.nodes) await node.call('SCRIPT', 'FLUSH');
  }
  await moveOn(await cluster.slotOfTopic('orders'), { step: 2, afterStep });

  const [pulled] = await Promise.all(calls);
  assert.deepEqual(texts([...pulled, ...(await api.pull('billing'))]), [...sent, 'late']);
});

test('a topic that a failover has left on two shards waits until it is mended', async (t) => {
  const cluster = await startCluster(t, { shards: 2, downAfter: 60_000 });
  const config = { ...shop(), redis: { ...cluster.config, min_replicas: 0 } };
  const { api } = await startGateway(t, config);
  const sent = numbered(200);
  await api.publish('orders', sent);

  const slot = await cluster.slotOfTopic('orders');
  const from = await cluster.primaryOf(slot);
  const to = (await cluster.primaries()).find((node) => node !== from);
  const afterStep = () => Promise.reject(new Error('interrupted'));
  await assert.rejects(cluster.moveSlot(slot, to, { step: 6, afterStep }), /interrupted/);
  await cluster.failOver(from);
  await until(() => cluster.isInStep());

  const late = await startGateway(t, config);
  const torn = new RegExp(`slot ${slot} .*--cluster fix`);
  const isTorn = (call) => call.then(assert.fail, ({ message }) => torn.test(message));
  await until(() => isTorn(late.api.publish('orders', ['refused'])));
  await until(() => isTorn(api.pull('billing')));

  await promisify(execFile)('redis-cli', ['--cluster', 'fix', `127.0.0.1:${to.port}`]);
  await until(() => api.publish('orders', ['late']).catch(() => false));
  assert.deepEqual(texts(await api.receive('billing', sent.length + 1)), [...sent, 'late']);
});
