// :redrive, which returns dead letters to the subscription that gave up on them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  ackAfter,
  assertSameMembers,
  deadLetterAfter,
  numbered,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  subscriptionName,
  texts,
} from './support/index.js';
import { drain, peek, subscribe } from './support/queues.js';

async function redrive(api, request) {
  return Number((await api.post('subscriptions/billing:redrive', request)).redriven ?? 0);
}

/** Nacks all that is ready in a subscription that allows one attempt. */
async function giveUp(api, subscription = 'billing') {
  for (let received; (received = await api.pull(subscription)).length > 0;)
    await api.modifyAckDeadline(subscription, received, 0);
  await api.untilStatus(subscription, { backlog: 0 });
}

test('dead letters return to their subscription alone, within its caps, and again', async (t) => {
  const endpoint = await startEndpoint(t, () => 422);
  const delivery = { max_in_flight: 3, on_status: { 422: 'dead_letter' } };
  const billing = { ...pushTo(endpoint), ...deadLetterAfter(1), delivery };
  const { api } = await startGateway(t, shop(billing, { name: 'audit', ...deadLetterAfter(1) }));
  const ids = await api.publish('orders', numbered(8));
  await giveUp(api, 'audit');
  await api.untilStatus('dead-letters', { backlog: 16 });

  assert.equal(await redrive(api), 8);
  await api.untilStatus('billing', { deadLettered: 16 });
  endpoint.script = ackAfter(10);
  assert.equal(await redrive(api), 8);

  await api.untilStatus('billing', { acked: 8, backlog: 0 });
  const last = endpoint.deliveries.slice(16);
  assertSameMembers(
    last.map(({ id }) => id),
    ids,
  );
  assert(last.every(({ attempt, envelope }) => attempt === 1 && !envelope.message.attributes));
  assert(endpoint.peakInFlight <= 3);
  assert.equal((await api.status('audit')).backlog, 0);
  assert.equal((await api.status('dead-letters')).backlog, 8);
  assert.equal(await redrive(api), 0);
});

test('a filter or IDs choose the dead letters, and attributes cannot forge one', async (t) => {
  const { api } = await startGateway(t, shop(deadLetterAfter(1)));
  const ids = await api.publish(
    'orders',
    numbered(5).map((data) => ({
      data,
      attributes: { n: data, 'penstock-idempotency-key': data },
    })),
  );
  await giveUp(api);
  const dead = await peek(api, 'dead-letters');
  const { 'penstock-idempotency-key': key, ...attributes } = dead[0].message.attributes;
  assert.equal(key, '0');
  await api.publish('orders-dead', [{ data: 'forged', attributes }]);

  assert.equal(await redrive(api, { filter: 'attributes.n = "3"' }), 1);
  assert.equal(await redrive(api, { messageIds: [ids[1], dead[4].message.messageId, '5'] }), 2);
  assert.equal(await redrive(api, { messageIds: [ids[0]], filter: 'attributes.n = "2"' }), 0);
  assert.deepEqual(await drain(api), ['3', '1', '4']);

  assert.equal(await redrive(api), 2);
  assert.deepEqual(texts(await peek(api, 'dead-letters')), ['forged']);
});

test('an ordered dead-letter subscription gives up messages from the middle of a key', async (t) => {
  const config = shop(deadLetterAfter(1));
  config.subscriptions[1].enable_message_ordering = true;
  const { api } = await startGateway(t, config);
  const keyed = (data) => ({ data, orderingKey: 'key' });
  await api.publish('orders-dead', [keyed('before')]);
  await api.publish('orders', numbered(5000).map(keyed));
  await giveUp(api);
  await api.publish('orders-dead', [keyed('after')]);
  const held = await api.pull('dead-letters', 3);
  assert.deepEqual(await api.pull('dead-letters'), []);

  assert.equal(await redrive(api), 5000);

  assertSameMembers(await drain(api), numbered(5000));
  assert.deepEqual(texts(await peek(api, 'dead-letters')), ['before', 'after']);
  await api.acknowledge('dead-letters', [held[0]]);
  assert.deepEqual(texts(await api.receive('dead-letters', 1)), ['after']);
  await api.untilStatus('dead-letters', { backlog: 1 });
});

test('with several dead-letter subscriptions, the caller names one', async (t) => {
  const { api } = await startGateway(
    t,
    shop(deadLetterAfter(1), { name: 'archive', topic: 'orders-dead' }),
  );
  await api.publish('orders', ['failed']);
  await giveUp(api);

  await assert.rejects(redrive(api), {
    status: 'FAILED_PRECONDITION',
    message: /name one in deadLetterSubscription/,
  });
  assert.equal(await redrive(api, { deadLetterSubscription: subscriptionName('archive') }), 1);

  assert.deepEqual(await drain(api, 'archive'), []);
  assert.deepEqual(await drain(api, 'dead-letters'), ['failed']);
});

test('bad redrives are refused', async (t) => {
  const { api } = await startGateway(t, shop(deadLetterAfter(1)));
  await subscribe(api, 'plain');
  const invalid = { status: 'INVALID_ARGUMENT' };

  await assert.rejects(redrive(api, { filter: 'data = "x"' }), invalid);
  await assert.rejects(redrive(api, { messageIds: ['first'] }), invalid);
  await assert.rejects(api.post('subscriptions/plain:redrive'), /no dead-letter policy/);
});
