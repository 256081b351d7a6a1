// Pull, acknowledge and modifyAckDeadline.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertBetween,
  assertSameMembers,
  deadLetterAfter,
  numbered,
  shop,
  startGateway,
  texts,
  throughout,
} from './support/index.js';

const assertNothingReady = async (api) => assert.deepEqual(await api.pull('billing'), []);

test('a pulled message has all that was published', async (t) => {
  const { api } = await startGateway(t, shop());
  const attributes = { type: 'paid', note: 'café \u0000 "quoted"' };
  const [id] = await api.publish('orders', [{ data: Buffer.from([0, 255, 254, 1]), attributes }]);

  const [{ message, deliveryAttempt }] = await api.receive('billing', 1);

  const { publishTime, ...rest } = message;
  assert.deepEqual(rest, { data: 'AP/+AQ==', attributes, messageId: id });
  assertBetween(Date.now() - Date.parse(publishTime), 0, 10_000);
  assert.equal(deliveryAttempt, undefined);
});

test('pulls at the same time share the messages, within maxMessages', async (t) => {
  const { api } = await startGateway(t, shop());
  await api.publish('orders', numbered(100));

  const pulls = await Promise.all(numbered(10).map(() => api.pull('billing', 7)));

  for (const pull of pulls) assertBetween(pull.length, 1, 7);
  const rest = await api.receive('billing', 100 - pulls.flat().length);
  assertSameMembers(texts([...pulls.flat(), ...rest]), numbered(100));
});

test('a pull that waits is answered by the next publish', async (t) => {
  const { api } = await startGateway(t, shop());
  let reply;
  const pull = api.post('subscriptions/billing:pull', { maxMessages: 1 });
  pull.then((body) => (reply = body), assert.ifError);
  await throughout(200, () => assert.equal(reply, undefined));

  const [id] = await api.publish('orders', ['awaited']);

  assert.equal((await pull).receivedMessages[0].message.messageId, id);
});

test('only what is not acknowledged comes back after the deadline', async (t) => {
  const { api } = await startGateway(t, shop({ ack_deadline_seconds: 1, ...deadLetterAfter(5) }));
  await api.publish('orders', numbered(3));
  const start = performance.now();
  const [first, forgotten, last] = await api.receive('billing', 3);
  await api.acknowledge('billing', [first, last]);
  await api.acknowledge('billing', [first]);

  const again = await api.receive('billing', 1);

  assert(performance.now() - start >= 1000);
  assert.deepEqual(texts(again), [forgotten.text]);
  assert.deepEqual(again[0].message, forgotten.message);
  assert.equal(again[0].deliveryAttempt, 2);
});

test('modifyAckDeadline extends a lease, and 0 ends it', async (t) => {
  const { api } = await startGateway(t, shop({ ack_deadline_seconds: 1 }));
  await api.publish('orders', ['held']);
  const received = await api.receive('billing', 1);

  await api.modifyAckDeadline('billing', received, 60);
  await throughout(1500, () => assertNothingReady(api));

  await api.modifyAckDeadline('billing', received, 0);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['held']);
});

test('bad requests are refused', async (t) => {
  const { api } = await startGateway(t, shop());
  await api.publish('orders', ['held']);
  const received = await api.receive('billing', 1);
  const invalid = { code: 400, status: 'INVALID_ARGUMENT' };

  await assert.rejects(api.pull('billing', 0), invalid);
  await assert.rejects(api.acknowledge('billing', []), invalid);
  await assert.rejects(api.acknowledge('billing', [{ ackId: 'nonsense' }]), invalid);
  await assert.rejects(api.modifyAckDeadline('billing', received, -1), invalid);
  await assert.rejects(api.modifyAckDeadline('billing', received, 601), invalid);
  await assertNothingReady(api);
});
