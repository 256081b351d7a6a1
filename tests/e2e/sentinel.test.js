// Failovers of a primary that Sentinels watch, under load.
import { test } from 'node:test';
import { startSentinelGroup } from './support/replication.js';
import { startTraffic } from './support/traffic.js';

test('a primary that is replaced while it runs confirms nothing that is then lost', async (t) => {
  const group = await startSentinelGroup(t, { sentinels: 1, downAfter: 10_000 });
  const traffic = await startTraffic(t, group.config, { topics: ['orders', 'invoices'] });

  await traffic.holdBack('orders', () => group.failOver());
  const primary = await group.primary();
  await primary.call('SCRIPT', 'FLUSH');
  await traffic.flows();

  await traffic.assertNothingLost();
});

test('a primary and a Sentinel are killed, and nothing is lost', async (t) => {
  const group = await startSentinelGroup(t);
  const traffic = await startTraffic(t, group.config, { gateways: 2 });

  await traffic.holdBack('orders', async () => {
    await group.sentinels[0].kill();
    await group.nodes[0].kill();
    await group.primary();
  });

  await traffic.assertNothingLost();
});
