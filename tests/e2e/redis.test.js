// The embedded Redis and its supervision, and what is asked of an external one.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import {
  appendFileSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  assertBetween,
  assertSameMembers,
  binary,
  assertWillNotStart,
  Child,
  configFile,
  freePort,
  isRunning,
  listen,
  MEGABYTE,
  shop,
  startGateway,
  startRedis,
  startShop,
  temporaryFolder,
  texts,
  throughout,
  trustedAuthority,
  until,
} from './support/index.js';

const readiness = async (api) => (await api.request('GET', '/readyz')).status;
const untilReady = (api) => until(async () => (await readiness(api)) === 200);
const untilUnready = (api) => until(async () => (await readiness(api)) === 503);
const dataDir = (gateway) => join(dirname(gateway.file), 'data');

async function assertCarries(api, data) {
  await api.publish('orders', [data]);
  const received = await api.receive('billing', 1);
  assert(received[0].text === data);
  await api.acknowledge('billing', received);
}

/** Passes bytes on to Redis. `proxy.pace`, if set, is awaited before each chunk. */
async function startProxy(t, redis) {
  const proxy = {};
  async function forward(from, to) {
    try {
      for await (const chunk of from) {
        await proxy.pace?.(chunk, to);
        to.write(chunk);
      }
    } catch {
      // A reset ends it like a close.
    }
    to.destroy();
  }
  const server = createServer((client) => {
    const upstream = connect(redis.socket);
    forward(client, upstream);
    forward(upstream, client);
  });
  proxy.url = `redis://127.0.0.1:${await listen(t, server)}`;
  return proxy;
}

async function startTlsRedis(t, certificate) {
  const port = await freePort();
  const redis = await startRedis(t, {
    'tls-port': port,
    'tls-cert-file': certificate.certFile,
    'tls-key-file': certificate.keyFile,
    'tls-auth-clients': 'no',
  });
  return { redis, port };
}

test('the embedded Redis is private, quiet, and apart from the terminal', async (t) => {
  const gateway = await startGateway(t, shop(), { env: { TOKEN: 's3cret' } });
  const mode = (path) => statSync(path).mode & 0o777;
  assert.equal(mode(dataDir(gateway)), 0o700);
  assert.equal(mode(join(dataDir(gateway), 'redis.sock')), 0o600);
  assert.doesNotMatch(readFileSync(`/proc/${gateway.redisPid}/environ`, 'utf8'), /s3cret/);

  process.kill(-gateway.pid, 'SIGHUP');
  await gateway.untilLogged('configuration reloaded');
  await assertCarries(gateway.api, 'after a hang-up');
  await gateway.stop();
  assert.equal(gateway.logged('redis started').length, 1);
  assert.deepEqual(gateway.logged(/^redis (warns|stopped)$/), []);
});

test('a data_dir may have any name and length', async (t) => {
  for (const name of ['a b%20"c#?', `${'long'.repeat(50)}/nested`]) {
    const { api } = await startGateway(t, { ...shop(), data_dir: name });
    await assertCarries(api, 'hello');
  }
});

test('a Redis that dies is restarted, and loads a file with a torn end', async (t) => {
  const gateway = await startGateway(t, shop());
  const { api, redisPid } = gateway;
  await api.publish('orders', ['kept']);

  process.kill(redisPid, 'SIGSTOP');
  const folder = join(dataDir(gateway), 'appendonlydir');
  const file = readdirSync(folder).find((name) => name.endsWith('.incr.aof'));
  appendFileSync(join(folder, file), '*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9\r\nto');
  writeFileSync(join(dataDir(gateway), 'temp-rewriteaof-1.aof'), 'left by a rewrite');
  process.kill(redisPid, 'SIGKILL');

  assert.match((await gateway.untilLogged('redis stopped')).error, /signal 9/);
  await until(() => gateway.logged('redis warns').some(({ text }) => /Truncating/.test(text)));
  await untilReady(api);
  assert.notEqual(gateway.redisPid, redisPid);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['kept']);
  assert(!readdirSync(dataDir(gateway)).includes('temp-rewriteaof-1.aof'));
});

test('a killed gateway takes even a frozen Redis along, and starts again at once', async (t) => {
  const gateway = await startGateway(t, shop());
  for (const data of ['a', 'b', 'c']) {
    const { child, redisPid } = gateway;
    await gateway.api.publish('orders', [data]);
    process.kill(redisPid, 'SIGSTOP');
    child.process.kill('SIGKILL');
    await gateway.start();
    assert(!isRunning(redisPid));
  }
  assertSameMembers(texts(await gateway.api.receive('billing', 3)), ['a', 'b', 'c']);
});

test('a second gateway on a folder is refused, and the first goes on', async (t) => {
  const gateway = await startGateway(t, shop());
  await assertWillNotStart(t, { data_dir: dataDir(gateway) }, /in use by another gateway/);
  await assertCarries(gateway.api, 'hello');
});

test('a missing redis-server is explained', async (t) => {
  const serve = [binary, 'serve', '--config', configFile(t, {})];
  const child = new Child(['env', `PATH=${temporaryFolder(t)}`, ...serve]);
  assert.equal((await child.ended()).code, 1);
  assert.match(child.output.join('\n'), /redis-server is not in PATH/);
});

const UNSHARE = ['unshare', '--map-root-user', '--mount'];
const canMount = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0;
const withMounts = { skip: !canMount && 'needs a mount namespace' };

/** A wrapper that gives the gateway a 64 MiB disk of its own at `path`, and runs `setUp` there. */
function ownDisk(path, setUp = 'true') {
  const script = `mount -t tmpfs -o size=64m disk "$0" && (cd "$0" && ${setUp}) && exec "$@"`;
  return [...UNSHARE, 'sh', '-c', script, path];
}

test("Redis gets half of the control group's memory", withMounts, async (t) => {
  const limit = 'mkdir memory && echo 600000000 | tee memory.max memory/memory.limit_in_bytes';
  const gateway = await startGateway(t, {}, { wrapper: ownDisk('/sys/fs/cgroup', limit) });
  assert.equal(gateway.logged('redis started')[0].max_memory, 300_000_000);
});

test('a filling disk refuses publishes, drains, and has room again', withMounts, async (t) => {
  const disk = temporaryFolder(t);
  const wrapper = ownDisk(disk);
  const gateway = await startGateway(t, { ...shop(), data_dir: disk }, { wrapper });
  const { api } = gateway;
  const publish = () => api.publish('orders', ['x'.repeat(MEGABYTE / 2)]).catch((error) => error);

  for (let round = 0; round < 2; round++) {
    await until(async () => Array.isArray(await publish()));
    let confirmed = 1;
    let outcome;
    while (Array.isArray((outcome = await publish()))) confirmed++;
    assert.equal(outcome.status, 'RESOURCE_EXHAUSTED');
    assert.match(outcome.message, /disk/);
    assertBetween(confirmed, 10, 64);

    await api.acknowledge('billing', await api.receive('billing', confirmed));
    await api.untilStatus('billing', { backlog: 0 });
  }
  assert.deepEqual(gateway.logged('redis stopped'), []);
});

test('a disk that another program fills loses nothing', withMounts, async (t) => {
  const disk = temporaryFolder(t);
  const gateway = await startGateway(t, { ...shop(), data_dir: disk }, { wrapper: ownDisk(disk) });
  const { api } = gateway;
  await api.publish('orders', ['kept']);

  const filler = `/proc/${gateway.pid}/root${disk}/filler`;
  assert.throws(() => writeFileSync(filler, Buffer.alloc(70 * MEGABYTE)), { code: 'ENOSPC' });
  await until(async () => {
    await api.put(`topics/topic-${process.hrtime.bigint()}`).catch(() => {});
    return gateway.logged('redis stopped').length > 0;
  });
  rmSync(filler);

  await until(() => api.publish('orders', ['after']).catch(() => false));
  assertSameMembers(texts(await api.receive('billing', 2)), ['kept', 'after']);
});

test('an external Redis is used over TLS, as the documented user, in a database', async (t) => {
  const { redis, port } = await startTlsRedis(t, trustedAuthority().issue());
  const rules = '~penstock:* &penstock:* +@all -@dangerous +info +config|get'.split(' ');
  await redis.call('ACL', 'SETUSER', 'penstock', 'on', '>s3cret/@', ...rules);
  const url = `rediss://penstock:s3cret%2F%40@localhost:${port}/3`;
  const settings = { redis: { url, ca_file: trustedAuthority().caFile } };
  const gateway = await startGateway(t, { ...shop(), ...settings });

  await assertCarries(gateway.api, 'x'.repeat(5 * MEGABYTE));

  assert.match(await redis.call('INFO', 'keyspace'), /^# Keyspace\s+db3:\S+\s*$/);
  assert.deepEqual(await redis.call('ACL', 'LOG'), []);
  assert.doesNotMatch(gateway.child.output.join('\n'), /s3cret/);
});

test('gateways in two databases of a server share no channel', async (t) => {
  const redis = await startRedis(t);
  await startGateway(t, { redis: { url: `${redis.url}/1` } });
  const channels = await redis.call('PUBSUB', 'CHANNELS');
  await startGateway(t, { redis: { url: `unix://${redis.socket}?db=2` } });
  assert.equal((await redis.call('PUBSUB', 'CHANNELS')).length, 2 * channels.length);
});

test('a certificate from an unknown authority, or for another host, is refused', async (t) => {
  const { port } = await startTlsRedis(t, trustedAuthority().issue('DNS:localhost'));
  await assertWillNotStart(
    t,
    { redis: { url: `rediss://localhost:${port}` } },
    /certificate was ref/,
  );
  const redis = { url: `rediss://127.0.0.1:${port}`, ca_file: trustedAuthority().caFile };
  await assertWillNotStart(t, { redis }, /IP address mismatch/);
});

for (const [name, settings, reason] of [
  ['evicts', { 'maxmemory-policy': 'allkeys-lru' }, /maxmemory-policy noeviction/],
  ['has no append-only file', { appendonly: 'no' }, /appendonly yes.*accept_durability: none/],
  ['syncs once a second', { appendfsync: 'everysec' }, /accept_durability: everysec/],
  ['is a Cluster node', { 'cluster-enabled': 'yes', 'cluster-port': await freePort() }, /Cluster/],
  ['wants a password', { requirepass: 's3cret' }, /needs a password/],
]) {
  test(`a Redis that ${name} is refused, with what to change`, async (t) => {
    const { url } = await startRedis(t, settings);
    await assertWillNotStart(t, { redis: { url } }, reason);
  });
}

test('a weaker Redis serves once its level is accepted by name', async (t) => {
  const { url } = await startRedis(t, { appendfsync: 'everysec' });
  const { api } = await startGateway(t, {
    ...shop(),
    redis: { url, accept_durability: 'everysec' },
  });
  await assertCarries(api, 'hello');
});

test('while Redis is away publishes fail fast, and then delivery resumes unaided', async (t) => {
  const redis = await startRedis(t);
  const settings = { redis: { url: redis.url } };
  const { api, endpoint } = await startShop(t, () => 503, {}, { settings });
  await api.publish('orders', ['before']);
  await endpoint.received(1);

  await redis.stop();
  await untilUnready(api);
  const asked = performance.now();
  await assert.rejects(api.publish('orders', ['refused']), { status: 'UNAVAILABLE' });
  assertBetween(performance.now() - asked, 0, 2000);
  assert.equal((await api.request('GET', '/healthz')).status, 200);

  endpoint.script = () => 204;
  await redis.start();
  await untilReady(api);
  await api.publish('orders', ['after']);
  await api.untilStatus('billing', { backlog: 0 }, { timeout: 30_000 });
  assertSameMembers([...new Set(texts(endpoint.deliveries))], ['before', 'after']);
});

test('a Redis that comes back weaker is not used until it is put right', async (t) => {
  const redis = await startRedis(t);
  const gateway = await startGateway(t, { ...shop(), redis: { url: redis.url } });
  await redis.stop();
  await untilUnready(gateway.api);
  redis.settings.appendfsync = 'no';
  await redis.start();

  await until(() => gateway.child.output.some((line) => line.includes('appendfsync always')));
  await assert.rejects(gateway.api.publish('orders', ['refused']), { status: 'UNAVAILABLE' });
  await redis.call('CONFIG', 'SET', 'appendfsync', 'always');
  await untilReady(gateway.api);
});

test('connections that silently stall are replaced, and /readyz shows it', async (t) => {
  const proxy = await startProxy(t, await startRedis(t));
  const { api } = await startGateway(t, { ...shop(), redis: { url: proxy.url } });

  proxy.pace = () => new Promise(() => {});
  const stalled = performance.now();
  await assert.rejects(api.publish('orders', ['lost']), { status: 'UNAVAILABLE' });
  await untilUnready(api);
  assertBetween(performance.now() - stalled, 3000, 10_000);

  proxy.pace = undefined;
  await untilReady(api);
  await assertCarries(api, 'hello');
});

test('a stall of the idle channel alone is noticed', async (t) => {
  const proxy = await startProxy(t, await startRedis(t));
  const subscribers = [];
  proxy.pace = (chunk, to) => {
    if (subscribers.slice(0, 1).includes(to)) return new Promise(() => {});
    if (chunk.includes('SUBSCRIBE')) subscribers.push(to);
  };
  const { api } = await startGateway(t, { ...shop(), redis: { url: proxy.url } });
  const atStart = subscribers.length;

  await until(() => subscribers.length > atStart);
  await untilReady(api);
});

test('a slow upload that keeps moving is not taken for a stall', async (t) => {
  const proxy = await startProxy(t, await startRedis(t));
  const { api } = await startGateway(t, { ...shop(), redis: { url: proxy.url } });

  proxy.pace = (chunk) => sleep(chunk.length / 1000); // a megabyte a second
  await Promise.all([
    api.publish('orders', ['x'.repeat(8 * MEGABYTE)]),
    throughout(8000, async () => assert.equal(await readiness(api), 200)),
  ]);
});
