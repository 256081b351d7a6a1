// What the audit log records, and what nothing may record.
import assert from 'node:assert/strict';
import { readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Callers, auditEntries, principal, tlsSettings, tokenOf } from './support/callers.js';
import {
  deadLetterAfter,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  temporaryFolder,
  topicName,
  until,
} from './support/index.js';

const [admin, guest] = [tokenOf('admin'), tokenOf('guest')];
const secured = {
  tls: tlsSettings(),
  auth: { principals: [principal('admin', 'admin'), principal('guest')] },
};
const messages = [{ data: 'YQ==' }];

test('changes, denials and system events are recorded, and reads when asked for', async (t) => {
  const config = { ...secured, topics: [{ name: 'orders' }, { name: 'former' }] };
  const gateway = await startGateway(t, config);
  const callers = new Callers(t, gateway);
  await callers.rest(
    admin,
    'PUT topics/made',
    { labels: { a: 'b' } },
    { 'user-agent': 'tool "1"' },
  );
  await callers.rest(admin, 'GET topics/made');
  await callers.rest(guest, 'DELETE topics/made');
  await callers.rest(guest, 'POST topics/made:publish', { messages });
  await callers.rest(undefined, 'GET topics');
  await gateway.reload({
    ...config,
    audit: { data_access: true },
    topics: [{ name: 'orders', labels: { a: 'b' } }],
  });
  await callers.rest(admin, 'POST topics/made:publish', { messages });
  await callers.rest(admin, 'GET topics/made');
  await callers.rest(admin, 'PUT subscriptions/brief', {
    topic: topicName('made'),
    expirationPolicy: { ttl: '1s' },
  });
  await until(() => auditEntries(gateway).some(({ methodName }) => /Expire/.test(methodName)));

  const entries = auditEntries(gateway);
  const summarise = ({ log, methodName, resourceName = '-', status }) =>
    `${log} ${methodName.split('.').pop()} ${resourceName.split('/').pop()} ${status.code ?? 0}`;
  assert.deepEqual(entries.map(summarise), [
    'system_event CreateDeclaredTopic orders 0',
    'system_event CreateDeclaredTopic former 0',
    'activity CreateTopic made 0',
    'activity DeleteTopic made 7',
    'policy Publish made 7',
    'policy Authenticate topics 16',
    'system_event UpdateDeclaredTopic orders 0',
    'system_event ReleaseDeclaredTopic former 0',
    'system_event ReloadConfiguration - 0',
    'data_access GetTopic made 0',
    'activity CreateSubscription brief 0',
    'system_event InternalExpireInactiveSubscription brief 0',
  ]);
  assert.equal(entries[2].logName, 'projects/test/logs/cloudaudit.googleapis.com%2Factivity');
  assert.deepEqual(entries[2].protoPayload, {
    '@type': 'type.googleapis.com/google.cloud.audit.AuditLog',
    serviceName: 'pubsub.googleapis.com',
    methodName: 'google.pubsub.v1.Publisher.CreateTopic',
    resourceName: topicName('made'),
    authenticationInfo: {
      principalEmail: 'admin@example.com',
      principalSubject: 'user:admin@example.com',
    },
    authorizationInfo: [
      { resource: 'projects/test', permission: 'pubsub.topics.create', granted: true },
    ],
    requestMetadata: { callerIp: '127.0.0.1', callerSuppliedUserAgent: 'tool "1"' },
    request: { name: topicName('made'), labels: { a: 'b' } },
    status: {},
  });
  assert.equal(entries[3].authorizationInfo[0].granted, false);
  assert.equal(entries[3].request, undefined);

  const earliestTime = Buffer.from('0880808080808080808001', 'hex');
  const update = { 1: { 1: 'projects/test/snapshots/absent', 3: earliestTime } };
  assert.equal(await callers.grpc(admin, '/google.pubsub.v1.Subscriber/UpdateSnapshot', update), 5);
});

test('a file can be rotated, and a flood of denials is counted instead of written', async (t) => {
  const file = join(temporaryFolder(t), 'audit.log');
  const config = { ...secured, audit: { file } };
  const gateway = await startGateway(t, config);
  const callers = new Callers(t, gateway);
  renameSync(file, `${file}.1`);
  await gateway.reload(config);
  await Promise.all(Array.from({ length: 900 }, () => callers.grpc(undefined, '/a/b', {})));
  await callers.rest(admin, 'PUT topics/made');
  await gateway.stop();

  const text = readFileSync(file, 'utf8');
  const leftOut = gateway
    .logged(/denials were left out/)
    .reduce((sum, { count }) => sum + count, 0);
  assert(leftOut > 0);
  assert.equal(text.match(/Gateway.Authenticate/g).length + leftOut, 900);
  assert.match(text, /CreateTopic/);
  assert.equal(statSync(file).mode & 0o777, 0o600);
});

test('no planted secret reaches a reply, a log, a status or Redis', async (t) => {
  const redis = await startRedis(t, { rdbcompression: 'no' });
  await redis.call('ACL', 'SETUSER', 'gateway', 'on', '>planted-password', '~*', '&*', '+@all');
  const endpoint = await startEndpoint(t, () => 400);
  const key = Buffer.from('planted-key-for-encryption-01234');
  const config = {
    ...secured,
    ...shop({ ...pushTo({ url: `${endpoint.url}?key=in-the-url` }), ...deadLetterAfter(1) }),
    log_level: 'debug',
    audit: { data_access: true },
    redis: { url: redis.url.replace('//', '//gateway:planted-password@') },
    encryption: { keys: [{ id: 'one', key: key.toString('base64') }] },
  };
  const gateway = await startGateway(t, config);
  const callers = new Callers(t, gateway);
  const message = {
    data: Buffer.from('in-the-message').toString('base64'),
    attributes: { note: 'in-the-message' },
  };
  for (const token of [admin, guest, tokenOf('stranger')]) {
    await callers.rest(token, 'POST topics/orders:publish', { messages: [message] });
    await callers.rest(token, 'GET topics?key=planted-parameter');
    for (const pushEndpoint of [
      'https://localhost/in-the-url?in-the-url',
      'https://a:planted@localhost/',
    ])
      await callers.rest(token, 'PUT subscriptions/made', {
        topic: topicName('orders'),
        filter: 'attributes:never',
        pushConfig: { pushEndpoint },
      });
  }
  await until(
    async () => (await callers.rest(admin, 'GET subscriptions/dead-letters:peek')).body.messages,
  );
  const status = await until(async () => {
    const { body } = await callers.rest(admin, 'GET subscriptions/billing:status');
    return body.recentFailures && body;
  });
  assert.equal(status.recentFailures[0].status, 400);
  for (const path of ['subscriptions', 'subscriptions:status', '/readyz', '/metrics'])
    await callers.rest(admin, `GET ${path}`);
  await assert.rejects(
    gateway.reload({
      ...config,
      auth: { principals: [{ ...principal('admin'), token: 'planted' }] },
    }),
  );
  const { output } = gateway.child;
  await gateway.stop();
  await redis.call('SAVE');

  const dump = readFileSync(join(redis.settings.dir, 'dump.rdb'), 'latin1');
  const logs = output.join('\n');
  assert.match(dump, /subscriptions\/billing/);
  assert.match(logs, /"pushEndpoint":"https:\/\/localhost"/);
  const tlsKey = readFileSync(secured.tls.key_file, 'utf8').split('\n')[1];
  const places = { dump, logs, replies: callers.replies.join('\n') };
  for (const [place, text] of Object.entries(places))
    for (const secret of ['planted', key.toString('base64'), tlsKey])
      assert(!text.includes(secret), `${secret} is in the ${place}`);
  // These are stored, and shown to those who may read them.
  for (const secret of ['in-the-url', 'in-the-message', message.data])
    assert(!(logs + JSON.stringify(status)).includes(secret), secret);
});
