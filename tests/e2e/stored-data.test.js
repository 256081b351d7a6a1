// What the first release stored opens whole. tests/fixtures/make-format-1.js says what is in the
// dump. Redis's clock is set to a minute after it was made, and later to two hours after.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { Webhook } from 'standardwebhooks';
import * as fixture from '../fixtures/format-1.js';
import {
  numbered,
  startEndpoint,
  startGateway,
  startRedis,
  texts,
  topicName,
  until,
} from './support/index.js';
import { peek, publishTimeOf, untilNoTopicKeys } from './support/queues.js';

const { HOUR, MADE_AT, MINUTE, keyed, once } = fixture;
const notes = JSON.parse(readFileSync(fixture.NOTES, 'utf8'));
const idOf = (text) => notes.messages[text].messageId;
const leases = (...leased) => leased.map((text) => ({ ackId: notes.ackIds[text] }));
const FRESH = ['plain', 'red ✓', 'only once'];

async function restart(redis, time) {
  await redis.stop();
  redis.env = fixture.clockAt(time);
  await redis.start();
}

function assertAsPublished(text, { messageId, attributes, orderingKey, publishTime }) {
  const absent = { attributes: undefined, orderingKey: undefined };
  assert.deepEqual({ messageId, attributes, orderingKey }, { ...absent, ...notes.messages[text] });
  assert.equal(Date.parse(publishTime), Date.parse(publishTimeOf(messageId)));
}

/** Acks until the backlog is empty, and returns what came. */
async function drainWhole(api, subscription) {
  const drained = [];
  await until(async () => {
    const received = await api.pull(subscription);
    if (received.length > 0) await api.acknowledge(subscription, received);
    drained.push(...received);
    const { backlog, limitedBy } = await api.status(subscription);
    return backlog === 0 && limitedBy !== 'SEEK';
  });
  return drained;
}

async function assertDrains(api, subscription, expected) {
  const drained = await drainWhole(api, subscription);
  assert.deepEqual(texts(drained), expected);
  for (const { text, message } of drained)
    if (text in notes.messages) assertAsPublished(text, message);
}

async function assertStates(api, subscription, expected) {
  const states = (await peek(api, subscription)).map(({ text, state }) => [text, state]);
  assert.deepEqual(Object.fromEntries(states), expected);
}

test('format 1', async (t) => {
  const redis = await startRedis(t);
  await redis.stop();
  rmSync(`${redis.settings.dir}/appendonlydir`, { recursive: true });
  copyFileSync(fixture.DUMP, `${redis.settings.dir}/appendonly.aof`);
  await restart(redis, MADE_AT + MINUTE);
  const endpoint = await startEndpoint(t);
  const config = fixture.configuration(redis.url, endpoint);
  const gateway = await startGateway(t, config);
  let { api } = gateway;

  await t.test('idempotency and ordering keys are recognised, plain and encrypted', async () => {
    assert.deepEqual(await api.publish('fresh', [once('again')]), [idOf('only once')]);
    await api.publish('ordered', keyed('key', 'new'));
    assert.deepEqual(await api.pull('ordered'), []);

    await gateway.reload({ ...config, encryption: fixture.ENCRYPTION });
    assert.deepEqual(await api.publish('sealed', [once('again')]), [idOf('sealed once')]);
    await api.publish('sealed', keyed('key', 'new'));
    const ready = await api.pull('sealed');
    assert.deepEqual(texts(ready), ['sealed once']);
    await api.acknowledge('sealed', ready);
  });

  await t.test('messages are in the states that they were left in', async () => {
    await assertStates(api, 'pulled', {
      nacked: 'SCHEDULED',
      'acked late': 'LEASED',
      lapsing: 'LEASED',
      unreached: 'READY',
    });
    await assertStates(api, 'doomed', { doomed: 'DEAD_LETTERING' });
    assert.deepEqual(await api.pull('delayed'), []);
    await api.untilStatus('delayed', { backlog: 2 });
    await api.untilStatus('failing', { backlog: 1, deadLettered: 2 });
  });

  await t.test('ack IDs still work, and so does an ack that waited for its turn', async () => {
    await api.acknowledge('pulled', leases('acked late'));
    await api.acknowledge('ordered', leases('head'));
    await assertDrains(api, 'ordered', ['blocked', 'new']);
    await api.acknowledge('sealed', leases('sealed head'));
    await assertDrains(api, 'sealed', ['sealed next', 'new']);
  });

  await t.test('filters, a pause, a policy and loose subscriptions are kept', async () => {
    await assertDrains(api, 'fresh', FRESH);
    await assertDrains(api, 'filtered', ['red ✓']);
    assert.deepEqual(await api.pull('paused'), []);
    await api.post('subscriptions/paused:resume');
    await assertDrains(api, 'paused', FRESH);
    await assertDrains(api, 'orphaned', ['outlived its topic']);
    assert.equal((await api.get('subscriptions/detached')).detached, true);
    assert.deepEqual((await api.get('topics/fresh:getIamPolicy')).bindings, [
      { role: 'roles/pubsub.publisher', members: ['user:ada@example.com'] },
    ]);
  });

  await t.test('a seek is finished, and retention and a snapshot replay', async () => {
    await assertDrains(api, 'seeking', numbered(140));
    await api.post('subscriptions/retained:seek', { time: new Date(MADE_AT).toISOString() });
    await assertDrains(api, 'retained', ['kept']);
    await api.post('subscriptions/snapped:seek', { snapshot: 'projects/test/snapshots/snapshot' });
    await assertDrains(api, 'snapped', ['in the snapshot', 'after the snapshot']);
  });

  await t.test('dead letters arrive, and can be sent back', async () => {
    await api.put('subscriptions/unheard', { topic: topicName('unheard') });
    await api.untilStatus('doomed', { backlog: 0 });
    const [doomed, ...others] = await drainWhole(api, 'unheard');
    assert.deepEqual([doomed.text, others], ['doomed', []]);
    assert.equal(
      doomed.message.attributes.CloudPubSubDeadLetterSourceDeliveryErrorMessage,
      'nacked',
    );

    await api.untilStatus('burying', { backlog: 0 });
    await api.post('subscriptions/failing:redrive');
    await assertDrains(api, 'failing', ['redriven', 'buried']);
    assert.deepEqual(texts(await drainWhole(api, 'dead')), ['half buried']);
  });

  await t.test('a dead gateway’s POST is repeated, under the same secret', async () => {
    await api.untilStatus('pushed', { backlog: 2 });
    assert.deepEqual(texts(endpoint.deliveries), ['in flight', 'behind the one in flight']);
    const [{ body, headers }] = endpoint.deliveries;
    const signedAt = new Date(1000 * headers['webhook-timestamp']);
    const signature = new Webhook(notes.secret).sign(headers['webhook-id'], signedAt, body);
    assert(headers['webhook-signature'].split(' ').includes(signature));
    const { attempts } = await api.get(
      `subscriptions/pushed:attempts?messageId=${idOf('refused')}`,
    );
    assert.deepEqual(
      attempts.map(({ status, reply }) => [status, reply]),
      [[500, 'not now']],
    );
  });

  await t.test('retries, delays and lapsed leases come due', async () => {
    await gateway.stop();
    await restart(redis, MADE_AT + 2 * HOUR);
    ({ api } = await gateway.start());
    await assertDrains(api, 'delayed', ['scheduled', 'not yet scheduled']);
    const pulled = texts(await drainWhole(api, 'pulled'));
    assert.deepEqual(pulled.sort(), ['lapsing', 'nacked', 'unreached']);
    await api.untilStatus('pushed', { backlog: 0, acked: 4 });
    assert.deepEqual(texts(endpoint.deliveries.slice(2)), ['refused', 'behind the refused']);
    for (const { text, envelope } of endpoint.deliveries) assertAsPublished(text, envelope.message);
  });

  await t.test('deleting the resources leaves nothing', async () => {
    await gateway.reload({ workers: 1, redis: config.redis });
    for (const kind of ['snapshots', 'subscriptions', 'topics'])
      for (const { name } of (await api.get(kind))[kind]) await api.delete(`/v1/${name}`);
    await untilNoTopicKeys(redis);
  });
});
