// A failover undoes the catalog's last edits, which gateways and other shards have already seen.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startGateway, texts, until } from './support/index.js';
import { subscribe } from './support/queues.js';
import { startCluster } from './support/replication.js';

const eventually = (call) => until(() => call().catch(() => false), { timeout: 30_000 });

/** The catalog is on `primary`, and the topic "orders" is `elsewhere`. */
async function startApart(t, settings) {
  const cluster = await startCluster(t, { shards: 2, downAfter: 60_000 });
  const config = { redis: { ...cluster.config, ...settings }, workers: 1 };
  const [{ api }, other] = await Promise.all([startGateway(t, config), startGateway(t, config)]);
  await api.put('topics/orders');
  await subscribe(api, 'billing');

  const primary = await cluster.primaryOf(await cluster.slotOf('{catalog}'));
  const [replica] = await cluster.replicasOf(primary);
  const elsewhere = (await cluster.primaries()).find((node) => node !== primary);
  await cluster.moveSlot(await cluster.slotOfTopic('orders'), elsewhere);
  await cluster.settled();
  return { primary, replica, elsewhere, api, other };
}

test('an edit reaches other shards only once a replica has it', async (t) => {
  const { replica, elsewhere, api } = await startApart(t);
  await api.publish('orders', ['kept']);
  const backlogs = () => elsewhere.call('KEYS', '*:records');

  replica.freeze();
  await assert.rejects(api.delete('subscriptions/billing'), { status: 'UNAVAILABLE' });
  assert.equal((await backlogs()).length, 1);

  replica.thaw();
  await until(async () => (await backlogs()).length === 0);
});

test('gateways and fences that are ahead of the catalog come back to it', async (t) => {
  const { primary, replica, elsewhere, api, other } = await startApart(t, { min_replicas: 0 });
  const offset = await primary.info('master_repl_offset');
  await until(async () => (await replica.info('master_repl_offset')) >= offset);

  replica.freeze();
  await primary.call('CLIENT', 'KILL', 'TYPE', 'replica');
  await subscribe(api, 'undone');
  await other.api.publish('orders', ['early']);
  await api.put('snapshots/undone', { subscription: 'projects/test/subscriptions/undone' });
  await primary.kill();
  replica.thaw();
  await replica.call('CLUSTER', 'FAILOVER', 'TAKEOVER');

  await eventually(() => api.get('subscriptions/billing'));
  await assert.rejects(api.get('subscriptions/undone'), { status: 'NOT_FOUND' });
  await api.publish('orders', ['first']);
  await subscribe(api, 'new');
  await eventually(() => other.api.publish('orders', ['second']));

  const expected = { billing: ['early', 'first', 'second'], new: ['second'] };
  for (const [name, messages] of Object.entries(expected)) {
    const received = await api.receive(name, messages.length);
    assert.deepEqual(texts(received), messages);
    await api.acknowledge(name, received);
  }
  await assert.rejects(other.api.pull('undone'), { status: 'NOT_FOUND' });
  await until(async () => (await elsewhere.payloadKeys()).length === 0);
  assert.equal((await elsewhere.call('KEYS', '*:sub:*')).length, 2);
});

test('a fence from a primary whose clock was an hour ahead is overtaken', async (t) => {
  const cluster = await startCluster(t, { shards: 1, replicas: 0 });
  const [node] = cluster.nodes;
  const { api } = await startGateway(t, { redis: { ...cluster.config, min_replicas: 0 } });
  await api.put('topics/orders');
  const [key] = await node.call('KEYS', '*:topic');
  const ahead = (Date.now() + 3_600_000) * 1000;
  await node.call('HSET', key, 'revision', ahead);

  await subscribe(api, 'billing');
  assert(Number(await node.call('HGET', key, 'revision')) > ahead);
  await api.publish('orders', ['hello']);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['hello']);
});

test('a topic whose shard has lost its data says so, and works again', async (t) => {
  const cluster = await startCluster(t, { shards: 1, replicas: 0 });
  const [node] = cluster.nodes;
  const gateway = await startGateway(t, { redis: { ...cluster.config, min_replicas: 0 } });
  const { api } = gateway;
  await api.put('topics/orders');
  await subscribe(api, 'billing');
  await node.call('UNLINK', ...(await node.call('KEYS', 'penstock:{????????????????}:*')));

  await api.publish('orders', ['hello']);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['hello']);
  const { severity, topic } = await gateway.untilLogged("redis has lost a topic's messages");
  assert.deepEqual([severity, topic], ['ERROR', 'projects/test/topics/orders']);
});
