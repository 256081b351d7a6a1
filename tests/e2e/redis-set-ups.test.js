// The ways to reach Sentinels and Clusters, and the set-ups that are refused.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  freePort,
  shop,
  startGateway,
  startRedis,
  texts,
  trustedAuthority,
} from './support/index.js';
import {
  assertRefused,
  startCluster,
  startSentinelGroup,
  tlsSettings,
} from './support/replication.js';

const RULES = '~penstock:* &penstock:* +@all -@dangerous +info +config|get'.split(' ');

async function assertCarries({ api, child }) {
  await api.publish('orders', ['hello']);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['hello']);
  assert.doesNotMatch(child.output.join('\n'), /s3cret/);
}

test('Sentinels with TLS, a password and host names are followed, past a dead one', async (t) => {
  const group = await startSentinelGroup(t, {
    replicas: 1,
    sentinels: 1,
    host: 'localhost',
    settings: tlsSettings(),
    sentinelSettings: { ...tlsSettings(), requirepass: 's3cret-sentinel' },
    sentinelLines: ['sentinel announce-hostnames yes'],
  });
  const [primary] = group.nodes;
  const [sentinel] = group.sentinels;
  await primary.call('ACL', 'SETUSER', 'penstock', 'on', '>s3cret', ...RULES);
  const rules = ['+ping', '+sentinel|master', '+sentinel|get-master-addr-by-name'];
  await sentinel.call('ACL', 'SETUSER', 'asker', 'on', '>s3cret-asker', ...rules);
  const redis = {
    url: 'rediss://penstock:s3cret@/2',
    ca_file: trustedAuthority().caFile,
    sentinels: [`localhost:${await freePort()}`, `localhost:${sentinel.port}`],
    master: 'penstock',
    sentinel_password: 's3cret-sentinel',
  };
  const asUser = { ...redis, sentinel_user: 'asker', sentinel_password: 's3cret-asker' };

  const gateway = await startGateway(t, { ...shop(), redis: asUser });
  await assertCarries(gateway);
  assert.match(await primary.call('INFO', 'keyspace'), /db2:/);

  await assertRefused(t, { ...redis, sentinel_password: undefined }, /redis.sentinel_password/);
  await assertRefused(t, { ...redis, sentinel_password: 's3cret' }, /redis.sentinel_password/);
  await assertRefused(t, { ...redis, master: 'other' }, /no primary by the name/);
  await assertRefused(t, { ...redis, min_replicas: 2 }, /fewer replicas than redis.min_replicas/);

  await sentinel.kill();
  await assertCarries(gateway);
});

test('a Cluster with TLS and host names is found through its second seed', async (t) => {
  const cluster = await startCluster(t, {
    shards: 2,
    replicas: 0,
    settings: {
      ...tlsSettings(),
      'tls-cluster': 'yes',
      'cluster-announce-hostname': 'localhost',
      'cluster-preferred-endpoint-type': 'hostname',
    },
  });
  for (const node of cluster.nodes) {
    await node.call('ACL', 'SETUSER', 'penstock', 'on', '>s3cret', ...RULES);
  }
  const redis = {
    url: `rediss://penstock:s3cret@localhost:${await freePort()}`,
    ca_file: trustedAuthority().caFile,
    seeds: [`localhost:${cluster.nodes[1].port}`],
    min_replicas: 0,
  };

  await assertCarries(await startGateway(t, { ...shop(), redis }));
  for (const node of cluster.nodes) assert.deepEqual(await node.call('ACL', 'LOG'), []);

  await assertRefused(t, { ...redis, min_replicas: undefined }, /too few nodes/);
  await assertRefused(t, { ...redis, url: `${redis.url}/1` }, /only database 0/);
  await cluster.nodes[0].call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
  await assertRefused(t, redis, new RegExp(`${cluster.nodes[0].port}: .*noeviction`));
});

test('a Cluster of one node, which does not know its own address, is detected', async (t) => {
  const cluster = await startCluster(t, { shards: 1, replicas: 0 });
  const redis = { ...cluster.config, min_replicas: 0 };
  await assertCarries(await startGateway(t, { ...shop(), redis }));
});

test('a plain server is taken neither for a Sentinel nor for a seed', async (t) => {
  const { url, port } = await startRedis(t);
  const peers = [`127.0.0.1:${port}`];
  await assertRefused(t, { sentinels: peers, master: 'penstock' }, /is no Sentinel/);
  await assertRefused(t, { url, seeds: peers }, /is no Cluster node/);
});
