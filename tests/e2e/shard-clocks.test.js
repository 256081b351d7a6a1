// The shards of a Cluster disagree about the time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clockAt } from '../fixtures/format-1.js';
import { shop, startGateway, texts } from './support/index.js';
import { subscribe } from './support/queues.js';
import { startCluster } from './support/replication.js';

test('an ordered topic and the catalog move to a clock that is an hour behind', async (t) => {
  const hours = [1, 0];
  const prepare = (node) => (node.env = clockAt(Date.now() + hours.shift() * 3_600_000));
  const cluster = await startCluster(t, { shards: 2, replicas: 0, downAfter: 15_000, prepare });
  const redis = { ...cluster.config, min_replicas: 0 };
  const { api } = await startGateway(t, { ...shop({ enable_message_ordering: true }), redis });
  const slots = [await cluster.slotOfTopic('orders'), await cluster.slotOf('{catalog}')];

  for (const [round, node] of cluster.nodes.entries()) {
    for (const slot of slots) await cluster.moveSlot(slot, node);
    await subscribe(api, `new-${round}`);
    await api.publish('orders', [{ data: `${round}`, orderingKey: 'key' }]);
    for (const subscription of ['billing', `new-${round}`]) {
      const received = await api.receive(subscription, 1);
      assert.deepEqual(texts(received), [`${round}`]);
      await api.acknowledge(subscription, received);
    }
  }
});
