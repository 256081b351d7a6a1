// An operator's limits: max_in_flight, max_per_second and pause.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  ackAfter,
  assertBetween,
  assertSameMembers,
  backoff,
  deadLetterAfter,
  firstAttemptGets,
  gaps,
  numbered,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  startShop,
  texts,
  throughout,
  topicName,
} from './support/index.js';

/** How far apart two requests may drift between the gateway and this process, in milliseconds. */
const DRIFT = 100;

/** Two gateways of four workers each, on one Redis. */
async function startFleet(t, endpoint, billing) {
  const redis = { url: (await startRedis(t)).url };
  const config = { ...shop({ ...pushTo(endpoint), ...billing }), redis, workers: 4 };
  return [(await startGateway(t, config)).api, (await startGateway(t, config)).api];
}

test('max_in_flight holds across a fleet, and waiting uses no attempt', async (t) => {
  const endpoint = await startEndpoint(t, ackAfter(20));
  const apis = await startFleet(t, endpoint, {
    ack_deadline_seconds: 1,
    ...deadLetterAfter(1),
    delivery: { max_in_flight: 5 },
  });

  await Promise.all(apis.map((api) => api.publish('orders', numbered(250))));

  await apis[1].untilStatus('billing', { limitedBy: 'MAX_IN_FLIGHT' });
  await apis[0].untilStatus('billing', { acked: 500, deadLettered: 0 });
  assert.equal(endpoint.peakInFlight, 5);
  assert.equal(endpoint.requests, 500);
});

test('max_per_second holds across a fleet, retries included', async (t) => {
  const failOnce = firstAttemptGets(500);
  const endpoint = await startEndpoint(t, (sent) => (sent.text % 2 ? 204 : failOnce(sent)));
  const apis = await startFleet(t, endpoint, {
    ...backoff('10ms'),
    ...deadLetterAfter(2),
    delivery: { max_per_second: 50 },
  });

  await Promise.all(apis.map((api) => api.publish('orders', numbered(50))));

  await apis[1].untilStatus('billing', { limitedBy: 'MAX_PER_SECOND' });
  await apis[0].untilStatus('billing', { acked: 100, deadLettered: 0 });
  const times = endpoint.deliveries.map(({ time }) => time);
  assert.equal(times.length, 150);
  times.slice(50).forEach((time, index) => assertBetween(time - times[index], 1000 - DRIFT, 2000));
});

test('max_per_second may be a fraction', async (t) => {
  const { api, endpoint } = await startShop(t, undefined, { delivery: { max_per_second: 0.8 } });
  await api.publish('orders', numbered(3));
  for (const gap of gaps(await endpoint.received(3))) assertBetween(gap, 1250 - DRIFT, 1900);
});

test('a pause holds back 1,000 waiting retries, and resume delivers them all', async (t) => {
  const endpoint = await startEndpoint(t);
  const { api } = await startGateway(t, shop());
  // Nacks make the retries: that many failed POSTs would look like an outage.
  const fields = { topic: topicName('orders'), ...backoff('1.5s') };
  await api.put('subscriptions/shipping', fields);
  await api.publish('orders', numbered(1000));
  await api.modifyAckDeadline('shipping', await api.receive('shipping', 1000), 0);
  await api.post('subscriptions/shipping:modifyPushConfig', pushTo(endpoint));

  await api.post('subscriptions/shipping:pause');

  await api.untilStatus('shipping', { paused: true, limitedBy: 'PAUSED', backlog: 1000 });
  await throughout(2000, () => assert.equal(endpoint.requests, 0));
  await api.post('subscriptions/shipping:resume');
  assertSameMembers(texts(await endpoint.received(1000)), numbered(1000));
});

test('a pause stops a busy subscription within a second', async (t) => {
  const { api, endpoint } = await startShop(t, ackAfter(20), { delivery: { max_in_flight: 2 } });
  await api.publish('orders', numbered(1000));
  await endpoint.received(10);

  await api.post('subscriptions/billing:pause');

  const deadline = performance.now() + 1000;
  await throughout(1500, () => assert(endpoint.deliveries.at(-1).time < deadline));
});

test('a pause survives a reload and a restart', async (t) => {
  const { api, endpoint, gateway } = await startShop(t);
  await api.post('subscriptions/billing:pause');

  await gateway.reload(shop({ ...pushTo(endpoint), ack_deadline_seconds: 30 }));
  await gateway.stop();
  await gateway.start();

  await gateway.api.publish('orders', ['held']);
  await throughout(500, () => assert.equal(endpoint.requests, 0));
  await gateway.api.post('subscriptions/billing:resume');
  await endpoint.received(1);
});
