// What an endpoint is sent, and over what.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  ackAfter,
  assertBetween,
  assertSameMembers,
  Authority,
  backoff,
  configFile,
  firstAttemptGets,
  gaps,
  hang,
  numbered,
  optimisedBinary,
  pushTo,
  runPenstock,
  shop,
  startEndpoint,
  startGateway,
  startShop,
  subscriptionName,
  temporaryFolder,
  texts,
  topicName,
  trustedAuthority,
  until,
} from './support/index.js';

test("a push has Pub/Sub's envelope", async (t) => {
  const endpoint = await startEndpoint(t);
  const { api } = await startGateway(t, shop(pushTo({ url: `${endpoint.url}/hook?token=a%20b` })));
  const [id] = await api.publish('orders', [{ data: 'hi', attributes: { type: 'paid' } }]);

  const [{ method, path, headers, envelope }] = await endpoint.received(1);

  assert.equal(`${method} ${path}`, 'POST /hook?token=a%20b');
  assert.equal(headers['content-type'], 'application/json');
  const time = envelope.message.publishTime;
  assertBetween(Date.now() - Date.parse(time), 0, 10_000);
  assert.deepEqual(envelope, {
    message: {
      attributes: { type: 'paid' },
      data: 'aGk=',
      messageId: id,
      message_id: id,
      publishTime: time,
      publish_time: time,
    },
    subscription: subscriptionName('billing'),
  });
});

test('every 2xx is an ack', async (t) => {
  const { api, endpoint } = await startShop(t, ({ text }) => Number(text));
  const codes = ['200', '201', '202', '203', '204', '206', '299'];
  await api.publish('orders', codes);
  await api.untilStatus('billing', { acked: codes.length, backlog: 0 });
  assertSameMembers(texts(endpoint.deliveries), codes);
});

test('a redirect is a failure, and is not followed', async (t) => {
  const redirect = { status: 302, headers: { location: '/login' } };
  const { api, endpoint } = await startShop(t, firstAttemptGets(redirect), backoff('50ms'));
  await api.publish('orders', ['order']);

  await api.untilStatus('billing', { acked: 1 });
  const recentFailures = await until(async () => (await api.status('billing')).recentFailures);

  assert.equal(recentFailures[0].status, 302);
  assert.deepEqual(
    endpoint.deliveries.map(({ path }) => path),
    ['/', '/'],
  );
});

test('the ack deadline is the timeout', async (t) => {
  const billing = { ack_deadline_seconds: 1, ...backoff('10ms') };
  const { api, endpoint } = await startShop(t, hang, billing);
  const [id] = await api.publish('orders', ['slow']);
  await endpoint.received(1);
  endpoint.script = () => 204;

  const deliveries = await endpoint.received(2);

  assert.equal(deliveries[1].id, id);
  assertBetween(gaps(deliveries)[0], 800, 2000);
});

test('nothing is sent to a server whose certificate does not verify', async (t) => {
  const certificates = {
    'unknown-authority': new Authority(temporaryFolder(t)).issue(),
    'wrong-name': trustedAuthority().issue('DNS:elsewhere.invalid'),
  };
  const { api } = await startGateway(t, shop());
  for (const [name, certificate] of Object.entries(certificates)) {
    const endpoint = await startEndpoint(t, undefined, { certificate });
    await api.put(`subscriptions/${name}`, { topic: topicName('orders'), ...pushTo(endpoint) });
    await api.publish('orders', ['secret']);

    const [failure] = await until(async () => (await api.status(name)).recentFailures);

    assert.match(failure.error, /certificate/);
    assert.equal(endpoint.requests, 0);
  }
});

test('plain HTTP goes to loopback', async (t) => {
  const endpoint = await startEndpoint(t, undefined, { plaintext: true });
  const { api } = await startGateway(t, shop(pushTo(endpoint)));
  await api.publish('orders', ['plain']);
  assert.deepEqual(texts(await endpoint.received(1)), ['plain']);
});

test('plain HTTP to anywhere else needs allow_plaintext', async (t) => {
  const remote = pushTo({ url: 'http://billing.invalid/hook' });
  const check = (fields) => runPenstock(['check', '--config', configFile(t, shop(fields))]);

  assert.match((await check(remote)).output, /allow_plaintext/);
  assert.equal((await check({ ...remote, delivery: { allow_plaintext: true } })).code, 0);

  const { api } = await startGateway(t, shop());
  await assert.rejects(api.put('subscriptions/remote', { topic: topicName('orders'), ...remote }), {
    status: 'INVALID_ARGUMENT',
    message: /allow_plaintext/,
  });
});

test('the window starts small and grows with success', async (t) => {
  const { api, endpoint } = await startShop(t, ackAfter(50));
  await api.publish('orders', numbered(1000));

  const deliveries = await endpoint.received(1000);

  assert(deliveries[9].time - deliveries[0].time >= 45, 'ten were sent before any reply');
  assert(endpoint.peakInFlight >= 32, `only ${endpoint.peakInFlight} in flight`);
});

test('50,000 deliveries, 64 at a time, come once each over at most 128 connections', async (t) => {
  const billing = { delivery: { max_in_flight: 64 } };
  const { api, endpoint } = await startShop(t, undefined, billing, { binary: optimisedBinary });
  const ids = await api.publish('orders', numbered(50_000));

  await api.untilStatus('billing', { acked: 50_000 }, { timeout: 90_000 });

  assertSameMembers(
    endpoint.deliveries.map(({ id }) => id),
    ids,
  );
  assertBetween(endpoint.connections, 1, 128);
});
