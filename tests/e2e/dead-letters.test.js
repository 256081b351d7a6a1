// The ways out for a message that is never acked: a dead-letter topic, or the end of retention.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertSameMembers,
  backoff,
  deadLetterAfter,
  MEGABYTE,
  numbered,
  PROJECT,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  startShop,
  texts,
  topicName,
  until,
} from './support/index.js';

const reasonOf = ({ message }) =>
  message.attributes.CloudPubSubDeadLetterSourceDeliveryErrorMessage;

test('after the last attempt a message moves on, and says where from and why', async (t) => {
  const script = ({ text }) => (text === 'poison' ? 500 : 204);
  const { api, endpoint } = await startShop(t, script, {
    ...backoff('10ms'),
    ...deadLetterAfter(3),
  });
  await api.publish('orders', ['good', { data: 'poison', attributes: { type: 'paid' } }, 'fine']);

  const letters = await api.receive('dead-letters', 1);

  assert.deepEqual(texts(letters), ['poison']);
  const { CloudPubSubDeadLetterSourceTopicPublishTime: time, ...rest } =
    letters[0].message.attributes;
  assert.deepEqual(rest, {
    type: 'paid',
    CloudPubSubDeadLetterSourceDeliveryCount: '3',
    CloudPubSubDeadLetterSourceDeliveryErrorMessage: 'HTTP 500',
    CloudPubSubDeadLetterSourceSubscription: 'billing',
    CloudPubSubDeadLetterSourceSubscriptionProject: PROJECT,
  });
  const [first] = endpoint.deliveriesOf('poison');
  assert.match(time, /\+00:00$/);
  assert.equal(Date.parse(time), Date.parse(first.envelope.message.publishTime));
  await api.untilStatus('billing', { backlog: 0, acked: 2, deadLettered: 1 });
  assert.equal(endpoint.requests, 5);
});

test('a dead letter waits at its source until its topic has a subscription', async (t) => {
  const endpoint = await startEndpoint(t, () => 500);
  const { topics, subscriptions } = shop({ ...pushTo(endpoint), ...deadLetterAfter(1) });
  const { api } = await startGateway(t, { topics, subscriptions: subscriptions.slice(0, 1) });
  await api.publish('orders', ['poison']);
  await api.untilStatus('billing', { deadLettersWaiting: 1, limitedBy: 'DEAD_LETTER_TOPIC' });

  await api.put('subscriptions/rescue', { topic: topicName('orders-dead') });

  assert.deepEqual(texts(await api.receive('rescue', 1)), ['poison']);
  await api.untilStatus('billing', { deadLettersWaiting: 0, deadLettered: 1, backlog: 0 });
  assert.equal(endpoint.requests, 1);
});

test('nacks and expired leases count as attempts', async (t) => {
  const { api } = await startGateway(t, shop({ ack_deadline_seconds: 1, ...deadLetterAfter(2) }));
  await api.publish('orders', ['poison']);
  await api.modifyAckDeadline('billing', await api.receive('billing', 1), 0);
  await api.receive('billing', 1);

  const [{ message }] = await api.receive('dead-letters', 1);

  assert.equal(message.attributes.CloudPubSubDeadLetterSourceDeliveryCount, '2');
  assert.deepEqual(await api.pull('billing'), []);
});

test('a message at the limits of size and attributes can still be dead-lettered', async (t) => {
  const { api } = await startShop(t, () => 500, deadLetterAfter(1));
  const attributes = Object.fromEntries(
    numbered(100).map((key) => [key.padStart(5, 'k'), 'value']),
  );
  const data = 'x'.repeat(10 * MEGABYTE - 1000);
  await api.publish('orders', [{ data, attributes }]);

  const [{ text, message }] = await api.receive('dead-letters', 1);

  assert(text === data);
  assert.equal(Object.keys(message.attributes).length, 105);
});

test('a cycle of dead-letter topics is refused', async (t) => {
  const { api } = await startGateway(t, shop(deadLetterAfter(5)));
  const deadLetterPolicy = { deadLetterTopic: topicName('orders') };
  for (const topic of ['orders', 'orders-dead'].map(topicName)) {
    await assert.rejects(api.put('subscriptions/loop', { topic, deadLetterPolicy }), { code: 400 });
  }
});

test('on_status decides by code, by class and on a timeout', async (t) => {
  const onStatus = { 422: 'dead_letter', 409: 'retry', '4xx': 'ack', timeout: 'dead_letter' };
  const { api, endpoint } = await startShop(t, undefined, {
    ack_deadline_seconds: 1,
    ...backoff('10ms'),
    ...deadLetterAfter(3),
    delivery: { on_status: onStatus },
  });
  endpoint.script = ({ text }) => (text === 'hang' ? undefined : Number(text));
  await api.publish('orders', ['422', '409', '404', 'hang']);

  const letters = await api.receive('dead-letters', 3);

  const reasons = Object.fromEntries(letters.map((letter) => [letter.text, reasonOf(letter)]));
  assert.match(reasons[422], /HTTP 422/);
  assert.match(reasons[409], /HTTP 409/);
  assert.match(reasons.hang, /time/);
  assertSameMembers(texts(endpoint.deliveries), ['422', '409', '409', '409', '404', 'hang']);
  await api.untilStatus('billing', { backlog: 0, acked: 1, deadLettered: 3 });
});

test('at the end of retention a message is dropped, counted, logged and freed', async (t) => {
  const redis = await startRedis(t);
  const config = { ...shop({ message_retention_duration: '1s' }), redis: { url: redis.url } };
  const gateway = await startGateway(t, config);
  const start = performance.now();
  await gateway.api.publish('orders', numbered(100));

  await gateway.api.untilStatus('billing', { expired: 100, backlog: 0 });

  assert(performance.now() - start >= 1000);
  assert.deepEqual(await gateway.api.pull('billing'), []);
  await gateway.untilLogged(/expired|retention/);
  await until(async () => (await redis.payloadKeys()).length === 0);
});

test('with a policy, the end of retention dead-letters, even between retries', async (t) => {
  const billing = { message_retention_duration: '1s', ...backoff('10m'), ...deadLetterAfter(5) };
  const { api, endpoint } = await startShop(t, () => 500, billing);
  await api.publish('orders', ['stale']);

  const [letter] = await api.receive('dead-letters', 1);

  assert.equal(letter.text, 'stale');
  assert.match(reasonOf(letter), /expired|retention/);
  assert.equal(endpoint.requests, 1);
});
