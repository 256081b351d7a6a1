// A Cluster's primaries die and stall under load.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { numbered, until } from './support/index.js';
import { startCluster } from './support/replication.js';
import { startTraffic } from './support/traffic.js';

const readiness = async ({ api }) => (await api.request('GET', '/readyz')).status;

/** "orders" is on the first shard with the catalog, and "invoices" on the second. */
async function startTwoTopics(t, options, settings) {
  const cluster = await startCluster(t, options);
  const topics = ['orders', 'invoices'];
  const traffic = await startTraffic(t, { ...cluster.config, ...settings }, { topics });
  await cluster.moveSlot(await cluster.slotOf('{catalog}'), cluster.nodes[0]);
  for (const [i, topic] of topics.entries()) {
    await cluster.moveSlot(await cluster.slotOfTopic(topic), cluster.nodes[i]);
  }
  await cluster.settled();
  // A worker learns of a move when it is redirected. Calls made at once reach all of them.
  const { api } = traffic.gateways[0];
  for (const name of topics) await Promise.all(numbered(8).map(() => api.status(name)));
  await traffic.flows();
  return { cluster, traffic };
}

test("the catalog's primary is killed, another hands over, and nothing is lost", async (t) => {
  const { cluster, traffic } = await startTwoTopics(t, {});
  const [, invoices] = traffic.streams;

  await traffic.holdBack('orders', async () => {
    await cluster.nodes[0].kill();
    await traffic.flows([invoices]);
    await cluster.primaryOf(await cluster.slotOf('{catalog}'));
    assert.deepEqual(invoices.errors, []);
    await cluster.nodes[0].start();
  });
  await traffic.holdBack('invoices', () => cluster.failOver(cluster.nodes[1]));
  await traffic.assertNothingLost();
});

test('a frozen shard holds up only its own topics; /readyz shows when all are', async (t) => {
  const options = { shards: 2, replicas: 0, downAfter: 60_000 };
  const { cluster, traffic } = await startTwoTopics(t, options, { min_replicas: 0 });
  const [orders, invoices] = traffic.streams;
  const [gateway] = traffic.gateways;

  cluster.nodes[1].freeze();
  await traffic.flows([orders]);
  const last = orders.confirmed.at(-1);
  await until(() => traffic.deliveredOf(orders).includes(last));
  assert.deepEqual(invoices.errors, [], 'that took as long as noticing the stall');

  await gateway.untilLogged('a redis shard is unavailable');
  await traffic.flows([orders]);
  assert.equal(await readiness(gateway), 200);
  assert.deepEqual(orders.errors, []);

  await cluster.nodes[0].kill();
  await until(async () => (await readiness(gateway)) === 503);
  await cluster.nodes[0].start();
  cluster.nodes[1].thaw();
  await traffic.flows();
  await traffic.assertNothingLost();
});
