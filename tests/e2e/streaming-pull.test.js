// StreamingPull, driven request by request.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { googleClient } from './support/google.js';
import {
  assertBetween,
  assertSameMembers,
  defer,
  numbered,
  onlyIsolated,
  shop,
  startGateway,
  startRedis,
  subscriptionName,
  texts,
  throughout,
  until,
} from './support/index.js';
import { subscribe } from './support/queues.js';

const [INVALID_ARGUMENT, NOT_FOUND, FAILED_PRECONDITION] = [3, 5, 9];
const idsOf = (received) => received.map(({ ackId }) => ackId);

/** `open` starts a stream on "billing". All of them share one connection, and so one worker. */
async function start(t, config = shop()) {
  const gateway = await startGateway(t, config);
  const client = await googleClient(t, gateway);
  const { v1 } = await import('@google-cloud/pubsub');
  const subscriber = new v1.SubscriberClient(await client.getClientConfig());
  defer(t, () => subscriber.close());
  await subscriber.initialize();

  function open(first) {
    const call = subscriber.streamingPull();
    const stream = { responses: [], received: [], write: (request) => call.write(request) };
    call.on('data', (response) => {
      stream.responses.push(response);
      for (const { ackId, message } of response.receivedMessages)
        stream.received.push({ ackId, text: message.data.toString() });
    });
    call.on('error', (error) => (stream.error = error));
    stream.failure = () => until(() => stream.error);
    stream.reaches = (count) => until(() => stream.received.length >= count);
    stream.stopsAt = async (count) => {
      await stream.reaches(count);
      await throughout(100, () => assert.equal(stream.received.length, count));
    };
    stream.ping = () => {
      const before = stream.responses.length;
      call.write({});
      return until(() => stream.responses[before]);
    };
    stream.cancel = () => call.cancel();
    defer(t, stream.cancel);
    const subscription = subscriptionName('billing');
    call.write({ subscription, streamAckDeadlineSeconds: 600, ...first });
    return stream;
  }
  return { api: gateway.api, open };
}

test('a limit on messages is freed by acks, wherever they arrive', onlyIsolated, async (t) => {
  const config = { ...shop(), redis: { url: (await startRedis(t)).url } };
  const { api, open } = await start(t, config);
  const other = await startGateway(t, config);
  await api.publish('orders', numbered(100));
  const stream = open({ maxOutstandingMessages: 10 });
  await stream.stopsAt(10);
  const began = performance.now();

  stream.write({ ackIds: idsOf(stream.received.slice(0, 3)) });
  await stream.stopsAt(13);
  await api.acknowledge('billing', stream.received.slice(3, 5));
  await stream.stopsAt(15);
  await other.api.acknowledge('billing', stream.received.slice(5, 6));
  await stream.stopsAt(16);
  await other.api.modifyAckDeadline('billing', stream.received.slice(6, 8), 0);
  await stream.stopsAt(18);
  await api.post('subscriptions/billing:seek', { time: '2000-01-01T00:00:00Z' });
  await stream.stopsAt(28);

  assert(performance.now() - began < 9000, 'it took the periodic check to notice');
});

test('a limit on bytes is passed by one message at most', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  await api.publish('orders', numbered(20, 1000));

  const stream = open({ maxOutstandingBytes: 3500 });
  await stream.stopsAt(4);
  await api.acknowledge('billing', stream.received.slice(0, 2));
  await stream.stopsAt(6);

  await open({ maxOutstandingBytes: 1 }).stopsAt(1);
});

test('a stream nacks, extends and lets leases lapse', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  await api.publish('orders', ['nacked', 'extended', 'forgotten']);
  const stream = open({ streamAckDeadlineSeconds: 1, maxOutstandingMessages: 3 });
  await stream.reaches(3);

  stream.write({
    streamAckDeadlineSeconds: 600,
    modifyDeadlineAckIds: idsOf(stream.received.slice(0, 2)),
    modifyDeadlineSeconds: [0, 600],
  });

  await stream.stopsAt(5);
  assert.deepEqual(texts(stream.received.slice(3)), ['nacked', 'forgotten']);
});

test('a late extension does not undo a nack', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  await api.publish('orders', ['nacked']);
  const [{ ackId }] = await api.pull('billing');

  const stream = open({ modifyDeadlineAckIds: [ackId, ackId], modifyDeadlineSeconds: [0, 600] });

  await stream.stopsAt(1);
});

test('ack IDs outlive their stream', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  await api.publish('orders', numbered(3));
  const first = open();
  await first.reaches(3);

  first.cancel();
  const second = open({ ackIds: idsOf(first.received) });

  await api.untilStatus('billing', { acked: 3 });
  assert.deepEqual(second.received, []);
});

test('a heartbeat is answered, even early or at the limit', onlyIsolated, async (t) => {
  const { api, open } = await start(t, shop({ enable_message_ordering: true }));
  const stream = open({ maxOutstandingMessages: 1 });

  await stream.ping();
  await api.publish('orders', numbered(2));
  await stream.reaches(1);
  const { receivedMessages } = await stream.ping();

  assert.deepEqual(receivedMessages, []);
  for (const { subscriptionProperties } of stream.responses)
    assert.notEqual(subscriptionProperties?.messageOrderingEnabled, false);
  assert.equal(stream.responses.at(-1).subscriptionProperties.messageOrderingEnabled, true);
});

test('streams take turns', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  const streams = [open(), open(), open()];
  for (const stream of streams) await stream.ping();
  const all = () => streams.flatMap(({ received }) => received);

  for (const [index, text] of numbered(30).entries()) {
    await api.publish('orders', [text]);
    await until(() => all().length > index);
  }

  assertSameMembers(texts(all()), numbered(30));
  for (const { received } of streams) assertBetween(received.length, 9, 11);
});

test('a key stays on its stream while it has messages out', onlyIsolated, async (t) => {
  const { api, open } = await start(t, shop({ enable_message_ordering: true }));
  const publish = (data) => api.publish('orders', [{ data, orderingKey: 'key' }]);
  const first = open();
  await publish('first');
  await first.reaches(1);

  const second = open();
  await publish('second');

  await second.stopsAt(0);
  first.write({ ackIds: idsOf(first.received) });
  await until(() => first.received.length + second.received.length === 2);
});

test('a request that breaks the protocol ends its stream', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  await api.publish('orders', ['held']);
  const ackIds = idsOf(await api.pull('billing'));

  for (const [first, later, cause] of [
    [{ subscription: '' }, {}, /name/],
    [{ streamAckDeadlineSeconds: 0 }, {}, /stream_ack_deadline_seconds/],
    [{}, { streamAckDeadlineSeconds: 601 }, /stream_ack_deadline_seconds/],
    [{}, { maxOutstandingMessages: 1 }, /first request/],
    [{}, { maxOutstandingBytes: 1 }, /first request/],
    [{}, { subscription: subscriptionName('dead-letters'), ackIds }, /first request/],
    [{}, { ackIds: ['nonsense'] }, /ack ID/],
    [{}, { modifyDeadlineAckIds: ackIds }, /differ in length/],
    [{}, { modifyDeadlineAckIds: ackIds, modifyDeadlineSeconds: [-1] }, /deadline/],
  ]) {
    const stream = open(first);
    stream.write(later);
    const { code, details } = await stream.failure();
    assert.equal(code, INVALID_ARGUMENT);
    assert.match(details, cause);
  }
  assert.equal((await api.status('billing')).inFlight, 1);
});

test('a stream ends when its subscription can no longer be pulled', onlyIsolated, async (t) => {
  const { api, open } = await start(t);
  const pushConfig = { pushEndpoint: 'https://127.0.0.1:1/' };

  for (const [id, change, code] of [
    ['deleted', (path) => api.delete(path), NOT_FOUND],
    ['detached', (path) => api.post(`${path}:detach`), FAILED_PRECONDITION],
    ['pushed', (path) => api.post(`${path}:modifyPushConfig`, { pushConfig }), FAILED_PRECONDITION],
  ]) {
    await subscribe(api, id);
    const stream = open({ subscription: subscriptionName(id) });
    await stream.ping();
    await change(`subscriptions/${id}`);
    assert.equal((await stream.failure()).code, code);
  }
});
