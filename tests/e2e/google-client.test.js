// Programs written with Google's own library, changed only by PUBSUB_EMULATOR_HOST.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { googleClient } from './support/google.js';
import {
  assertSameMembers,
  deadLetterAfter,
  defer,
  freePort,
  numbered,
  onlyIsolated,
  shop,
  startGateway,
  subscriptionName,
  throughout,
  topicName,
  until,
} from './support/index.js';
import { drain } from './support/queues.js';

const [INVALID_ARGUMENT, NOT_FOUND, ALREADY_EXISTS, UNIMPLEMENTED] = [3, 5, 6, 12];
const namesOf = ([resources]) => resources.map(({ name }) => name.split('/').at(-1));
const textsOf = (messages) => messages.map(({ data }) => data.toString());

async function start(t, config, options) {
  const gateway = await startGateway(t, config);
  return { gateway, api: gateway.api, client: await googleClient(t, gateway, options) };
}

/** Returns the list to which each message is added before `handle` gets it. */
function listen(t, client, handle, options) {
  const subscription = client.subscription('billing', options);
  const messages = [];
  subscription.on('error', assert.ifError);
  subscription.on('message', (message) => messages.push(message) && handle(message));
  defer(t, () => subscription.close());
  return messages;
}

const ack = (message) => message.ack();

for (const transport of ['grpc', 'rest']) {
  test(`${transport}: topics and subscriptions are managed`, onlyIsolated, async (t) => {
    const { client } = await start(t, {}, { transport });
    const [topic] = await client.createTopic({ name: 'orders', labels: { team: 'shop' } });
    await client.createTopic('a+b%c');
    const [billing] = await topic.createSubscription('billing', {
      filter: 'attributes:paid',
      enableMessageOrdering: true,
      retryPolicy: { minimumBackoff: { seconds: 1, nanos: 5e8 } },
      deadLetterPolicy: { deadLetterTopic: topicName('a+b%c') },
    });

    await topic.setMetadata({ messageRetentionDuration: { seconds: 600 } });
    await billing.setMetadata({ ackDeadlineSeconds: 30 });
    await billing.modifyPushConfig({ pushEndpoint: 'https://127.0.0.1:1/hook' });

    assert.deepEqual((await topic.getMetadata())[0].labels, { team: 'shop' });
    const [settings] = await billing.getMetadata();
    assert.equal(settings.ackDeadlineSeconds, 30);
    assert.equal(settings.filter, 'attributes:paid');
    assert.equal(settings.retryPolicy.minimumBackoff.nanos, 5e8);
    assert.equal(settings.deadLetterPolicy.maxDeliveryAttempts, 5);
    assert.equal(settings.pushConfig.pushEndpoint, 'https://127.0.0.1:1/hook');
    assert.equal(Number(settings.topicMessageRetentionDuration.seconds), 600);
    const firstPage = await client.getTopics({ pageSize: 1, autoPaginate: false });
    assert.deepEqual(namesOf(firstPage), ['a+b%c']);
    assert.deepEqual(namesOf(await client.getTopics(firstPage[1])), ['orders']);
    assert.deepEqual(namesOf(await client.getSubscriptions()), ['billing']);
    assert.deepEqual(namesOf(await topic.getSubscriptions()), ['billing']);

    await client.detachSubscription('billing');
    assert.deepEqual(await billing.detached(), [true]);
    await billing.delete();
    await topic.delete();
    assert.deepEqual(namesOf(await client.getTopics()), ['a+b%c']);
    assert.deepEqual(namesOf(await client.getSubscriptions()), []);
  });

  test(`${transport}: publish, pull, snapshot and seek`, onlyIsolated, async (t) => {
    const billing = { enable_message_ordering: true, retain_acked_messages: true };
    const { api, client } = await start(t, shop(billing), { transport });
    const { v1 } = await import('@google-cloud/pubsub');
    const subscriber = new v1.SubscriberClient(await client.getClientConfig());
    defer(t, () => subscriber.close());
    const subscription = subscriptionName('billing');
    const topic = client.topic('orders', { messageOrdering: true });
    const publish = (text) =>
      topic.publishMessage({ data: Buffer.from(text), attributes: { é: text }, orderingKey: 'k' });

    const ids = await Promise.all(numbered(250).map(publish));
    const [{ receivedMessages }] = await subscriber.pull({ subscription, maxMessages: 200 });
    const ackIds = receivedMessages.map(({ ackId }) => ackId);
    await subscriber.modifyAckDeadline({ subscription, ackIds, ackDeadlineSeconds: 60 });
    await subscriber.acknowledge({ subscription, ackIds });

    assert.deepEqual(
      receivedMessages.map(({ message }) => [message.messageId, message.attributes.é]),
      numbered(200).map((text, index) => [ids[index], text]),
    );
    const [snapshot] = await client.subscription('billing').createSnapshot('before');
    assert.deepEqual(namesOf(await client.getSnapshots()), ['before']);
    await drain(api);
    await snapshot.seek();
    assert.deepEqual(await drain(api), numbered(250).slice(200));
    await snapshot.delete();
    await client.subscription('billing').seek(new Date(Date.now() - 60_000));
    assert.deepEqual(await drain(api), numbered(250));
  });

  test(`${transport}: what Penstock lacks is refused by name`, onlyIsolated, async (t) => {
    const { client } = await start(t, shop(), { transport });
    // Over REST, this version of the library passes on the HTTP status.
    const refusal = (name, code = INVALID_ARGUMENT, httpCode = 400) => ({
      code: transport === 'grpc' ? code : httpCode,
      message: new RegExp(name),
    });
    const messageTransforms = [{ javascriptUdf: { functionName: 'f', code: 'function f() {}' } }];

    for (const [name, settings] of Object.entries({
      schema_settings: { schemaSettings: { schema: 'projects/test/schemas/order' } },
      kms_key_name: { kmsKeyName: 'key' },
      message_storage_policy: { messageStoragePolicy: { allowedPersistenceRegions: ['eu'] } },
      ingestion_data_source_settings: {
        ingestionDataSourceSettings: { cloudStorage: { bucket: 'b' } },
      },
      message_transforms: { messageTransforms },
    }))
      await assert.rejects(client.createTopic({ name: 'new', ...settings }), refusal(name));
    for (const [name, settings] of Object.entries({
      enable_exactly_once_delivery: { enableExactlyOnceDelivery: true },
      bigquery_config: { bigqueryConfig: { table: 'p.d.t' } },
      cloud_storage_config: { cloudStorageConfig: { bucket: 'b' } },
      message_transforms: { messageTransforms },
    }))
      await assert.rejects(client.createSubscription('orders', 'new', settings), refusal(name));

    for await (const schema of client.listSchemas('BASIC', { autoPaginate: false }))
      assert.fail(schema.name);
    await assert.rejects(
      client.createSchema('order', 'AVRO', '{}'),
      refusal('schemas', UNIMPLEMENTED, 501),
    );
    await assert.rejects(client.createTopic('orders'), refusal('orders', ALREADY_EXISTS, 409));
    await assert.rejects(client.topic('none').getMetadata(), refusal('none', NOT_FOUND, 404));
  });
}

test('gzipped publishes reach several subscribers, each message once', onlyIsolated, async (t) => {
  const { api, client, gateway } = await start(t, shop(), {
    'grpc.default_compression_algorithm': 2,
  });
  const options = { flowControl: { maxMessages: 20 }, batching: { maxMilliseconds: 5 } };
  const other = await googleClient(t, gateway);
  const lists = [client, other].map((each) => listen(t, each, ack, options));
  const topic = client.topic('orders');

  await Promise.all(
    numbered(1000, 100).map((text) => topic.publishMessage({ data: Buffer.from(text) })),
  );

  await api.untilStatus('billing', { acked: 1000 });
  assertSameMembers(textsOf(lists.flat()), numbered(1000, 100));
  assert(lists.every((list) => list.length > 0));
});

test("a subscriber's flow control leaves the rest in the queue", onlyIsolated, async (t) => {
  const { api, client } = await start(t, shop());
  await api.publish('orders', numbered(50));
  let handle = () => {};

  const messages = listen(t, client, (message) => handle(message), {
    flowControl: { maxMessages: 5 },
    streamingOptions: { maxStreams: 1 },
    batching: { maxMilliseconds: 5 },
  });

  await until(() => messages.length === 5);
  await throughout(200, async () => assert.equal((await api.status('billing')).inFlight, 5));
  handle = ack;
  messages.forEach(ack);
  await api.untilStatus('billing', { acked: 50 });
});

test('nacks count up to the dead-letter topic', onlyIsolated, async (t) => {
  const { api, client } = await start(t, shop(deadLetterAfter(3)));
  await api.publish('orders', ['bad']);

  const messages = listen(t, client, (message) => message.nack());

  await api.receive('dead-letters', 1);
  assert.deepEqual(
    messages.map(({ deliveryAttempt }) => deliveryAttempt),
    [1, 2, 3],
  );
});

test('the library keeps a message past its ack deadline', onlyIsolated, async (t) => {
  const { api, client } = await start(t, shop());
  const { Duration } = await import('@google-cloud/pubsub');
  const deadline = Duration.from({ seconds: 2 });
  const messages = listen(t, client, () => {}, {
    minAckDeadline: deadline,
    maxAckDeadline: deadline,
  });
  await api.publish('orders', ['slow']);
  await until(() => messages.length);

  await throughout(3000, () => assert.equal(messages.length, 1));

  messages[0].ack();
  await api.untilStatus('billing', { acked: 1 });
});

test('a subscriber and a publisher carry on after a restart', onlyIsolated, async (t) => {
  const config = { ...shop(), listen: `127.0.0.1:${await freePort()}` };
  const { client, gateway } = await start(t, config);
  const messages = listen(t, client, ack);
  const publish = (text) => client.topic('orders').publishMessage({ data: Buffer.from(text) });
  await publish('before');
  await gateway.api.untilStatus('billing', { acked: 1 });

  await gateway.stop();
  await Promise.all([publish('during'), gateway.start()]);

  await gateway.api.untilStatus('billing', { acked: 2 });
  assert.deepEqual(textsOf(messages), ['before', 'during']);
});

test('a subscriber of a missing subscription gets an error', onlyIsolated, async (t) => {
  const { client } = await start(t, shop());

  const subscription = client.subscription('none').on('message', ack);
  subscription.on('error', () => {});

  assert.equal((await once(subscription, 'error'))[0].code, NOT_FOUND);
});
