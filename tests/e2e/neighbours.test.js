// One topic, endpoint or caller cannot take what the others need.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  hang,
  MEGABYTE,
  numbered,
  optimisedBinary,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
} from './support/index.js';

const subscriptionsOf = (topic, count, fields) =>
  numbered(count).map((number) => ({ name: `${topic}-${number}`, topic, ...fields }));

test('a publish to a wide topic is stored in several short scripts', async (t) => {
  const redis = await startRedis(t);
  const config = { topics: [{ name: 'wide' }], subscriptions: subscriptionsOf('wide', 500) };
  const { api } = await startGateway(t, { ...config, redis: { url: redis.url } });
  const messages = numbered(1000);

  await redis.call('CONFIG', 'SET', 'slowlog-log-slower-than', 0, 'slowlog-max-len', 100_000);
  const ids = await api.publish('wide', messages);
  const scripts = (await redis.call('SLOWLOG', 'GET', -1)).filter(
    ([, , , words]) => words[0] === 'EVALSHA' && words.some((word) => /:staged:/.test(word)),
  );
  assert.equal(scripts.length, 8, '32 batches for 500 subscriptions, at 2,000 records a script');

  const received = await api.receive('wide-499', 1000);
  assert.deepEqual(
    received.map((each) => [each.text, each.message.messageId]),
    messages.map((data, index) => [data, ids[index]]),
  );
});

test('idempotency keys count towards a topic’s share of Redis', async (t) => {
  const config = { ...shop(), redis: { max_memory: '6MiB' } };
  config.topics.push({ name: 'noisy' });
  const { api } = await startGateway(t, config);
  const flood = async () => {
    for (const call of numbered(100)) {
      const attributes = (index) => ({ 'penstock-idempotency-key': `${call}.${index}` });
      const messages = numbered(1000).map((index) => ({ attributes: attributes(index) }));
      await api.publish('noisy', messages);
    }
  };
  await assert.rejects(flood, { status: 'RESOURCE_EXHAUSTED', message: /share of Redis/ });
  await api.publish('orders', numbered(100, 1000));
});

test('a publish that could never fit its topic’s limit is not retriable', async (t) => {
  const topics = [{ name: 'orders', delivery: { max_backlog_bytes: 1000 } }];
  const { api } = await startGateway(t, { topics });
  await assert.rejects(api.publish('orders', numbered(1, 2000)), { status: 'INVALID_ARGUMENT' });
});

test('a newcomer’s large message goes out beside endpoints that hang on theirs', async (t) => {
  const stuck = await startEndpoint(t, hang, { plaintext: true, record: false });
  const healthy = await startEndpoint(t);
  const config = shop(pushTo(healthy), ...subscriptionsOf('stuck', 200, pushTo(stuck)));
  config.topics.push({ name: 'stuck' });
  const { api } = await startGateway(t, { ...config, workers: 1 }, { binary: optimisedBinary });

  await api.publish('stuck', numbered(1, MEGABYTE));
  await stuck.received(200); // more than the budget could hold at once
  await api.publish('orders', numbered(1, MEGABYTE));
  await healthy.received(1);
});

test('many tiny headers count against the limit on a head', async (t) => {
  const { port } = await startGateway(t);
  const socket = net.connect(port, '127.0.0.1');
  socket.write(`GET /healthz HTTP/1.1\r\n${'a:\r\n'.repeat(1000)}\r\n`);
  assert.match(await text(socket), /^HTTP\/1.1 400 .*exceed the limit/s);
});

test('bodies count against the limit on buffered bytes once inflated', async (t) => {
  const { api } = await startGateway(t, { ...shop(), workers: 1 }, { binary: optimisedBinary });
  const data = Buffer.alloc(9 * MEGABYTE).toString('base64');
  const body = gzipSync(JSON.stringify({ messages: [{ data }] }));
  const session = http2.connect(api.origin);
  t.after(() => session.destroy());
  const path = '/v1/projects/test/topics/orders:publish';
  const streams = numbered(16).map(() =>
    session.request({ ':method': 'POST', ':path': path, 'content-encoding': 'gzip' }),
  );

  await Promise.all(streams.map((stream) => new Promise((done) => stream.write(body, done))));
  const responses = streams.map((stream) => once(stream.end().resume(), 'response'));
  const statuses = (await Promise.all(responses)).map(([headers]) => headers[':status']);
  assert.deepEqual(new Set(statuses), new Set([200, 503]));
});

test('a Redis that has been wiped is an error in the log, and is filled again', async (t) => {
  const redis = await startRedis(t);
  const gateway = await startGateway(t, { ...shop(), redis: { url: redis.url } });
  await redis.call('FLUSHALL');

  // A client gives up on NOT_FOUND, and tries again on UNAVAILABLE.
  const publish = () =>
    gateway.api.publish('orders', ['hello']).catch((error) => {
      assert.equal(error.status, 'UNAVAILABLE');
      return publish();
    });
  await Promise.all(numbered(4).map(publish));
  await assert.rejects(gateway.api.get('topics/undeclared'), { status: 'NOT_FOUND' });
  const { severity } = await gateway.untilLogged('redis has lost all resources and messages');
  assert.equal(severity, 'ERROR');
});

test('a paused subscription does not expire', async (t) => {
  const expiring = { expiration_policy: { ttl: '1s' } };
  const gateway = await startGateway(t, shop(expiring));
  await gateway.api.post('subscriptions/billing:pause');
  const witness = { topic: 'projects/test/topics/orders', expirationPolicy: { ttl: '2s' } };
  await gateway.api.put('subscriptions/witness', witness);

  assert.match((await gateway.untilLogged('resource expired')).name, /witness$/);
  await gateway.api.get('subscriptions/billing');
});
