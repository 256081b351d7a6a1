// Topics and subscriptions through the REST API.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertSameMembers,
  numbered,
  startEndpoint,
  startGateway,
  subscriptionName,
  texts,
  topicName,
} from './support/index.js';

const NOT_FOUND = { code: 404, status: 'NOT_FOUND' };
const INVALID = { code: 400, status: 'INVALID_ARGUMENT' };
const topic = topicName('orders');

async function startWithTopic(t) {
  const { api } = await startGateway(t);
  await api.put('topics/orders');
  return api;
}

test('a topic is created, read, updated and deleted', async (t) => {
  const { api } = await startGateway(t);
  const created = await api.put('topics/orders', { labels: { team: 'shop' } });
  assert.equal(created.name, topic);
  assert.deepEqual(await api.get('topics/orders'), created);
  await assert.rejects(api.put('topics/orders'), {
    code: 409,
    status: 'ALREADY_EXISTS',
    message: 'Resource already exists in the project (resource=orders).',
  });

  await api.patch('topics/orders', { topic: { labels: { tier: 'gold' } }, updateMask: 'labels' });
  assert.deepEqual((await api.get('topics/orders')).labels, { tier: 'gold' });

  assert.deepEqual(await api.delete('topics/orders'), {});
  assert.deepEqual((await api.request('GET', 'topics/orders')).body, {
    error: { ...NOT_FOUND, message: 'Resource not found (resource=orders).' },
  });
});

test('a subscription gets its defaults, and an update touches only what is masked', async (t) => {
  const api = await startWithTopic(t);
  const created = await api.put('subscriptions/billing', { topic, labels: { team: 'shop' } });
  assert.equal(created.name, subscriptionName('billing'));
  assert.equal(created.ackDeadlineSeconds, 10);
  assert.equal(created.messageRetentionDuration, '604800s');
  assert.deepEqual(created.pushConfig, {});

  const updated = await api.patch('subscriptions/billing', {
    subscription: { ackDeadlineSeconds: 30, messageRetentionDuration: '600s' },
    updateMask: 'ackDeadlineSeconds,labels',
  });
  assert.equal(updated.ackDeadlineSeconds, 30);
  assert.equal(updated.messageRetentionDuration, '604800s');
  assert.equal(updated.labels, undefined);
  assert.deepEqual(await api.get('subscriptions/billing'), updated);

  for (const updateMask of ['', 'topic', 'filter', 'colour']) {
    const update = api.patch('subscriptions/billing', { subscription: { topic }, updateMask });
    await assert.rejects(update, INVALID, updateMask);
  }
});

test('bad names and settings are refused', async (t) => {
  const api = await startWithTopic(t);
  for (const id of ['ab', '1st', 'google', 'a'.repeat(256), 'a{b}']) {
    await assert.rejects(api.put(`topics/${id}`), INVALID, id);
  }
  const create = (fields) => api.put('subscriptions/billing', { topic, ...fields });
  await assert.rejects(create({ colour: 'red' }), { ...INVALID, message: /colour/ });
  await assert.rejects(create({ ackDeadlineSeconds: 601 }), INVALID);
  await assert.rejects(create({ bigqueryConfig: { table: 'sales' } }), /bigquery/i);
  await assert.rejects(create({ pushConfig: { pushEndpoint: 'ftp://127.0.0.1/' } }), INVALID);
  await assert.rejects(create({ topic: topicName('absent') }), NOT_FOUND);
  const deadLetterPolicy = { deadLetterTopic: topicName('absent') };
  await assert.rejects(create({ deadLetterPolicy }), NOT_FOUND);
  assert.deepEqual(await api.get('subscriptions'), {});
});

test('lists come in pages, and hold one project only', async (t) => {
  const api = await startWithTopic(t);
  const ids = numbered(5).map((number) => `item-${number}`);
  for (const id of ids) {
    await api.put(`topics/${id}`);
    await api.put(`subscriptions/${id}`, { topic });
  }
  await api.put('/v1/projects/test-other/topics/foreign');

  const names = async (path, field) => {
    const pages = await api.pages(path, field, 2);
    assert(pages.every((page) => page.length <= 2));
    return pages.flat().map((item) => item.name ?? item);
  };
  assertSameMembers(await names('topics', 'topics'), [topic, ...ids.map(topicName)]);
  for (const path of ['subscriptions', 'topics/orders/subscriptions']) {
    assertSameMembers(await names(path, 'subscriptions'), ids.map(subscriptionName));
  }
});

test('a deleted topic leaves its backlog, and its successor does not adopt it', async (t) => {
  const api = await startWithTopic(t);
  await api.put('subscriptions/billing', { topic });
  await api.publish('orders', ['old']);

  await api.delete('topics/orders');
  await assert.rejects(api.publish('orders', ['refused']), NOT_FOUND);
  await api.put('topics/orders');
  await api.publish('orders', ['new']);

  assert.equal((await api.get('subscriptions/billing')).topic, '_deleted-topic_');
  assert.deepEqual(texts(await api.receive('billing', 1)), ['old']);
});

test('a subscription that is deleted and made again starts empty', async (t) => {
  const api = await startWithTopic(t);
  await api.put('subscriptions/billing', { topic });
  await api.publish('orders', ['old']);

  await api.delete('subscriptions/billing');
  await assert.rejects(api.pull('billing'), NOT_FOUND);
  await api.put('subscriptions/billing', { topic });
  await api.publish('orders', ['new']);

  assert.deepEqual(texts(await api.receive('billing', 1)), ['new']);
});

test('modifyPushConfig switches between pull and push, and the backlog follows', async (t) => {
  const endpoint = await startEndpoint(t);
  const api = await startWithTopic(t);
  const modify = (pushConfig) => api.post('subscriptions/billing:modifyPushConfig', { pushConfig });
  await api.put('subscriptions/billing', { topic });
  await api.publish('orders', ['pushed']);

  await modify({ pushEndpoint: endpoint.url });
  await api.untilStatus('billing', { acked: 1 });
  await assert.rejects(api.pull('billing'), { status: 'FAILED_PRECONDITION' });

  await modify({});
  await api.publish('orders', ['pulled']);
  assert.deepEqual(texts(await api.receive('billing', 1)), ['pulled']);
  assert.deepEqual(texts(endpoint.deliveries), ['pushed']);
});
