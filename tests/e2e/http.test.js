// HTTP itself, on raw sockets: framing, limits, and who may call.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { defer, startGateway, throughout, until } from './support/index.js';

const MIB = 1024 * 1024;
const PUBLISH = '/v1/projects/test/topics/orders:publish';
const MESSAGES = '{"messages":[{"data":"aGk="}]}';
const config = {
  workers: 1,
  topics: [{ name: 'orders' }],
  subscriptions: [{ name: 'audit', topic: 'orders' }],
};

function head(verb, path, headers = {}) {
  const lines = Object.entries({ host: 'localhost', ...headers }).map((pair) => pair.join(': '));
  return [`${verb} ${path} HTTP/1.1`, ...lines, '', ''].join('\r\n');
}

function request(verb, path, body = '', headers = {}) {
  const start = head(verb, path, { 'content-length': body.length, ...headers });
  return Buffer.concat([Buffer.from(start), Buffer.from(body)]);
}

async function connect(t, { port }) {
  const socket = net.connect({ port, host: '127.0.0.1', allowHalfOpen: true });
  defer(t, () => socket.destroy());
  const client = {
    text: '',
    ended: false,
    send: (data) =>
      new Promise((resolve, reject) => {
        socket.write(data, (error) => (error ? reject(error) : resolve()));
      }),
    statuses: () => [...client.text.matchAll(/^HTTP\/1\.1 (\d+)/gm)].map((match) => +match[1]),
    close: () => socket.destroy(),
  };
  socket.setEncoding('utf8').on('data', (text) => (client.text += text));
  socket.on('end', () => (client.ended = true)).on('error', () => (client.ended = true));
  await once(socket, 'connect');
  return client;
}

/** Sends all of one request before it reads the answer, as simple clients do. */
async function ask(t, gateway, data) {
  const client = await connect(t, gateway);
  await client.send(data);
  await until(() => /\r\n\r\n.*\n$/.test(client.text));
  client.close();
  return { status: client.statuses()[0], body: client.text.split('\r\n\r\n')[1] };
}

function assertError(reply, code, pattern) {
  assert.equal(reply.status, code, reply.body);
  assert.equal(JSON.parse(reply.body).error.code, code);
  assert.match(JSON.parse(reply.body).error.message, pattern);
}

test('pipelined, chunked and compressed requests are answered in order', async (t) => {
  const client = await connect(t, await startGateway(t, config));
  const chunks = [...MESSAGES].map((letter) => `1\r\n${letter}\r\n`).join('');
  await client.send(request('POST', PUBLISH, MESSAGES));
  await client.send(head('GET', '/v1/nothing'));
  await client.send(
    `${head('POST', PUBLISH, { 'transfer-encoding': 'chunked' })}${chunks}0\r\n\r\n`,
  );
  await client.send(head('HEAD', '/v1/projects/test/topics/absent'));
  await client.send(request('POST', PUBLISH, gzipSync(MESSAGES), { 'content-encoding': 'gzip' }));
  await client.send(head('GET', '/readyz', { connection: 'close' }));

  await until(() => client.ended);
  assert.deepEqual(client.statuses(), [200, 404, 200, 404, 200, 200]);
  assert.equal(client.text.match(/messageIds/g).length, 3);
  assert.equal(client.text.match(/"NOT_FOUND"/g).length, 1, 'the answer to HEAD has no body');
});

test('Expect is answered, and an offer to upgrade is declined', async (t) => {
  const client = await connect(t, await startGateway(t, config));
  const offer = { connection: 'Upgrade', upgrade: 'h2c' };
  await client.send(
    head('POST', PUBLISH, { expect: '100-continue', 'content-length': MESSAGES.length, ...offer }),
  );
  await until(() => client.statuses().length === 1);
  await client.send(MESSAGES + head('GET', '/healthz', offer));
  await until(() => client.statuses().length === 3);
  assert.deepEqual(client.statuses(), [100, 200, 200]);
});

test("URLs are read as each of Google's clients writes them", async (t) => {
  const { api } = await startGateway(t, config);
  await api.call('PUT', 'topics/a+b%c', '');
  for (const path of ['a%2Bb%25c?$alt=json%3Benum-encoding=int', 'a+b%25c?alt=json&key=k'])
    assert.equal((await api.get(`topics/${path}`)).name, 'projects/test/topics/a+b%c');

  assert.equal((await api.get('subscriptions/audit')).state, 'ACTIVE');
  assert.equal((await api.get('subscriptions/audit?$alt=json%3Benum-encoding=int')).state, 1);
  assert.equal((await api.get('topics?pageSize=1')).topics.length, 1);
  await assert.rejects(api.get('topics?pagesize=1'), { code: 400, message: /pagesize/ });
  await assert.rejects(api.get('topics?alt=proto'), { code: 400, message: /alt=json/ });
  await assert.rejects(api.put('topics/one', { name: 'projects/test/topics/two' }), {
    code: 400,
    message: /topics\/two.*topics\/one/,
  });
});

test('a request that is too large or malformed gets an error that it can read', async (t) => {
  const gateway = await startGateway(t, config);
  const large = Buffer.alloc(17 * MIB, ' ');
  const chunked = head('POST', PUBLISH, { 'transfer-encoding': 'chunked' });
  const tooLarge = /exceeds the limit: 16777216 bytes/;
  for (const [data, pattern] of [
    [head('POST', PUBLISH, { 'content-length': large.length, expect: '100-continue' }), tooLarge],
    [request('POST', PUBLISH, large), tooLarge],
    [`${chunked}${large.length.toString(16)}\r\n${large}`, tooLarge],
    [request('POST', PUBLISH, gzipSync(large), { 'content-encoding': 'gzip' }), tooLarge],
    [request('POST', PUBLISH, MESSAGES, { 'content-encoding': 'gzip' }), /corrupt/],
    [head('GET', '/healthz', { padding: 'x'.repeat(17_000) }), /headers exceed the limit/],
    [request('POST', PUBLISH, '0\r\n\r\n', { 'transfer-encoding': 'chunked' }), /not valid HTTP/],
    [head('GET', '/healthz', { Host: 'example.com' }), /two different host headers/],
    [`${chunked}zz\r\n`, /not valid HTTP/],
    ['\x16\x03\x01 hello', /not valid HTTP/],
  ])
    assertError(await ask(t, gateway, data), 400, pattern);
  assert.deepEqual(await gateway.api.pull('audit'), []);
});

test('a web page cannot call, but a form-encoded curl can', async (t) => {
  const gateway = await startGateway(t, config);
  const publish = (headers) => ask(t, gateway, request('POST', PUBLISH, MESSAGES, headers));
  assertError(await publish({ host: 'rebound.example' }), 403, /rebound\.example/);
  assertError(await publish({ origin: 'https://page.example' }), 403, /other origins/);
  assertError(await publish({ 'sec-fetch-site': 'cross-site' }), 403, /other origins/);
  assert.deepEqual(await gateway.api.pull('audit'), []);
  const reply = await publish({ 'content-type': 'application/x-www-form-urlencoded' });
  assert.equal(reply.status, 200);
});

test('unfinished bodies share a budget, which comes back when their clients go', async (t) => {
  const gateway = await startGateway(t, config);
  const body = MESSAGES.padEnd(15 * MIB);
  const clients = [];
  for (let i = 0; i < 6; i++) {
    clients.push(await connect(t, gateway));
    await clients[i].send(request('POST', PUBLISH, body).subarray(0, -1));
  }
  await until(() => clients.filter((client) => /UNAVAILABLE/.test(client.text)).length === 2);
  await gateway.api.publish('orders', ['a small call still fits']);

  for (const client of clients) client.close();
  await until(async () => (await gateway.api.request('POST', PUBLISH, body)).status === 200);
});

test('senders that fill that budget through an ingress route leave others their share', async (t) => {
  const ingress = [{ path: '/hooks', topic: 'orders', open: true }];
  const gateway = await startGateway(t, { ...config, ingress });
  const clients = [];
  for (let i = 0; i < 8; i++) {
    clients.push(await connect(t, gateway));
    await clients[i].send(request('POST', '/hooks', ' '.repeat(9 * MIB)).subarray(0, -1));
  }
  await until(() => clients.some((client) => /UNAVAILABLE/.test(client.text)));

  const reply = await gateway.api.request('POST', PUBLISH, MESSAGES.padEnd(15 * MIB));

  assert.equal(reply.status, 200);
  for (const client of clients) client.close();
});

test('any page may link to the console, whose files come with a strict policy', async (t) => {
  const gateway = await startGateway(t, config);
  const { api } = gateway;
  for (const path of ['/', '/console']) {
    const { status, headers } = await api.request('GET', path);
    assert.deepEqual([status, headers.location], [302, 'console/']);
  }
  const { headers } = await api.request('GET', '/console/?from=chat');
  assert.match(headers['content-security-policy'], /^default-src 'none';.*frame-ancestors 'none'/);
  assert.equal(headers['x-content-type-options'], 'nosniff');
  assert.equal((await api.request('GET', '/console/absent.js')).status, 404);

  const statusWith = async (extra) => {
    const client = await connect(t, gateway);
    await client.send(head('HEAD', '/console/', extra));
    return until(() => client.statuses()[0]);
  };
  assert.equal(await statusWith({ 'sec-fetch-site': 'cross-site' }), 200);
  assert.equal(await statusWith({ host: 'rebound.example' }), 403);
});

test('a stalled request is cut, and an idle connection is not', async (t) => {
  const gateway = await startGateway(t, config);
  const [idle, silent, inHead, inBody] = await Promise.all(
    Array.from({ length: 4 }, () => connect(t, gateway)),
  );
  await idle.send(head('GET', '/healthz'));
  await inHead.send('GET /healthz HTTP/1.1\r\nHo');
  await inBody.send(request('POST', PUBLISH, MESSAGES).subarray(0, -1));

  await until(() => silent.ended && inHead.ended && inBody.ended, { timeout: 40_000 });
  assert.match(inHead.text, /arrived too slowly/);
  assert.match(inBody.text, /arrived too slowly/);
  await idle.send(head('GET', '/healthz'));
  await until(() => idle.statuses().length === 2);
});

test('out of descriptors, it waits without spinning and then recovers', async (t) => {
  const limit = 100;
  const gateway = await startGateway(t, config, { wrapper: ['prlimit', `--nofile=${limit}`] });
  const clients = await Promise.all(Array.from({ length: limit }, () => connect(t, gateway)));
  await gateway.untilLogged('cannot accept connections');
  const before = gateway.cpuSeconds();
  await throughout(1000, () => assert(gateway.cpuSeconds() - before < 0.3));

  for (const client of clients) client.close();
  assert.equal((await gateway.api.request('GET', '/healthz')).status, 200);
});
