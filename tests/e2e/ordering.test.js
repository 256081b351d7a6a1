// Ordering keys: in order within a key, whatever fails, and in parallel across keys.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  backoff,
  deadLetterAfter,
  numbered,
  shop,
  startGateway,
  startShop,
  texts,
  until,
} from './support/index.js';
import { drain, peek, seededRandom } from './support/queues.js';

const ordered = { enable_message_ordering: true };

/** "a1" is a message with the key "a". */
const keyed = (...names) => names.map((data) => ({ data, orderingKey: data[0] }));

/** `count` messages for each of `keys` keys, interleaved. Each one's data is its place in its key. */
const interleaved = (keys, count) =>
  numbered(count).flatMap((data) => numbered(keys).map((key) => ({ data, orderingKey: key })));

function textsByKey(messages) {
  const byKey = {};
  for (const { text, envelope, message = envelope.message } of messages)
    (byKey[message.orderingKey] ??= []).push(text);
  return byKey;
}

const withoutRepeats = (list) => list.filter((each, index) => each !== list[index - 1]);

async function startPulling(t, billing) {
  const { api } = await startGateway(t, shop({ ...ordered, ...billing }));
  return {
    api,
    pull: (most) => api.pull('billing', most),
    ack: (...received) => api.acknowledge('billing', received),
    nack: (...received) => api.modifyAckDeadline('billing', received, 0),
  };
}

test('push: 100 keys keep their order through failures, and a stuck one holds up no other', async (t) => {
  const random = seededRandom(1);
  const busyKeys = new Set();
  let [overlaps, stuckKey] = [0, '7'];
  async function script({ envelope }) {
    const key = envelope.message.orderingKey;
    if (busyKeys.has(key)) overlaps++;
    busyKeys.add(key);
    await new Promise(setImmediate);
    busyKeys.delete(key);
    return key === stuckKey || random(10) === 0 ? 400 : 204;
  }
  const { api, endpoint } = await startShop(t, script, { ...ordered, ...backoff('0.02s') });

  await api.publish('orders', interleaved(100, 8));

  await api.untilStatus('billing', { backlog: 8 });
  assert.deepEqual(withoutRepeats(textsByKey(endpoint.deliveries)[stuckKey]), ['0']);
  stuckKey = undefined;
  await api.untilStatus('billing', { backlog: 0, acked: 800 });
  for (const list of Object.values(textsByKey(endpoint.deliveries)))
    assert.deepEqual(withoutRepeats(list), numbered(8));
  assert.equal(overlaps, 0);
  assert(endpoint.peakInFlight > 1);
});

test('push: order survives a restart in mid-flow', async (t) => {
  const { api, endpoint, gateway } = await startShop(t, undefined, ordered);
  await api.publish('orders', interleaved(5, 100));
  await endpoint.received(50);

  await gateway.stop();
  assert(endpoint.requests < 500);
  await gateway.start();

  await gateway.api.untilStatus('billing', { backlog: 0 });
  for (const list of Object.values(textsByKey(endpoint.deliveries)))
    assert.deepEqual(list, numbered(100));
});

test('push: a dead letter frees its key', async (t) => {
  const { api, endpoint } = await startShop(t, ({ text }) => (text === 'a1' ? 400 : 204), {
    ...ordered,
    ...backoff('0.01s'),
    ...deadLetterAfter(2),
  });

  await api.publish('orders', keyed('a1', 'a2'));

  assert.deepEqual(texts(await endpoint.received(3)), ['a1', 'a1', 'a2']);
  const [dead] = await api.receive('dead-letters', 1);
  assert.equal(dead.message.orderingKey, 'a');
});

test('pull: a key has one batch out at a time', async (t) => {
  const { api, pull, ack } = await startPulling(t);
  await api.publish('orders', keyed('a1', 'a2'));
  const [a1, a2] = await pull();
  await api.publish('orders', [...keyed('a3', 'b1'), 'no key']);

  assert.deepEqual(texts(await pull()), ['b1', 'no key']);
  assert.equal((await peek(api))[2].state, 'BEHIND_ORDERING_KEY');
  await ack(a1);
  assert.deepEqual(await pull(), []);
  await ack(a2);
  assert.deepEqual(texts(await pull()), ['a3']);
});

test('pull: a redelivery brings back the later messages of its key, even acked ones', async (t) => {
  const { api, pull, ack, nack } = await startPulling(t);
  await api.publish('orders', keyed('a1', 'a2', 'a3', 'b1'));
  const [a1, a2, a3, b1] = await pull();

  await ack(a1, a3, b1);
  await nack(a2);

  assert.deepEqual(await drain(api), ['a2', 'a3']);
  await api.untilStatus('billing', { backlog: 0, acked: 4 });
});

test('pull: an ack from before a redelivery does not spare a later message', async (t) => {
  const { api, pull, ack, nack } = await startPulling(t);
  await api.publish('orders', keyed('a1', 'a2', 'a3'));
  const [a1, a2, a3] = await pull();
  await nack(a1);
  await ack(...(await pull(1)));

  await ack(a2, a3);

  assert.deepEqual(await drain(api), ['a2', 'a3']);
});

test('pull: acks in reverse order all count, however many wait for the first', async (t) => {
  const { api, pull, ack } = await startPulling(t);
  const firsts = [];
  for (const key of ['a', 'b', 'c', 'd', 'e']) {
    await api.publish('orders', keyed(...numbered(1000).map((number) => key + number)));
    const [first, ...later] = await pull();
    await ack(...later.reverse());
    firsts.push(first);
  }
  assert.equal((await api.status('billing')).acked, 0);

  await ack(...firsts);

  assert.deepEqual(await peek(api), []);
  assert.deepEqual(await pull(), []);
  await api.untilStatus('billing', { backlog: 0, acked: 5000 });
});

test('pull: order survives nacks, lapsed leases and a crash', async (t) => {
  const gateway = await startGateway(t, shop({ ...ordered, ack_deadline_seconds: 1 }));
  await gateway.api.publish('orders', interleaved(10, 20));
  const random = seededRandom(2);
  const seen = [];

  let round = 0;
  await until(async () => {
    const { api } = gateway;
    const received = await api.pull('billing', 1 + random(60));
    seen.push(...received);
    if (++round === 3) return void (await gateway.kill().then(() => gateway.start()));
    const failed = received.filter(() => random(25) === 0);
    const done = received.filter((each) => !failed.includes(each));
    if (done.length > 0) await api.acknowledge('billing', done);
    if (failed.length > 0) await api.modifyAckDeadline('billing', failed, 0);
    return (await api.status('billing')).backlog === 0;
  });

  // A key may go back, but never skips ahead, and ends with its last message.
  for (const list of Object.values(textsByKey(seen))) {
    list.forEach((text, index) => assert(Number(text) <= Number(list[index - 1] ?? -1) + 1));
    assert.equal(list.at(-1), '19');
  }
});

test('without enable_message_ordering a key holds nothing back', async (t) => {
  const { api } = await startGateway(t, shop());
  await api.publish('orders', keyed('a1', 'a2'));

  await api.pull('billing', 1);

  assert.deepEqual(texts(await api.pull('billing')), ['a2']);
});
