// The ways to back up and restore that docs/storage.md gives.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import {
  numbered,
  shop,
  startGateway,
  startRedis,
  temporaryFolder,
  until,
} from './support/index.js';
import { drain, subscribe } from './support/queues.js';
import { startCluster, startSentinelGroup } from './support/replication.js';

const run = (program, ...args) => promisify(execFile)(program, args.map(String));

/** Leaves "5" to "99" owed by a subscription that only Redis knows of. */
async function fill(api) {
  await subscribe(api, 'audit');
  await api.publish('orders', numbered(100));
  await api.acknowledge('audit', await api.pull('audit', 5));
}

async function assertRestored(api) {
  await api.publish('orders', ['new']);
  assert.deepEqual(await drain(api, 'audit'), [...numbered(100).slice(5), 'new']);
}

/** What a restore must undo. */
async function goOn(api) {
  await api.publish('orders', ['after the backup']);
  await api.delete('subscriptions/audit');
}

async function startFrom(node, dump) {
  rmSync(`${node.settings.dir}/appendonlydir`, { recursive: true });
  copyFileSync(dump, `${node.settings.dir}/appendonly.aof`);
  await node.start();
}

test('embedded: a copy of the folder of a stopped gateway', async (t) => {
  const folder = temporaryFolder(t);
  const gateway = await startGateway(t, { ...shop(), data_dir: `${folder}/data` });
  await fill(gateway.api);
  await gateway.stop();
  await run('cp', '-a', `${folder}/data/.`, `${folder}/copy`);

  await assertRestored((await startGateway(t, { ...shop(), data_dir: `${folder}/copy` })).api);
});

test('embedded: a dump taken under load has all that was confirmed before it', async (t) => {
  const folder = temporaryFolder(t);
  const { api } = await startGateway(t, { ...shop(), data_dir: `${folder}/data` });
  await api.publish('orders', numbered(100));
  const redisCli = (...args) => run('redis-cli', '-s', `${folder}/data/redis.sock`, ...args);
  await redisCli('CONFIG', 'SET', 'repl-diskless-sync-delay', 0); // or it waits 5 s first
  let isDumped = false;
  const dumping = redisCli('--rdb', `${folder}/backup.rdb`).finally(() => (isDumped = true));
  for (let next = 100; !isDumped; next++) await api.publish('orders', [String(next)]);
  await dumping;

  mkdirSync(`${folder}/restored`);
  copyFileSync(`${folder}/backup.rdb`, `${folder}/restored/appendonly.aof`);
  const restored = await startGateway(t, { ...shop(), data_dir: `${folder}/restored` });
  await restored.kill();
  const drained = await drain((await restored.start()).api);
  assert.deepEqual(drained, numbered(Math.max(drained.length, 100)));
});

test('external: a dump taken online', async (t) => {
  const redis = await startRedis(t, { 'repl-diskless-sync-delay': 0 });
  const gateway = await startGateway(t, { ...shop(), redis: { url: redis.url } });
  const dump = `${temporaryFolder(t)}/backup.rdb`;
  await fill(gateway.api);
  await run('redis-cli', '-u', redis.url, '--rdb', dump);
  await goOn(gateway.api);

  await gateway.stop();
  await redis.stop();
  await startFrom(redis, dump);
  await assertRestored((await gateway.start()).api);
});

test('Sentinel: a dump of the primary, taken online', async (t) => {
  const group = await startSentinelGroup(t, { replicas: 1, sentinels: 1, downAfter: 10_000 });
  const [primary, replica] = group.nodes;
  const gateway = await startGateway(t, { ...shop(), redis: group.config });
  const dump = `${temporaryFolder(t)}/backup.rdb`;
  await fill(gateway.api);
  await run('redis-cli', '-u', primary.url, '--rdb', dump);
  await goOn(gateway.api);

  await gateway.stop();
  for (const node of [...group.sentinels, replica, primary]) await node.stop();
  await startFrom(primary, dump);
  for (const node of [replica, ...group.sentinels]) await node.start();
  await group.settled();
  await assertRestored((await gateway.start()).api);

  // The replica has gone back too.
  await group.failOver();
  await until(async () => (await gateway.api.status('billing').catch(() => ({}))).backlog === 101);
});

test('Cluster: a dump of each primary, taken while the gateways are stopped', async (t) => {
  const cluster = await startCluster(t, { shards: 2, downAfter: 15_000 });
  const [primaries, replicas] = [cluster.nodes.slice(0, 2), cluster.nodes.slice(2)];
  const gateway = await startGateway(t, { ...shop(), redis: cluster.config });
  const folder = temporaryFolder(t);
  const dumpOf = ({ port }) => `${folder}/${port}.rdb`;
  await fill(gateway.api);
  await gateway.stop();
  for (const node of primaries) await run('redis-cli', '-u', node.url, '--rdb', dumpOf(node));
  await goOn((await gateway.start()).api);

  await gateway.stop();
  for (const node of [...replicas, ...primaries]) await node.stop();
  for (const node of primaries) await startFrom(node, dumpOf(node));
  for (const node of replicas) await node.start();
  await cluster.settled();
  await assertRestored((await gateway.start()).api);

  // The replicas have gone back too.
  for (const node of primaries) await cluster.failOver(node);
  await until(async () => (await gateway.api.status('billing').catch(() => ({}))).backlog === 101);
});
