// Ingress routes: plain HTTP requests become messages.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { buffer, text } from 'node:stream/consumers';
import { test } from 'node:test';
import { configFile, runPenstock, shop, startGateway } from './support/index.js';

const withRoutes = (...routes) => ({
  ...shop({ enable_message_ordering: true }),
  ingress: routes.map((route) => ({ path: '/legacy', topic: 'orders', ...route })),
});

async function send({ port }, path, { body = '', ...options } = {}) {
  const request = http.request({ host: '127.0.0.1', port, path, method: 'POST', ...options });
  request.on('error', () => {}).end(body); // an early refusal may cut the body short
  const [response] = await once(request, 'response');
  const { statusCode: status, headers } = response;
  return { status, headers, body: (await buffer(response)).toString() };
}

test('a request is stored as it came, and answered with its ID', async (t) => {
  const gateway = await startGateway(t, withRoutes({ open: true, headers: ['X-Trace', 'Cookie'] }));
  const body = randomBytes(100_000);
  const query = `a=%20b&long=${'x'.repeat(3000)}`;
  const headers = { 'Content-Type': 'image/png', 'X-Trace': ['1', '2'], 'X-Other': 'dropped' };

  const reply = await send(gateway, `/legacy/a%20b/?${query}`, { method: 'PUT', headers, body });
  const [{ message }] = await gateway.api.pull('billing');
  assert.equal(reply.status, 202);
  assert.deepEqual(JSON.parse(reply.body), { messageId: message.messageId });
  assert.deepEqual(Buffer.from(message.data, 'base64'), body);
  assert.deepEqual(message.attributes, {
    'penstock-http-method': 'PUT',
    'penstock-http-path': '/a%20b/',
    'penstock-http-query': query,
    'penstock-http-header-content-type': 'image/png',
    'penstock-http-header-x-trace': '1, 2',
  });

  const session = http2.connect(gateway.api.origin);
  t.after(() => session.destroy());
  await text(session.request({ ':path': '/legacy', cookie: ['a=1', 'b=2'] }).end());
  assert.deepEqual((await gateway.api.pull('billing'))[0].message.attributes, {
    'penstock-http-method': 'GET',
    'penstock-http-header-cookie': 'a=1; b=2',
  });
});

test('the longest path wins, at a slash, and replies are as configured', async (t) => {
  const reply = { status: 200, content_type: 'text/xml', body: '<ok id="{message_id}"/>' };
  const deeper = { path: '/legacy/old/', topic: 'orders-dead', open: true, reply };
  const gateway = await startGateway(t, withRoutes({ open: true, reply: { status: 204 } }, deeper));

  const answer = await send(gateway, '/legacy/old/x', { body: 'deep' });
  const [deep] = await gateway.api.pull('dead-letters');
  assert.deepEqual(
    [answer.status, answer.headers['content-type'], answer.body],
    [200, 'text/xml', `<ok id="${deep.message.messageId}"/>`],
  );
  assert.equal((await send(gateway, '/legacy/older')).status, 204);
  assert.equal((await send(gateway, '/legacyx')).status, 404);

  await gateway.reload(withRoutes(deeper));
  assert.equal((await send(gateway, '/legacy/older')).status, 404);
});

test('headers give the ordering and idempotency keys', async (t) => {
  const keys = { ordering_key_header: 'X-Customer', idempotency_key_header: 'Idempotency-Key' };
  const gateway = await startGateway(
    t,
    withRoutes({ open: true, ...keys }, { open: true, path: '/other', ...keys }),
  );
  const headers = { 'x-customer': 'c7', 'idempotency-key': 'order-1' };

  const first = await send(gateway, '/legacy', { headers });
  assert.equal((await send(gateway, '/legacy', { headers })).body, first.body);
  assert.notEqual((await send(gateway, '/other', { headers })).body, first.body);
  await send(gateway, '/legacy');
  const orderingKeys = (await gateway.api.pull('billing')).map((each) => each.message.orderingKey);
  assert.deepEqual(orderingKeys, ['c7', 'c7', undefined]);
});

test('a sender proves itself by a password, an address or a token', async (t) => {
  const [publisher, viewer] = ['p', 'v'].map((letter) => letter.repeat(32));
  const principals = [
    { name: 'user:publisher@shop', token: publisher, roles: ['roles/pubsub.publisher'] },
    { name: 'user:viewer@shop', token: viewer, roles: ['roles/pubsub.viewer'] },
  ];
  const login = { username: 'erp', password: 'p@ss:word' };
  const routes = withRoutes(
    { basic_auth: [login] },
    { path: '/near', sources: ['127.0.0.2/32'] },
    { path: '/both', basic_auth: [login], sources: ['127.0.0.2'] },
    { path: '/other' },
  );
  const gateway = await startGateway(t, { ...routes, auth: { principals } });
  const { output } = gateway.child;
  const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });
  const status = async (...request) => (await send(gateway, ...request)).status;

  const stranger = await send(gateway, '/legacy');
  assert.equal(stranger.status, 401);
  assert.match(stranger.headers['www-authenticate'], /^Basic /);
  assert.equal(await status('/legacy', { auth: 'erp:wrong' }), 401);
  assert.equal(await status('/near', { headers: { 'x-forwarded-for': '127.0.0.2' } }), 401);
  assert.equal(await status('/both', { auth: 'erp:p@ss:word' }), 401);
  assert.equal(await status('/both', { auth: 'erp:wrong', localAddress: '127.0.0.2' }), 401);
  const fromPage = { headers: { origin: 'https://elsewhere.example' }, localAddress: '127.0.0.2' };
  assert.equal(await status('/near', fromPage), 403);
  assert.equal(await status('/legacy', bearer(viewer)), 403);
  assert.equal(await status('/other', { auth: 'erp:p@ss:word', localAddress: '127.0.0.2' }), 401);
  assert.equal(await status('/v1/projects/test/topics', { auth: 'erp:p@ss:word' }), 401);

  assert.equal(await status('/legacy', { auth: 'erp:p@ss:word' }), 202);
  assert.equal(await status('/near', { localAddress: '127.0.0.2' }), 202);
  assert.equal(await status('/both', { auth: 'erp:p@ss:word', localAddress: '127.0.0.2' }), 202);
  assert.equal(await status('/legacy', bearer(publisher)), 202);
  assert.equal(await status('/other', bearer(publisher)), 202);

  const path = '/v1/projects/test/subscriptions/billing:status';
  const { body } = await send(gateway, path, { method: 'GET', ...bearer(viewer) });
  assert.equal(JSON.parse(body).backlog, '5');

  assert.equal(await status('/legacy/planted-secret'), 401);
  await gateway.stop();
  assert.match(output.join('\n'), /"resourceName":"\/legacy"/);
  assert.doesNotMatch(output.join('\n'), /planted-secret/);
});

test('what could not be passed on is refused, and not stored', async (t) => {
  const route = { sources: ['127.0.0.1'], headers: ['x-name'], ordering_key_header: 'x-key' };
  const gateway = await startGateway(t, withRoutes(route));
  const cases = [
    ['/legacy/../admin', {}, /cannot be passed on/],
    ['/legacy/%2e%2e/admin', {}, /cannot be passed on/],
    ['/legacy', { method: 'TRACE' }, /the method is not/],
    ['/legacy', { headers: { 'x-name': '\xff' } }, /x-name is not UTF-8/],
    ['/legacy', { headers: { 'x-key': 'k'.repeat(1025) } }, /x-key exceeds the limit/],
    ['/legacy', { body: Buffer.alloc(10_000_001) }, /body exceeds the limit/],
    ['/legacy', { localAddress: '127.0.0.2' }, /does not take requests from 127\.0\.0\.2/],
  ];
  for (const [path, options, message] of cases) {
    const { status, body } = await send(gateway, path, options);
    assert(status === 400 || status === 401, `${status}`);
    assert.match(body, message);
  }
  assert.equal((await gateway.api.status('billing')).backlog, 0);
  assert.equal((await send(gateway, '/legacy', { body: Buffer.alloc(10_000_000) })).status, 202);
});

test('a route that is unclear or unsafe is refused', async (t) => {
  const cases = [
    [{}, /ingress\[0\] must say who may send/],
    [{ open: true, sources: ['127.0.0.1'] }, /open lets anyone in/],
    [{ open: true, path: '/v1/x' }, /under \/v1, which the gateway uses itself/],
    [{ open: true, path: '/' }, /must be a path below the root/],
    [{ open: true, topic: 'order' }, /must be one of this file's topics/],
    [{ open: true, headers: ['Authorization'] }, /never stored or passed on/],
    [{ open: true, reply: { status: 500 } }, /status must be from 200 to 299/],
  ];
  for (const [route, message] of cases) {
    const file = configFile(t, withRoutes(route));
    const { code, output } = await runPenstock(['check', '--config', file]);
    assert.equal(code, 1);
    assert.match(output, message);
    assert.match(output, /penstock\.yaml:\d+: /);
  }
});
