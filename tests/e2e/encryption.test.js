// Encryption at rest, rotation, and a key that has gone missing.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  backoff,
  configFile,
  deadLetterAfter,
  numbered,
  pushTo,
  runPenstock,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  until,
} from './support/index.js';

const newKey = (id) => ({ id, key: randomBytes(32).toString('base64') });
const [older, newer] = [newKey('older'), newKey('newer')];
const using = (...keys) => (keys.length ? { encryption: { keys } } : {});
const texts = (received) => received.map(({ text }) => text);
const once = (key) => ({ 'penstock-idempotency-key': key });

/** `use` reloads the gateway with other keys. */
async function start(t, billing, ...keys) {
  const redis = await startRedis(t);
  const config = { ...shop(billing), redis: { url: redis.url } };
  const gateway = await startGateway(t, { ...config, ...using(...keys) });
  const use = (...others) => gateway.reload({ ...config, ...using(...others) });
  return { redis, gateway, api: gateway.api, use };
}

/** Every byte that Redis has been asked to keep. */
function appendOnlyFile(redis) {
  const folder = join(redis.settings.dir, 'appendonlydir');
  return readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'latin1'))
    .join('');
}

test('nothing of a message reaches Redis, even by a dead letter or an echo', async (t) => {
  const echo = (delivery) => ({ status: 500, body: `cannot handle ${delivery.text}` });
  const endpoint = await startEndpoint(t, echo);
  const billing = {
    ...pushTo(endpoint),
    ...backoff('10ms'),
    ...deadLetterAfter(2),
    enable_message_ordering: true,
    delivery: { keep_attempts: 10 },
  };
  const { redis, api, use } = await start(t, billing, older);
  const message = {
    data: 'planted-data',
    orderingKey: 'planted-order',
    attributes: { 'planted-name': 'planted-value', ...once('planted-once') },
  };

  await api.publish('orders', [message]);
  const [dead] = await api.receive('dead-letters', 1);
  assert.equal(dead.text, message.data);
  assert.equal(dead.message.orderingKey, message.orderingKey);
  assert.equal(dead.message.attributes['planted-name'], 'planted-value');
  const attempts = async () => (await api.get('subscriptions/billing:attempts')).attempts ?? [];
  await until(async () => (await attempts()).length === 2);
  assert.equal((await attempts())[0].reply, 'cannot handle planted-data');

  assert.deepEqual(appendOnlyFile(redis).match(/.{0,20}planted.{0,20}/g), null);
  assert(!appendOnlyFile(redis).includes(older.key));

  await use();
  await api.publish('orders', [message]);
  assert(appendOnlyFile(redis).includes('planted-data'), 'the search can find a message');
});

test('what was stored before, and under each key, still reads', async (t) => {
  const { api, use } = await start(t, {});
  const large = randomBytes(1_000_000).toString('hex');
  await api.publish('orders', ['plain']);
  await use(older);
  await api.publish('orders', ['under the older', large]);
  await use(newer, older);
  await api.publish('orders', ['under the newer']);

  const expected = ['plain', 'under the older', large, 'under the newer'];
  assert.deepEqual(texts(await api.receive('billing', 4)), expected);
});

test('order and idempotency hold through a rotation', async (t) => {
  const { api, redis, use } = await start(t, { enable_message_ordering: true }, older);
  const publish = async (data) =>
    (await api.publish('orders', [{ data, orderingKey: 'key', attributes: once(data) }]))[0];
  const takeOnly = async (text) => {
    const received = await api.receive('billing', 1);
    assert.deepEqual(texts(received), [text]);
    return received;
  };

  const firstId = await publish('1');
  const first = await takeOnly('1');
  await use(newer, older);
  assert.equal(await publish('1'), firstId);
  const secondId = await publish('2');
  assert.deepEqual(await api.pull('billing'), []);
  await api.acknowledge('billing', first);
  const second = await takeOnly('2');

  await use(newer);
  assert.equal(await publish('2'), secondId);
  await publish('3');
  assert.deepEqual(await api.pull('billing'), []);
  await api.acknowledge('billing', second);
  await api.acknowledge('billing', await takeOnly('3'));
  assert.deepEqual(await redis.call('KEYS', '*:chains'), []);
});

test('a missing key stops only its messages, says so, and drops nothing', async (t) => {
  const endpoint = await startEndpoint(t);
  const billing = { ...pushTo(endpoint), ...deadLetterAfter(1) };
  const { api, gateway, use } = await start(t, billing, older);
  await api.post('subscriptions/billing:pause');
  await api.publish('orders', numbered(3));
  await api.publish('orders-dead', ['to be pulled']);
  await use(newer);
  await api.publish('orders', ['readable']);
  await api.post('subscriptions/billing:resume');

  const missing = /encrypted with the key "older", which is not in encryption\.keys/;
  assert.deepEqual(texts(await endpoint.received(1)), ['readable']);
  assert.match((await gateway.untilLogged('messages cannot be read')).error, missing);
  assert.match((await api.untilStatus('billing', { backlog: 3 })).advice, missing);
  await assert.rejects(api.get('subscriptions/billing:peek'), missing);
  await assert.rejects(api.pull('dead-letters'), missing);

  await use(newer, older);
  const delivered = (await endpoint.received(4)).slice(1);
  assert.deepEqual(texts(delivered).sort(), numbered(3));
  assert(delivered.every(({ attempt }) => attempt === 1));
  assert.deepEqual(texts(await api.receive('dead-letters', 1)), ['to be pulled']);
});

test('a wrong key and altered bytes are noticed', async (t) => {
  const { api, redis, use } = await start(t, {}, older);
  await api.publish('orders', ['some text that is long enough']);
  const peek = () => api.get('subscriptions/billing:peek');

  await use({ ...newer, id: older.id });
  await assert.rejects(peek(), /do not decrypt with the key "older"/);
  await use(older);
  assert.equal((await peek()).messages.length, 1);
  await redis.call('SETRANGE', (await redis.payloadKeys())[0], 40, 'altered');
  await assert.rejects(peek(), /do not decrypt with the key "older"/);
});

test('a bad key is refused, and not shown', async (t) => {
  const cases = [
    [[{ id: 'one', key: 'too-short-to-be-a-key' }], /keys\[0\]\.key must be 32 bytes in base64/],
    [[{ ...older, id: 'a space' }], /keys\[0\]\.id must be/],
    [[older, { ...newer, id: older.id }], /keys\[1\]\.id is that of an earlier key/],
    [[], /must list 1 to 8 keys/],
  ];
  for (const [keys, message] of cases) {
    const file = configFile(t, { encryption: { keys } });
    const { code, output } = await runPenstock(['check', '--config', file]);
    assert.equal(code, 1);
    assert.match(output, message);
    assert(keys.every(({ key }) => !output.includes(key)));
  }
});
