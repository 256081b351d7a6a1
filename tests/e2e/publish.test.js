// Publishing: fan-out, limits and bad input.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import {
  assertBetween,
  encodeMessage,
  MEGABYTE,
  numbered,
  optimisedBinary,
  shop,
  startGateway,
  startRedis,
  startShop,
  texts,
  topicName,
  until,
} from './support/index.js';

test('a message goes to every subscription that existed when it was published', async (t) => {
  const { api } = await startGateway(t, shop({}, { name: 'shipping' }));
  const ids = await api.publish('orders', ['first', 'second']);
  await api.put('subscriptions/latecomer', { topic: topicName('orders') });
  ids.push(...(await api.publish('orders', ['third'])));

  assert.equal(new Set(ids).size, 3);
  for (const subscription of ['billing', 'shipping']) {
    const received = await api.receive(subscription, 3);
    const byId = Object.fromEntries(received.map(({ message, text }) => [message.messageId, text]));
    assert.deepEqual(byId, { [ids[0]]: 'first', [ids[1]]: 'second', [ids[2]]: 'third' });
  }
  assert.deepEqual(texts(await api.receive('latecomer', 1)), ['third']);
});

test('a subscription made on one gateway gets the next message published on another', async (t) => {
  const config = { ...shop(), redis: { url: (await startRedis(t)).url } };
  const one = await startGateway(t, config);
  const other = await startGateway(t, config);

  for (const number of numbered(10)) {
    await one.api.put(`subscriptions/new-${number}`, { topic: topicName('orders') });
    await other.api.publish('orders', [number]);
    assert.deepEqual(texts(await one.api.receive(`new-${number}`, 1)), [number]);
  }
});

test('a payload is stored once, until the last subscription is done with it', async (t) => {
  const redis = await startRedis(t);
  const others = numbered(9).map((number) => ({ name: `copy-${number}` }));
  const { api } = await startGateway(t, { ...shop({}, ...others), redis: { url: redis.url } });
  const before = await redis.info('used_memory');

  await api.publish('orders', [randomBytes(MEGABYTE)]);
  await until(async () => (await redis.info('used_memory')) - before < 5 * MEGABYTE);

  for (const { name } of others) await api.acknowledge(name, await api.receive(name, 1));
  assert.equal((await redis.payloadKeys()).length, 1);
  await api.acknowledge('billing', await api.receive('billing', 1));
  await until(async () => (await redis.payloadKeys()).length === 0);
});

test('a binary message of 10 MB arrives intact', async (t) => {
  const { api, endpoint } = await startShop(t);
  const data = randomBytes(10 * MEGABYTE);
  await api.publish('orders', [data]);
  assert((await endpoint.received(1))[0].data.equals(data));
});

const good = encodeMessage('good');
const afterGood = (message) => ({ messages: [good, message] });
const withAttributes = (attributes) => afterGood({ attributes });

const BAD_BODIES = {
  'bad JSON': () => '{"messages": [{"data": "Z29vZA=="}, {',
  'bad base64': () => afterGood({ data: 'not base64!' }),
  'bad UTF-8': () => Buffer.from('{"messages": [{"attributes": {"key": "\xff"}}]}', 'latin1'),
  'an unknown field': () => afterGood({ ...good, colour: 'red' }),
  'no messages': () => ({ messages: [] }),
  'an empty message': () => afterGood({}),
  '1,001 messages': () => ({ messages: Array(1001).fill(good) }),
  '101 attributes': () => withAttributes(Object.fromEntries(numbered(101).map((n) => [n, n]))),
  'a long attribute': () => withAttributes({ key: 'x'.repeat(1025) }),
  'a reserved attribute': () => withAttributes({ google: 'x' }),
  'more than 10 MB of data': () => afterGood(encodeMessage(Buffer.alloc(10 * MEGABYTE))),
  'an oversized body': () => afterGood({ data: 'A'.repeat(40 * MEGABYTE) }),
  'deep nesting': () => `{"messages": ${'['.repeat(MEGABYTE)}`,
  '10 MB of empty objects': () => `{"messages": [${'{},'.repeat(3_333_333)}{}]}`,
};

async function assertRefusesBadBodies(api) {
  for (const [fault, makeBody] of Object.entries(BAD_BODIES)) {
    const body = makeBody();
    const start = performance.now();
    const refusal = { code: 400, status: 'INVALID_ARGUMENT' };
    await assert.rejects(api.post('topics/orders:publish', body), refusal, fault);
    assert(performance.now() - start < 3000, `${fault} took too long`);
  }
}

test('bad input is refused promptly, and no part of it is stored', async (t) => {
  const redis = await startRedis(t);
  const { api } = await startGateway(t, { ...shop(), redis: { url: redis.url } });

  await assertRefusesBadBodies(api);
  await assert.rejects(api.publish('absent', ['good']), { code: 404, status: 'NOT_FOUND' });

  assert.deepEqual(await redis.payloadKeys(), []);
  await api.publish('orders', ['accepted']);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['accepted']);
});

test('bad input takes bounded memory', async (t) => {
  const gateway = await startGateway(t, shop(), { binary: optimisedBinary });
  await assertRefusesBadBodies(gateway.api);
  assertBetween(gateway.memory().peak, 0, 120 * MEGABYTE);
});
