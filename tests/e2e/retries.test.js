// When a failed message is tried again.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  assertBetween,
  Authority,
  backoff,
  deadLetterAfter,
  firstAttemptGets,
  freePort,
  gaps,
  hangUp,
  numbered,
  onlyIsolated,
  optimisedBinary,
  percentile,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startShop,
  temporaryFolder,
  throughout,
  until,
} from './support/index.js';

/** What a busy machine may add to a wait, in milliseconds. Nothing may ever come early. */
const LATENESS = 300;

const attempts = (deliveries) => deliveries.map(({ attempt }) => attempt);

test('on an idle subscription, the wait doubles from the minimum to the maximum', async (t) => {
  const billing = { ...backoff('100ms', '800ms'), ...deadLetterAfter(7) };
  const { api, endpoint } = await startShop(t, () => 500, billing);
  await api.publish('orders', ['poison']);

  const waits = gaps(await endpoint.received(7));

  const earliest = [100, 160, 320, 640, 640, 640];
  const latest = [150, 300, 600, 800, 800, 800];
  waits.forEach((wait, index) => assertBetween(wait, earliest[index], latest[index] + LATENESS));
});

test('without a policy, the first wait is about a second', async (t) => {
  const { api, endpoint } = await startShop(t, firstAttemptGets(500));
  await api.publish('orders', ['unlucky']);
  assertBetween(gaps(await endpoint.received(2))[0], 1000, 1500 + LATENESS);
});

test('at attempt 100 the wait is still the maximum', async (t) => {
  const billing = { ...backoff('1ms', '25ms'), ...deadLetterAfter(100) };
  const { api, endpoint } = await startShop(t, undefined, billing);
  // A success beside each failure shows the gateway that the endpoint is not down.
  endpoint.script = ({ text }) =>
    text === 'good' ? 204 : api.publish('orders', ['good']).then(() => 500);
  await api.publish('orders', ['poison']);

  await api.receive('dead-letters', 1, { timeout: 30_000 });

  const deliveries = endpoint.deliveriesOf('poison');
  assert.equal(deliveries.length, 100);
  for (const wait of gaps(deliveries).slice(-40)) assertBetween(wait, 20, 25 + LATENESS);
});

test('the endpoint sees attempts 1 to N and no more, across a clean restart', async (t) => {
  const billing = { ...backoff('200ms'), ...deadLetterAfter(5) };
  const { api, endpoint, gateway } = await startShop(t, () => sleep(100, 500), billing);
  await api.publish('orders', ['poison']);
  await endpoint.received(2);

  await gateway.stop();
  await gateway.start();

  await gateway.api.receive('dead-letters', 1);
  await throughout(500, () => assert.deepEqual(attempts(endpoint.deliveries), [1, 2, 3, 4, 5]));
});

test('a retry that was waiting fires after a kill', async (t) => {
  const billing = { ...backoff('2s'), ...deadLetterAfter(5) };
  const { api, endpoint, gateway } = await startShop(t, firstAttemptGets(500), billing);
  await api.publish('orders', ['unlucky']);
  await api.untilStatus('billing', { limitedBy: 'BACKOFF' });

  await gateway.kill();
  await gateway.start();

  const deliveries = await endpoint.received(2);
  assert.deepEqual(attempts(deliveries), [1, 2]);
  assert(gaps(deliveries)[0] >= 2000);
});

test('each kind of connection failure has its own reason and is retried', async (t) => {
  const certificate = new Authority(temporaryFolder(t)).issue();
  const faults = [
    ['refused', /refused/, { url: `https://127.0.0.1:${await freePort()}` }],
    ['untrusted', /certificate/, await startEndpoint(t, undefined, { certificate })],
    ['reset', /reset|closed/, await startEndpoint(t, hangUp)],
    ['unknown-host', /host/, { url: 'https://billing.invalid' }, onlyIsolated],
  ];
  const { api } = await startGateway(t, shop());

  for (const [name, reason, endpoint, options = {}] of faults) {
    await t.test(name, options, async () => {
      const topic = (await api.put(`topics/${name}`)).name;
      await api.put(`subscriptions/${name}`, { topic, ...pushTo(endpoint), ...backoff('0.05s') });
      await api.publish(name, ['order']);

      await until(async () => (await api.status(name)).recentFailures?.length >= 2);

      for (const { error } of (await api.status(name)).recentFailures) assert.match(error, reason);
    });
  }
});

test('pushes that failed together wait for different times', async (t) => {
  const failOnce = firstAttemptGets(500);
  const script = (delivery) => (delivery.text % 4 ? 204 : failOnce(delivery));
  const { api, endpoint } = await startShop(t, script, backoff('1s', '10s'));
  await api.publish('orders', numbered(400));

  await endpoint.received(500);

  const waits = numbered(400).flatMap((text) => gaps(endpoint.deliveriesOf(text)));
  assert(Math.min(...waits) >= 1000);
  assert(percentile(waits, 90) - percentile(waits, 10) > 200);
});

test('5,000 messages that are nacked together do not come back together', async (t) => {
  const { api } = await startGateway(t, shop(backoff('2s', '10s')), { binary: optimisedBinary });
  await api.publish('orders', numbered(5000));
  const received = await api.receive('billing', 5000);
  const thousands = numbered(5).map(() => received.splice(0, 1000));
  const start = performance.now();
  await Promise.all(thousands.map((part) => api.modifyAckDeadline('billing', part, 0)));

  const waits = [];
  await until(async () => {
    const again = await api.pull('billing');
    return waits.push(...again.map(() => performance.now() - start)) === 5000;
  });

  assert(waits[0] >= 2000);
  assert(percentile(waits, 90) - percentile(waits, 10) > 500);
});

for (const status of [429, 503]) {
  test(`Retry-After in seconds is honoured on ${status}`, async (t) => {
    const script = firstAttemptGets({ status, headers: { 'retry-after': '1' } });
    const { api, endpoint } = await startShop(t, script, backoff('10ms'));
    await api.publish('orders', numbered(3));

    await api.untilStatus('billing', { acked: 3 });

    for (const text of numbered(3)) assert(gaps(endpoint.deliveriesOf(text))[0] >= 1000);
  });
}

test('Retry-After as a date is honoured', async (t) => {
  const { api, endpoint } = await startShop(t, undefined, backoff('10ms'));
  const date = new Date(Date.now() + 2000).toUTCString();
  endpoint.script = firstAttemptGets({ status: 503, headers: { 'retry-after': date } });
  await api.publish('orders', ['order']);

  const [, retry] = await endpoint.received(2);

  assert(performance.timeOrigin + retry.time >= Date.parse(date));
});

test('a Retry-After that is junk, negative, past or on a 500 leaves the backoff', async (t) => {
  const { api, endpoint } = await startShop(t, undefined, backoff('200ms'));
  for (const [status, value] of [
    [503, 'soon'],
    [503, '-30'],
    [429, 'Thu, 01 Jan 2015 00:00:00 GMT'],
    [500, '30'],
  ]) {
    endpoint.script = firstAttemptGets({ status, headers: { 'retry-after': value } });
    await api.publish('orders', [value]);
    await until(() => endpoint.deliveriesOf(value).length === 2);
    assertBetween(gaps(endpoint.deliveriesOf(value))[0], 200, 200 + LATENESS);
  }
});
