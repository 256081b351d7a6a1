// Failovers of a primary that Sentinels watch, under load.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shop, startGateway, throughout, until } from './support/index.js';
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

test('a Sentinel that missed a failover is followed only once the primary is gone', async (t) => {
  const atEpoch = (epoch) => {
    const sentinelLines = [`sentinel config-epoch penstock ${epoch}`];
    return startSentinelGroup(t, { replicas: 0, sentinels: 1, sentinelLines });
  };
  const [stale, current] = await Promise.all([atEpoch(1), atEpoch(2)]);
  const sentinels = [...stale.config.sentinels, ...current.config.sentinels];
  const redis = { ...current.config, sentinels, min_replicas: 0 };
  stale.sentinels[0].freeze();
  const gateway = await startGateway(t, { ...shop(), redis, workers: 1 });
  stale.sentinels[0].thaw();
  const isOnStale = async () => (await stale.keys('*')).length > 0;

  await current.sentinels[0].kill();
  await gateway.untilLogged('a sentinel is of no use');
  await throughout(1200, async () => assert(!(await isOnStale())));

  await current.nodes[0].kill();
  await until(isOnStale);
});

test('after an outage, a replica that the gateway last saw missing is waited for', async (t) => {
  const group = await startSentinelGroup(t, { sentinels: 1, downAfter: 60_000 });
  const { api } = await startGateway(t, { ...shop(), redis: group.config, workers: 1 });
  async function timeOfPublish() {
    const start = performance.now();
    await api.publish('orders', ['hello']);
    return performance.now() - start;
  }
  await group.nodes[2].kill();
  await timeOfPublish();

  // For all that the gateway knows, it has rejoined by now and is being promoted.
  await group.nodes[0].kill();
  await group.nodes[0].start();
  assert((await until(() => timeOfPublish().catch(() => false))) > 2500);
});
