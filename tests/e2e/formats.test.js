// What a request looks like in each format, and what a message's attributes can do to it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  deadLetterAfter,
  shop,
  startEndpoint,
  startGateway,
  subscriptionName,
  throughout,
} from './support/index.js';

const BINARY = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const TRACEPARENT = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
const USUAL_HEADERS = ['accept', 'content-length', 'host', 'user-agent'];
const METADATA = ['message-id', 'publish-time', 'subscription-name'].map(
  (name) => `x-goog-pubsub-${name}`,
);

async function start(t, { path = '', push = {}, settings = {}, ...billing }) {
  const endpoint = await startEndpoint(t);
  const push_config = { push_endpoint: endpoint.url + path, ...push };
  const { api } = await startGateway(t, { ...shop({ push_config, ...billing }), ...settings });
  const send = async (message) => {
    const count = endpoint.requests;
    const [id] = await api.publish('orders', [message]);
    const delivery = (await endpoint.received(count + 1))[count];
    const extras = Object.keys(delivery.headers).filter((name) => !USUAL_HEADERS.includes(name));
    return { ...delivery, id, extras: extras.sort() };
  };
  return { endpoint, api, send };
}

const stored = (fields, data = '') => ({
  data,
  attributes: Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [`penstock-http-${name}`, value]),
  ),
});

describe('formats', { concurrency: true }, () => {
  test('no_wrapper sends the bytes alone, and a trace context', async (t) => {
    const { send } = await start(t, { push: { no_wrapper: {} } });
    const plain = await send({ data: BINARY, attributes: { colour: 'red', traceparent: 'no' } });
    assert.deepEqual([plain.body, plain.extras], [BINARY, []]);

    for (const prefix of ['', 'googclient_']) {
      const attributes = { [`${prefix}traceparent`]: TRACEPARENT, [`${prefix}tracestate`]: 'a=b' };
      const { headers, body } = await send({ attributes });
      assert.deepEqual([headers.traceparent, headers.tracestate], [TRACEPARENT, 'a=b']);
      assert.equal(body.length, 0);
    }
  });

  test('write_metadata makes headers of attributes, but never harmful ones', async (t) => {
    const { send, api, endpoint } = await start(t, {
      push: { no_wrapper: { write_metadata: true } },
      delivery: { headers: { 'X-Tenant': 'shop' } },
    });
    const { id, headers } = await send({
      data: 'a,b',
      orderingKey: 'k1',
      attributes: { 'Content-Type': 'text/csv', colour: 'red', blank: '' },
    });
    assert.equal(headers['x-goog-pubsub-message-id'], id);
    assert.equal(headers['x-goog-pubsub-subscription-name'], subscriptionName('billing'));
    assert.equal(headers['x-goog-pubsub-ordering-key'], 'k1');
    assert(Math.abs(Date.parse(headers['x-goog-pubsub-publish-time']) - Date.now()) < 60_000);
    assert.deepEqual(
      [headers['content-type'], headers.colour, headers.blank],
      ['text/csv', 'red', ''],
    );

    const hostile = await send({
      data: 'body',
      orderingKey: 'k\r\nX-Added: 1',
      attributes: {
        cr: 'a\rX-Added: 1',
        lf: 'a\nX-Added: 1',
        nul: 'a\0b',
        'a\r\nX-Added': '1',
        'a: b': '1',
        Host: 'elsewhere',
        'Content-Length': '1',
        content_length: '1',
        'Transfer-Encoding': 'chunked',
        Authorization: 'Bearer forged',
        x_tenant: 'other',
        'X-Goog-Pubsub-Ordering-Key': 'forged',
      },
    });
    assert.deepEqual(hostile.extras, [...METADATA, 'x-tenant']);
    assert.equal(hostile.headers['x-tenant'], 'shop');
    assert.equal(hostile.headers.host, new URL(endpoint.url).host);
    assert.equal(hostile.body.toString(), 'body');
    await api.untilStatus('billing', { acked: 2, backlog: 0 });
    assert.equal(endpoint.requests, 2);
  });

  test("a subscription's method, type and headers win over the message's", async (t) => {
    const { send } = await start(t, {
      delivery: {
        format: 'passthrough',
        method: 'PUT',
        content_type: 'text/xml',
        headers: { 'User-Agent': 'old/1' },
      },
    });
    const { method, headers } = await send(
      stored({
        method: 'DELETE',
        'header-content-type': 'text/csv',
        'header-user-agent': 'x',
        'header-x-http-method-override': 'DELETE',
      }),
    );
    assert.equal(headers['x-http-method-override'], undefined);
    assert.deepEqual(
      [method, headers['content-type'], headers['user-agent']],
      ['PUT', 'text/xml', 'old/1'],
    );
  });

  test('passthrough replays a request under the base URL', async (t) => {
    const { send } = await start(t, {
      path: '/base/?key=1',
      delivery: { format: 'passthrough', credentials: ['key'] },
      settings: { credentials: { key: { header: { name: 'X-Api-Key', value: 'ours' } } } },
    });
    const request = {
      method: 'PATCH',
      path: '/a%20b/me@example.com/..c',
      query: 'x=1&y=%2F..%2F',
      'header-content-type': 'image/png',
      'header-x-signature': 'abc',
      'header-x_api_key': 'theirs',
      'header-host': 'elsewhere',
      'header-x-original-url': '/admin',
    };
    const replayed = await send(stored(request, BINARY));
    assert.equal(replayed.method, 'PATCH');
    assert.equal(replayed.path, '/base/a%20b/me@example.com/..c?key=1&x=1&y=%2F..%2F');
    assert.deepEqual(replayed.body, BINARY);
    assert.deepEqual(replayed.extras, ['content-type', 'x-api-key', 'x-signature']);
    assert.equal(replayed.headers['x-api-key'], 'ours');

    assert.equal((await send(stored({ method: 'GET', path: '/x' }))).method, 'GET');
    const bare = await send('published');
    assert.deepEqual([bare.method, bare.path], ['POST', '/base/?key=1']);
  });

  test('a request that would leave the base URL is dead-lettered unsent', async (t) => {
    const { api, endpoint } = await start(t, {
      path: '/base?key=1',
      delivery: { format: 'passthrough' },
      ...deadLetterAfter(100),
    });
    const paths = ['/../x', '/%2e%2E/x', '/..%5cx', '//x', '@localhost/', '/x#', '/x\r\nA: b'];
    const others = [{ query: 'a b' }, { query: 'key=2' }, { method: 'CONNECT' }];
    const messages = [...paths.map((path) => ({ path })), ...others].map((each) => stored(each));
    await api.publish('orders', messages);
    await api.receive('dead-letters', messages.length);
    assert.equal(endpoint.requests, 0);
  });

  test('with no dead-letter policy it is kept, and holds nothing up', async (t) => {
    const { api, send } = await start(t, { delivery: { format: 'passthrough' } });
    await api.publish('orders', [stored({ path: '/..' })]);
    assert.equal((await send(stored({ path: '/fine' }))).path, '/fine');
    await api.untilStatus('billing', { acked: 1, backlog: 1, limitedBy: 'BACKOFF' });
    await throughout(1500, async () => {
      const [kept] = (await api.get('subscriptions/billing:peek')).messages;
      assert.equal(kept.failedAttempts, 1);
      assert.match(kept.lastError, /cannot be sent: the path has a dot segment/);
    });
  });
});
