// Retention, snapshots and seek.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  PROJECT,
  assertBetween,
  assertSameMembers,
  backoff,
  deadLetterAfter,
  numbered,
  shop,
  startGateway,
  startRedis,
  startShop,
  subscriptionName,
  texts,
  topicName,
  until,
} from './support/index.js';
import { drain, publishTimeOf, subscribe } from './support/queues.js';

const [PAST, FUTURE] = ['2000-01-01T00:00:00Z', '2200-01-01T00:00:00Z'];
const DAY = 86_400_000;

const snapshotName = (id) => `projects/${PROJECT}/snapshots/${id}`;
const seek = (api, target, id = 'billing') => api.post(`subscriptions/${id}:seek`, target);
const takeSnapshot = (api, id) =>
  api.put(`snapshots/${id}`, { subscription: subscriptionName('billing') });

test('without retention, a seek acks what is earlier and brings nothing back', async (t) => {
  const { api } = await startGateway(t, shop({}, { name: 'holds-payloads' }));
  const ids = await api.publish('orders', numbered(5));
  const received = await api.pull('billing');
  await api.acknowledge('billing', [received[3]]);

  await seek(api, { time: publishTimeOf(ids[2]) });

  assert.deepEqual(await drain(api), ['2', '4']);
});

test('a seek to the future purges, and spares what is published after it', async (t) => {
  const { api } = await startGateway(t, shop());
  await api.publish('orders', numbered(100));

  await seek(api, { time: FUTURE });
  await api.publish('orders', ['later']);

  assert.deepEqual(await drain(api), ['later']);
});

test('a seek resets attempts and retry delays, and voids ack IDs', async (t) => {
  const { api } = await startGateway(t, shop({ ...backoff('1h'), ...deadLetterAfter(5) }));
  await api.publish('orders', ['nacked', 'held']);
  const [nacked, held] = await api.pull('billing');
  await api.modifyAckDeadline('billing', [nacked], 0);

  await seek(api, { time: PAST });
  await api.acknowledge('billing', [held]);

  const again = await api.pull('billing');
  assert.deepEqual(texts(again), ['nacked', 'held']);
  for (const { deliveryAttempt } of again) assert.equal(deliveryAttempt, 1);
});

test("a topic's retention serves a later subscription, through its filter", async (t) => {
  const { api } = await startGateway(t);
  await api.put('topics/orders', { messageRetentionDuration: '600s' });
  const messages = numbered(5000).map((data) => ({ data, attributes: { last: data.at(-1) } }));
  await api.publish('orders', messages);
  const billing = await subscribe(api, 'billing', { filter: 'attributes.last = "7"' });
  assert.equal(billing.topicMessageRetentionDuration, '600s');
  assert.deepEqual(await drain(api), []);

  await seek(api, { time: PAST });

  assert.deepEqual(
    await drain(api),
    numbered(5000).filter((text) => text.endsWith('7')),
  );
});

test('retained messages can be replayed until their retention ends, and are then freed', async (t) => {
  const redis = await startRedis(t);
  const billing = { retain_acked_messages: true, message_retention_duration: '2s' };
  const { api } = await startGateway(t, { ...shop(billing), redis: { url: redis.url } });
  await api.publish('orders', ['kept']);
  await drain(api);

  await seek(api, { time: PAST });
  assert.deepEqual(await drain(api), ['kept']);

  await until(async () => (await redis.payloadKeys()).length === 0);
  await seek(api, { time: PAST });
  assert.deepEqual(await drain(api), []);
});

test('a snapshot holds what was unacked and all that follows, for any subscription', async (t) => {
  const redis = await startRedis(t);
  const { api } = await startGateway(t, { ...shop(), redis: { url: redis.url } });
  await api.publish('orders', ['acked', 'leased', 'waiting']);
  const [acked] = await api.pull('billing', 2);
  await api.acknowledge('billing', [acked]);

  const { topic, expireTime } = await takeSnapshot(api, 'before');
  await api.publish('orders', ['later']);
  await seek(api, { time: FUTURE });
  await subscribe(api, 'newcomer');

  assert.equal(topic, topicName('orders'));
  assertBetween(Date.parse(expireTime) - Date.now(), 7 * DAY - 60_000, 7 * DAY);
  for (const id of ['billing', 'newcomer', 'billing']) {
    await seek(api, { snapshot: snapshotName('before') }, id);
    assert.deepEqual(await drain(api, id), ['leased', 'waiting', 'later']);
  }
  await api.delete('snapshots/before');
  assert.deepEqual(await redis.payloadKeys(), []);
});

test('a push subscription replays in order, and a purge stops its retries', async (t) => {
  const { api, endpoint } = await startShop(t, ({ text }) => (text === 'bad' ? 400 : 204), {
    retain_acked_messages: true,
    enable_message_ordering: true,
    ...backoff('0.05s'),
  });
  const keyed = (data) => ({ data, orderingKey: 'key' });
  const ids = await api.publish('orders', numbered(40).map(keyed));
  await api.untilStatus('billing', { acked: 40 });

  await seek(api, { time: publishTimeOf(ids[10]) });
  assert.deepEqual(texts(await endpoint.received(70)).slice(40), numbered(40).slice(10));

  await api.publish('orders', ['bad', 'behind it'].map(keyed));
  await endpoint.received(72);
  await seek(api, { time: FUTURE });
  await api.publish('orders', [keyed('last')]);
  await until(() => endpoint.deliveriesOf('last').length);
  await api.untilStatus('billing', { backlog: 0 });
  assert.deepEqual(endpoint.deliveriesOf('behind it'), []);
});

test('a purge drops what a push subscription has fetched ahead', async (t) => {
  const { api, endpoint } = await startShop(t, undefined, { delivery: { max_per_second: 20 } });
  await api.publish('orders', numbered(100));
  await endpoint.received(2);

  await seek(api, { time: FUTURE });
  const before = endpoint.requests;
  await api.publish('orders', ['last']);

  await until(() => endpoint.deliveriesOf('last').length);
  assertBetween(endpoint.requests - before, 1, 2); // one may have been on its way
});

test('a snapshot is read, listed, relabelled and deleted', async (t) => {
  const { api } = await startGateway(t, shop());
  const created = await takeSnapshot(api, 'before');
  const labels = { release: 'v2' };

  await api.patch('snapshots/before', { snapshot: { labels }, updateMask: 'labels' });

  assert.deepEqual(await api.get('snapshots/before'), { ...created, labels });
  assert.deepEqual(await api.get('topics/orders/snapshots'), { snapshots: [created.name] });
  assert.deepEqual(await api.get('topics/orders-dead/snapshots'), {});
  await api.delete('snapshots/before');
  assert.deepEqual(await api.get('snapshots'), {});
});

test('bad seeks and snapshots are refused', async (t) => {
  const { api } = await startGateway(t, shop());
  await takeSnapshot(api, 'before');
  const snapshot = snapshotName('before');

  await assert.rejects(seek(api, {}), { status: 'INVALID_ARGUMENT' });
  await assert.rejects(seek(api, { time: PAST, snapshot }), { status: 'INVALID_ARGUMENT' });
  await assert.rejects(seek(api, { snapshot: snapshotName('none') }), { status: 'NOT_FOUND' });
  await assert.rejects(seek(api, { snapshot }, 'dead-letters'), { status: 'FAILED_PRECONDITION' });
  await assert.rejects(takeSnapshot(api, 'before'), { status: 'ALREADY_EXISTS' });
});

test('messages published during a seek are kept', async (t) => {
  const { api } = await startGateway(t, shop({ retain_acked_messages: true }));
  await api.publish('orders', numbered(10_000));
  await seek(api, { time: FUTURE });
  const during = numbered(20).map((number) => `during ${number}`);

  const seeking = seek(api, { time: PAST });
  for (const text of during) await api.publish('orders', [text]);
  await seeking;

  assertSameMembers(await drain(api), [...numbered(10_000), ...during]);
});
