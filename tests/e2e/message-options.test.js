// What a message's attributes decide: filters, delayed delivery and idempotency. And :peek.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  backoff,
  deadLetterAfter,
  numbered,
  shop,
  startGateway,
  startRedis,
  startShop,
  texts,
  until,
} from './support/index.js';
import { drain, peek, subscribe } from './support/queues.js';

const dueAt = (time, data, fields) => ({
  data,
  attributes: { 'penstock-deliver-at': new Date(time).toISOString() },
  ...fields,
});
const once = (key, data) => ({ data, attributes: { 'penstock-idempotency-key': key } });

test('a filter keeps other messages out of the backlog, and out of Redis', async (t) => {
  const redis = await startRedis(t);
  const { api } = await startGateway(t, {
    ...shop(
      { filter: 'attributes.type = "paid" AND NOT attributes:test' },
      { name: 'europe', filter: 'hasPrefix(attributes.region, "eu-")' },
    ),
    redis: { url: redis.url },
  });
  await api.publish('orders', ['matches neither']);
  assert.deepEqual(await redis.payloadKeys(), []);

  await api.publish('orders', [
    { data: 'both', attributes: { type: 'paid', region: 'eu-west' } },
    { data: 'trial', attributes: { type: 'paid', region: 'eu-north', test: '' } },
    { data: 'abroad', attributes: { type: 'paid', region: 'us-east' } },
  ]);

  assert.equal((await api.status('billing')).backlog, 2);
  assert.deepEqual(await drain(api), ['both', 'abroad']);
  assert.deepEqual(await drain(api, 'europe'), ['both', 'trial']);
  assert.deepEqual(await redis.payloadKeys(), []);
  await assert.rejects(subscribe(api, 'bad', { filter: 'attributes.a = red' }), {
    status: 'INVALID_ARGUMENT',
    message: /column 16/,
  });
});

test('messages that come due in reverse order each keep their own data', async (t) => {
  const { api } = await startGateway(t, shop());
  const due = Date.now() + 2000;
  const published = [];
  for (const [index, text] of ['first', 'second', 'third'].entries()) {
    const [id] = await api.publish('orders', [dueAt(due - index, text)]);
    published.push([id, text]);
  }
  assert.deepEqual(await api.pull('billing'), []); // which puts them in order of their times
  await until(async () => (await peek(api)).every(({ state }) => state === 'READY'));

  const received = await api.pull('billing');
  assert.deepEqual(
    received.map(({ message, text }) => [message.messageId, text]),
    published,
  );
});

test('a delayed push survives a restart, is never early, and is attempt 1', async (t) => {
  const arrivals = [];
  const script = () => arrivals.push(Date.now()) && 204;
  const { api, endpoint, gateway } = await startShop(t, script, deadLetterAfter(5));
  const due = Date.now() + 3000;
  await api.publish('orders', [dueAt(due, 'delayed'), dueAt(0, 'overdue')]);
  await endpoint.received(1);

  await gateway.stop();
  await gateway.start();

  const deliveries = await endpoint.received(2);
  assert.deepEqual(texts(deliveries), ['overdue', 'delayed']);
  assert(arrivals[1] >= due);
  assert.equal(deliveries[1].attempt, 1);
});

test('a delay wakes a waiting pull, and holds back only its own ordering key', async (t) => {
  const { api } = await startGateway(t, shop({ enable_message_ordering: true }));
  const due = Date.now() + 1000;
  await api.publish('orders', [
    dueAt(due, 'a1', { orderingKey: 'a' }),
    { data: 'a2', orderingKey: 'a' },
    { data: 'b1', orderingKey: 'b' },
    dueAt(due + 60_000, 'b2', { orderingKey: 'b' }),
  ]);
  assert.deepEqual(await drain(api), ['b1']);

  const { receivedMessages } = await api.post('subscriptions/billing:pull', { maxMessages: 9 });

  assert(Date.now() >= due);
  assert.deepEqual(
    receivedMessages.map(({ message }) => atob(message.data)),
    ['a1', 'a2'],
  );
});

test('a delivery time that is malformed or past the retention is refused', async (t) => {
  const { api } = await startGateway(t, shop({ message_retention_duration: '1h' }));
  const refusal = { status: 'INVALID_ARGUMENT', message: /penstock-deliver-at/ };

  const soon = { attributes: { 'penstock-deliver-at': 'soon' } };
  await assert.rejects(api.publish('orders', [soon]), refusal);
  await assert.rejects(api.publish('orders', ['fine', dueAt(Date.now() + 7_200_000)]), refusal);

  assert.deepEqual(await peek(api), []);
});

test('a repeated idempotency key gets the first ID, and is neither delivered nor replayed', async (t) => {
  const { api } = await startGateway(t, shop({ retain_acked_messages: true }));

  const ids = await api.publish('orders', [once('k', 'first'), 'plain', once('k', 'second')]);
  const racing = await Promise.all(numbered(8).map(() => api.publish('orders', [once('r', 'r')])));
  const [elsewhere] = await api.publish('orders-dead', [once('k', 'another topic')]);

  assert.equal(ids[2], ids[0]);
  assert.equal(new Set(racing.flat()).size, 1);
  assert.notEqual(elsewhere, ids[0]);
  assert.deepEqual(await drain(api), ['first', 'plain', 'r']);
  assert.deepEqual(await api.publish('orders', [once('k', 'after the ack')]), [ids[0]]);
  await api.post('subscriptions/billing:seek', { time: '2000-01-01T00:00:00Z' });
  assert.deepEqual(await drain(api), ['first', 'plain', 'r']);
});

test('an idempotency key is forgotten when its window ends', async (t) => {
  const { api } = await startGateway(t);
  await api.put('topics/orders', { delivery: { idempotencyWindow: '0.5s' } });
  await subscribe(api, 'billing');
  const publish = async () => (await api.publish('orders', [once('k', 'same')]))[0];
  const start = Date.now();
  const first = await publish();

  await until(async () => (await publish()) !== first);

  assert(Date.now() - start >= 500);
  assert.deepEqual(await drain(api), ['same', 'same']);
});

test(':peek shows each state, in pages, and leases nothing', async (t) => {
  const { api } = await startGateway(t, shop(backoff('1h')));
  await api.publish('orders', ['nacked', 'leased']);
  const [nacked] = await api.pull('billing');
  await api.modifyAckDeadline('billing', [nacked], 0);
  const due = Date.now() + 60_000;
  await api.publish('orders', [dueAt(due, 'delayed'), ...numbered(100)]);

  const [failed, leased, delayed, ...ready] = await peek(api, 'billing', 7);

  assert.deepEqual(failed.message, nacked.message);
  assert.deepEqual(
    [failed.state, failed.failedAttempts, failed.lastError],
    ['SCHEDULED', 1, 'nacked'],
  );
  assert.equal(leased.state, 'LEASED');
  assert.deepEqual([delayed.state, Date.parse(delayed.dueTime)], ['SCHEDULED', due]);
  assert.deepEqual(texts(ready), numbered(100));
  assert(ready.every(({ state }) => state === 'READY'));
  assert.deepEqual(await drain(api), numbered(100));
});
