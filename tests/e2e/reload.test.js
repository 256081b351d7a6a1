// Resources that the file declares: at start, on SIGHUP, and against edits through the API.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  subscriptionName,
  topicName,
} from './support/index.js';

test('a reload creates and updates resources, and keeps their backlog', async (t) => {
  const endpoint = await startEndpoint(t);
  const gateway = await startGateway(t, shop());
  await gateway.api.publish('orders', ['waiting']);

  await gateway.reload(shop(pushTo(endpoint), { name: 'shipping' }));

  assert.equal((await endpoint.received(1))[0].text, 'waiting');
  assert.equal((await gateway.api.get('subscriptions/shipping')).topic, topicName('orders'));
});

test('a restart applies what changed in the file', async (t) => {
  const gateway = await startGateway(t, shop({ ack_deadline_seconds: 20 }));
  await gateway.api.publish('orders', ['waiting']);
  await gateway.stop();
  gateway.configure(shop({ ack_deadline_seconds: 30 }));
  const { api } = await gateway.start();

  assert.equal((await api.get('subscriptions/billing')).ackDeadlineSeconds, 30);
  assert.equal((await api.receive('billing', 1))[0].text, 'waiting');
});

const BAD_ENDINGS = {
  'an unknown key': [{ name: 'broken', colour: 'red' }, /colour/],
  'a topic that does not exist': [{ name: 'broken', topic: topicName('absent') }, /absent/],
  'a change to a field that is fixed': [{ name: 'shipping', topic: 'orders-dead' }, /topic/],
};

for (const [fault, [subscription, expected]] of Object.entries(BAD_ENDINGS)) {
  test(`a reload that ends with ${fault} changes nothing`, async (t) => {
    const gateway = await startGateway(t, shop({}, { name: 'shipping' }));
    const before = await gateway.api.get('subscriptions');

    const config = shop({ ack_deadline_seconds: 99 }, { name: 'added' }, subscription);
    await assert.rejects(gateway.reload(config), expected);

    assert.deepEqual(await gateway.api.get('subscriptions'), before);
  });
}

test('a resource that is no longer declared is reported and keeps its backlog', async (t) => {
  const gateway = await startGateway(t, shop({}, { name: 'shipping' }));
  await gateway.api.publish('orders', ['waiting']);

  await gateway.reload(shop());

  const { name } = await gateway.untilLogged('resource is no longer declared');
  assert.equal(name, subscriptionName('shipping'));
  assert.equal((await gateway.api.receive('shipping', 1))[0].text, 'waiting');
  await gateway.api.delete('subscriptions/shipping');
});

test('declared resources refuse edits through the API', async (t) => {
  const { api } = await startGateway(t, shop());
  const refusal = { code: 400, status: 'FAILED_PRECONDITION', message: /declared|config/ };
  const labels = { team: 'payments' };
  const pushConfig = { pushEndpoint: (await startEndpoint(t)).url };

  for (const [path, field] of [
    ['topics/orders', 'topic'],
    ['subscriptions/billing', 'subscription'],
  ]) {
    await assert.rejects(api.patch(path, { [field]: { labels }, updateMask: 'labels' }), refusal);
    await assert.rejects(api.delete(path), refusal);
    assert.equal((await api.get(path)).labels, undefined);
  }
  await assert.rejects(api.post('subscriptions/billing:modifyPushConfig', { pushConfig }), refusal);
});

test('a reload leaves alone what the API made', async (t) => {
  const gateway = await startGateway(t, shop());
  const made = await gateway.api.put('subscriptions/audit', { topic: topicName('orders') });

  await gateway.reload(shop({ ack_deadline_seconds: 30 }));

  assert.deepEqual(await gateway.api.get('subscriptions/audit'), made);
  assert.deepEqual(gateway.logged('resource is no longer declared'), []);
});
