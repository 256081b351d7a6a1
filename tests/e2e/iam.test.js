// Who may do what.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Callers, memberOf, principal, tlsSettings, tokenOf } from './support/callers.js';
import {
  deadLetterAfter,
  repository,
  shop,
  startGateway,
  startRedis,
  subscriptionName,
  topicName,
  until,
} from './support/index.js';

const [PERMISSION_DENIED, UNAVAILABLE, UNAUTHENTICATED] = [7, 14, 16];
const ROLES = ['publisher', 'subscriber', 'viewer', 'editor', 'admin'];
const [admin, guest] = [tokenOf('admin'), tokenOf('guest')];
const STREAMING_PULL = '/google.pubsub.v1.Subscriber/StreamingPull';

const outsider = {
  ...principal('outsider'),
  grants: [{ project: 'tes', roles: ['roles/pubsub.admin'] }],
};
const principals = [...ROLES.map((role) => principal(role, role)), principal('guest'), outsider];

async function start(t, settings = {}) {
  const config = {
    tls: tlsSettings(),
    auth: { principals },
    ...shop(deadLetterAfter(5)),
    ...settings,
  };
  const gateway = await startGateway(t, config);
  const callers = new Callers(t, gateway);
  const status = async (...request) => (await callers.rest(...request)).status;
  async function grant(path, role, member = memberOf('guest')) {
    const bindings = role ? [{ role: `roles/pubsub.${role}`, members: [member] }] : [];
    assert.equal(await status(admin, `POST ${path}:setIamPolicy`, { policy: { bindings } }), 200);
  }
  return { gateway, config, callers, status, grant };
}

/** The rows of the gateway's own table, as "Name", with their gRPC path and REST verb. */
function tableOfMethods() {
  const source = readFileSync(join(repository, 'src/api/methods.c'), 'utf8');
  const table = source.slice(source.indexOf('api_methods[] = {\n'), source.indexOf('    {0},'));
  return table.match(/^ {4}[^ /].*/gm).map((row) => {
    const [, service, name, verb] = row.match(/[({](\w+), "([^"]+)", (?:"(\S+) |NULL)/);
    const prefix = source.match(`#define ${service} "(.*)"`)?.[1];
    return { name, verb, path: prefix && `/${prefix}/${name === '*' ? 'GetSchema' : name}` };
  });
}

const [WRITERS, READERS] = ['editor admin', 'viewer editor admin'];
const [CONSUMERS, ANYONE] = ['subscriber editor admin', `${ROLES.join(' ')} guest outsider`];
const [T, S, N] = ['topics/absent', 'subscriptions/absent', 'snapshots/absent'];
const nested = (name) => ({ 1: { 1: name } });

/** The REST path, who may call, and what else the request needs: in JSON, and by field number. */
const expectations = {
  Publish: [`${T}:publish`, 'publisher editor admin'],
  CreateTopic: ['topics/x', WRITERS],
  GetTopic: [T, READERS],
  UpdateTopic: [T, WRITERS, {}, nested],
  DeleteTopic: [T, WRITERS],
  ListTopics: ['topics', READERS],
  ListTopicSubscriptions: [`${T}/subscriptions`, READERS],
  ListTopicSnapshots: [`${T}/snapshots`, READERS],
  DetachSubscription: [`${S}:detach`, WRITERS],
  Pull: [`${S}:pull`, CONSUMERS],
  StreamingPull: [S, CONSUMERS],
  Acknowledge: [`${S}:acknowledge`, CONSUMERS],
  ModifyAckDeadline: [`${S}:modifyAckDeadline`, CONSUMERS],
  CreateSubscription: [
    S,
    WRITERS,
    { topic: topicName('absent') },
    (name) => ({ 1: name, 2: topicName('absent') }),
  ],
  GetSubscription: [S, READERS],
  UpdateSubscription: [S, WRITERS, {}, nested],
  DeleteSubscription: [S, WRITERS],
  ListSubscriptions: ['subscriptions', READERS],
  ModifyPushConfig: [`${S}:modifyPushConfig`, WRITERS],
  Seek: [`${S}:seek`, CONSUMERS],
  CreateSnapshot: [
    N,
    WRITERS,
    { subscription: subscriptionName('absent') },
    (name) => ({ 1: name, 2: subscriptionName('absent') }),
  ],
  GetSnapshot: [N, READERS],
  UpdateSnapshot: [N, WRITERS, {}, nested],
  DeleteSnapshot: [N, WRITERS],
  ListSnapshots: ['snapshots', READERS],
  ListProjects: ['/v1/projects', ANYONE],
  GetStatus: [`${S}:status`, READERS],
  ListStatuses: ['subscriptions:status', READERS],
  ListAttempts: [`${S}:attempts`, READERS],
  Peek: [`${S}:peek`, CONSUMERS],
  Pause: [`${S}:pause`, WRITERS],
  Resume: [`${S}:resume`, WRITERS],
  RotateSecret: [`${S}:rotateSecret`, WRITERS],
  Redrive: [`${S}:redrive`, CONSUMERS],
  ListSchemas: ['schemas', READERS],
  '*': ['schemas/absent', ANYONE],
  GetIamPolicy: [`${T}:getIamPolicy`, 'admin'],
  SetIamPolicy: [`${S}:setIamPolicy`, 'admin'],
  TestIamPermissions: [`${N}:testIamPermissions`, ANYONE],
};

test('every method, by both protocols, lets in exactly the roles that it should', async (t) => {
  const { callers, status } = await start(t);
  const table = tableOfMethods();
  assert.deepEqual(new Set(table.map(({ name }) => name)), new Set(Object.keys(expectations)));

  for (const { name, verb, path } of table) {
    const [target, allowed, body, fieldsFor = (resource) => ({ 1: resource })] = expectations[name];
    const subject = `projects/test${target.match(/^\w+\/\w+/) ? `/${target.match(/^\w+\/\w+/)[0]}` : ''}`;
    const doors = [];
    if (verb) {
      const route = `${verb === '*' ? 'GET' : verb} ${target}`;
      doors.push([(token) => status(token, route, body), 401, 403]);
    }
    if (path) {
      const call = (token) => callers.grpc(token, path, fieldsFor(subject));
      doors.push([call, UNAUTHENTICATED, PERMISSION_DENIED]);
    }
    assert(doors.length > 0);
    for (const [call, unknown, denied] of doors) {
      assert.equal(await call(undefined), unknown, name);
      assert.equal(await call(tokenOf('stranger')), unknown, name);
      const admitted = [];
      for (const who of ANYONE.split(' '))
        if (![unknown, denied].includes(await call(tokenOf(who)))) admitted.push(who);
      assert.equal(admitted.join(' '), allowed, `${name}, denied as ${denied}`);
    }
  }
});

test('a denial reads the same whether or not the resource exists', async (t) => {
  const { callers } = await start(t);
  for (const route of [
    'GET subscriptions/ID',
    'POST subscriptions/ID:detach',
    'POST subscriptions/ID:redrive',
    'POST subscriptions/ID:testIamPermissions',
  ]) {
    const replies = [];
    for (const id of ['billing', 'missing']) {
      const { body } = await callers.rest(guest, route.replace('ID', id));
      replies.push(JSON.stringify(body).replace(id, 'ID'));
    }
    assert.equal(replies[0], replies[1]);
  }
});

test('each further resource that a call touches needs its own permission', async (t) => {
  const editor = {
    ...principal('guest'),
    grants: [{ project: 'own', roles: ['roles/pubsub.editor'] }],
  };
  const root = { ...principal('admin'), grants: [{ project: '*', roles: ['roles/pubsub.admin'] }] };
  const { status, grant } = await start(t, { auth: { principals: [root, editor] } });
  const own = (path) => `/v1/projects/own/${path}`;
  async function needs(path, role, route, body) {
    assert.equal(await status(guest, route, body), 403, route);
    await grant(path, role);
    assert.equal(await status(guest, route, body), 200, route);
    await grant(path);
  }

  const topic = topicName('orders');
  const deadLetterPolicy = { deadLetterTopic: topicName('orders-dead') };
  await needs('topics/orders', 'subscriber', `PUT ${own('subscriptions/one')}`, { topic });
  await needs('topics/orders-dead', 'publisher', `PATCH ${own('subscriptions/one')}`, {
    subscription: { deadLetterPolicy },
    updateMask: 'deadLetterPolicy',
  });
  await grant('topics/orders', 'subscriber');
  await needs('topics/orders-dead', 'publisher', `PUT ${own('subscriptions/two')}`, {
    topic,
    deadLetterPolicy,
  });
  await needs('subscriptions/billing', 'subscriber', `PUT ${own('snapshots/mine')}`, {
    subscription: subscriptionName('billing'),
  });
  assert.equal(
    await status(admin, 'PUT snapshots/theirs', { subscription: subscriptionName('billing') }),
    200,
  );
  await needs('snapshots/theirs', 'subscriber', `POST ${own('subscriptions/one:seek')}`, {
    snapshot: 'projects/test/snapshots/theirs',
  });
  for (const body of [{}, { deadLetterSubscription: subscriptionName('dead-letters') }])
    await needs(
      'subscriptions/dead-letters',
      'subscriber',
      `POST ${own('subscriptions/one:redrive')}`,
      body,
    );
  await needs('topics/orders', 'editor', `POST ${own('subscriptions/two:detach')}`);
});

test('a policy has an etag, refuses what it cannot honour, and outlasts a reload', async (t) => {
  const { gateway, config, callers, status, grant } = await start(t);
  const read = async () => (await callers.rest(admin, 'GET topics/orders:getIamPolicy')).body;
  const write = (policy) => callers.rest(admin, 'POST topics/orders:setIamPolicy', { policy });
  const binding = { role: 'roles/pubsub.publisher', members: ['domain:example.com'] };

  assert.deepEqual(await read(), { etag: 'ACAB' });
  const { body: stored } = await write({ etag: 'ACAB', bindings: [binding] });
  assert.deepEqual(stored.bindings, [binding]);
  assert.equal((await write({ etag: 'ACAB' })).body.error.status, 'ABORTED');
  for (const [change, cause] of [
    [{ condition: { expression: 'true' } }, /condition/],
    [{ role: 'roles/owner' }, /role must be/],
    [{ members: ['allUsers'] }, /allUsers/],
    [{ members: ['group:a@example.com'] }, /group:/],
    [{ members: Array(1501).fill('user:a') }, /1500 members/],
  ])
    assert.match(
      (await write({ bindings: [{ ...binding, ...change }] })).body.error.message,
      cause,
    );

  config.topics[0].labels = { changed: 'yes' };
  await gateway.reload(config);
  assert.deepEqual(await read(), stored);
  const permissions = ['pubsub.topics.get', 'pubsub.topics.publish', 'other.thing'];
  const tested = await callers.rest(guest, 'POST topics/orders:testIamPermissions', {
    permissions,
  });
  assert.deepEqual(tested.body, { permissions: ['pubsub.topics.publish'] });
  await grant('topics/orders', 'viewer', 'allAuthenticatedUsers');
  assert.equal(await status(tokenOf('outsider'), 'GET topics/orders'), 200);
});

test('with no authentication, a policy is stored and enforces nothing', async (t) => {
  const { api } = await startGateway(t, shop());
  const bindings = [{ role: 'roles/viewer', members: ['allUsers', 'group:a@example.com'] }];
  await api.post('topics/orders:setIamPolicy', { policy: { bindings } });
  assert.deepEqual((await api.post('topics/orders:getIamPolicy')).bindings, bindings);
  const asked = { permissions: ['pubsub.topics.delete'] };
  assert.deepEqual(await api.post('topics/orders:testIamPermissions', asked), asked);
  assert.deepEqual(await api.post('topics/absent:testIamPermissions', asked), {});
});

test('revoked access ends calls and open streams on every gateway', async (t) => {
  const settings = { redis: { url: (await startRedis(t)).url } };
  const [first, second] = await Promise.all([start(t, settings), start(t, settings)]);
  const publish = () =>
    second.status(guest, 'POST topics/orders:publish', { messages: [{ data: 'YQ==' }] });
  async function openStream(token) {
    const call = second.callers.open(token, STREAMING_PULL, {
      1: subscriptionName('billing'),
      5: 1,
    });
    await once(call.stream, 'response');
    return call;
  }

  await first.grant('subscriptions/billing', 'subscriber');
  await first.grant('topics/orders', 'publisher');
  assert.equal(await publish(), 200);
  const [byPolicy, byRole] = [await openStream(guest), await openStream(tokenOf('subscriber'))];
  await first.grant('subscriptions/billing');
  await first.grant('topics/orders');
  assert.equal(await byPolicy.status, PERMISSION_DENIED);
  await until(async () => (await publish()) === 403);

  assert.equal(byRole.stream.readableEnded, false);
  const rotated = { ...principal('subscriber', 'subscriber'), token: tokenOf('successor') };
  await second.gateway.reload({ ...second.config, auth: { principals: [rotated] } });
  assert.equal(await byRole.status, UNAVAILABLE);
  assert.equal(await second.status(tokenOf('subscriber'), 'GET subscriptions/billing:peek'), 401);
  assert.equal(await second.status(tokenOf('successor'), 'GET subscriptions/billing:peek'), 200);
});
