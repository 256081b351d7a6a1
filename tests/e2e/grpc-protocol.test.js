// gRPC's wire protocol and HTTP/2, with no client library in between.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { test } from 'node:test';
import { deflateSync, gzipSync } from 'node:zlib';
import {
  defer,
  numbered,
  startGateway,
  subscriptionName,
  throughout,
  topicName,
  until,
} from './support/index.js';

const MIB = 1024 * 1024;
const [OK, INVALID_ARGUMENT, DEADLINE_EXCEEDED, NOT_FOUND] = ['0', '3', '4', '5'];
const [PERMISSION_DENIED, UNIMPLEMENTED, UNAVAILABLE] = ['7', '12', '14'];
const config = {
  workers: 1,
  topics: [{ name: 'orders' }],
  subscriptions: [{ name: 'audit', topic: 'orders' }],
};

const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(value >> 7)]);

/** A protobuf message from its fields by number, each an integer, a string or a Buffer. */
function encode(fields) {
  const parts = Object.entries(fields).flatMap(([number, value]) =>
    typeof value === 'number'
      ? [[number * 8, ...varint(value)]]
      : [[number * 8 + 2, ...varint(Buffer.byteLength(value))], value],
  );
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}

function frame(message, flag = 0) {
  const prefix = Buffer.from([flag, 0, 0, 0, 0]);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

const publishRequest = (data) => encode({ 1: topicName('orders'), 2: encode({ 1: data }) });
const streamRequest = frame(encode({ 1: subscriptionName('audit'), 5: 600 }));

async function connect(t) {
  const gateway = await startGateway(t, config);
  const session = http2.connect(`http://127.0.0.1:${gateway.port}`, { maxSessionMemory: 200 });
  defer(t, () => session.destroy());
  await once(session, 'remoteSettings');

  /** `ended` gives the headers and trailers together. */
  function open(method, headers = {}) {
    const stream = session.request({
      ':method': 'POST',
      ':path': `/google.pubsub.v1.${method}`,
      'content-type': 'application/grpc',
      te: 'trailers',
      ...headers,
    });
    const call = { stream, chunks: [], headers: {}, body: () => Buffer.concat(call.chunks) };
    const keep = (more) => Object.assign(call.headers, more);
    stream.on('response', keep).on('trailers', keep);
    stream.on('data', (chunk) => call.chunks.push(chunk));
    call.ended = once(stream, 'end').then(() => call.headers);
    return call;
  }

  function unary(method, body, headers) {
    const call = open(method, headers);
    call.stream.end(body);
    return call.ended;
  }

  return { gateway, api: gateway.api, session, open, unary };
}

function assertStatus(headers, status, pattern = /^/) {
  const message = decodeURIComponent(headers['grpc-message'] ?? '');
  assert.equal(headers['grpc-status'], status, message);
  assert.match(message, pattern);
}

test('a request may be plain, compressed or large', async (t) => {
  const { api, unary } = await connect(t);
  const large = 'x'.repeat(5 * MIB);
  for (const [body, encoding] of [
    [frame(publishRequest('plain')), 'gzip'],
    [frame(gzipSync(publishRequest('gzip')), 1), 'gzip'],
    [frame(deflateSync(publishRequest('deflate')), 1), 'deflate'],
    [frame(publishRequest(large)), 'identity'],
  ])
    assertStatus(await unary('Publisher/Publish', body, { 'grpc-encoding': encoding }), OK);
  const texts = (await api.receive('audit', 4)).map(({ text }) => text);
  assert.deepEqual(texts.sort(), ['deflate', 'gzip', 'plain', large]);
});

test('an error comes as trailers only, with its details', async (t) => {
  const { open } = await connect(t);
  const call = open('Publisher/GetTopic');
  call.stream.end(frame(encode({ 1: topicName('a%20b') })));
  const [headers, flags] = await once(call.stream, 'response');
  assert(flags & http2.constants.NGHTTP2_FLAG_END_STREAM);
  assertStatus(headers, NOT_FOUND, /a%20b/);
  assert.deepEqual(
    Buffer.from(headers['grpc-status-details-bin'], 'base64'),
    encode({ 1: Number(NOT_FOUND), 2: decodeURIComponent(headers['grpc-message']) }),
  );
});

test('a bad call is refused by its cause, and the connection lives on', async (t) => {
  const { api, unary } = await connect(t);
  const good = frame(publishRequest('hello'));
  const bomb = frame(gzipSync(Buffer.alloc(17 * MIB)), 1);
  for (const [body, headers, status, pattern] of [
    [Buffer.alloc(0), {}, INVALID_ARGUMENT, /without a whole message/],
    [good.subarray(0, -1), {}, INVALID_ARGUMENT, /without a whole message/],
    [Buffer.concat([good, good]), {}, INVALID_ARGUMENT, /one request/],
    [Buffer.from([0, 1, 0, 0, 1]), {}, INVALID_ARGUMENT, /exceeds the limit/],
    [bomb, { 'grpc-encoding': 'gzip' }, INVALID_ARGUMENT, /exceeds the limit/],
    [bomb, {}, INVALID_ARGUMENT, /no grpc-encoding/],
    [good, { 'grpc-encoding': 'snappy' }, UNIMPLEMENTED, /snappy/],
    [good, { 'grpc-timeout': 'soon' }, INVALID_ARGUMENT, /grpc-timeout/],
    [good, { 'grpc-timeout': '0n' }, DEADLINE_EXCEEDED, /deadline/],
    [good, { padding: 'x'.repeat(17_000) }, INVALID_ARGUMENT, /headers exceed/],
    [good, { ':authority': 'rebound.example' }, PERMISSION_DENIED, /rebound\.example/],
    [good, { ':path': '/a.Service/Method' }, UNIMPLEMENTED, /a\.Service\/Method/],
  ])
    assertStatus(await unary('Publisher/Publish', body, headers), status, pattern);
  assert.deepEqual(await api.pull('audit'), []);
  assertStatus(await unary('Publisher/Publish', good), OK);
});

test('a deadline or a reset ends a stream, which then takes no message', async (t) => {
  const { api, open } = await connect(t);
  const cancelled = open('Subscriber/StreamingPull');
  cancelled.stream.write(streamRequest);
  await once(cancelled.stream, 'response');
  cancelled.stream.close(http2.constants.NGHTTP2_CANCEL);

  const timed = open('Subscriber/StreamingPull', { 'grpc-timeout': '200m' });
  timed.stream.write(streamRequest);
  assertStatus(await timed.ended, DEADLINE_EXCEEDED);

  await api.publish('orders', ['hello']);
  assert.equal((await api.receive('audit', 1))[0].text, 'hello');
});

test('a stream answers an empty message, and may be silent for long', async (t) => {
  const { open } = await connect(t);
  const quiet = open('Subscriber/StreamingPull');
  quiet.stream.write(streamRequest);
  await once(quiet.stream, 'response');

  const stalled = open('Publisher/Publish');
  stalled.stream.write(frame(publishRequest('hello')).subarray(0, -1));
  assertStatus(await stalled.ended, DEADLINE_EXCEEDED, /too slowly/);

  const before = quiet.body().length;
  quiet.stream.write(frame(Buffer.alloc(0)));
  await until(() => quiet.body().length > before);
  assert.equal(quiet.headers['grpc-status'], undefined);
});

test('a stream that is not read leaves the backlog to others, and resumes', async (t) => {
  const { api, open } = await connect(t);
  for (let i = 0; i < 30; i++) await api.publish('orders', numbered(10, 100_000));
  const call = open('Subscriber/StreamingPull');
  call.stream.pause().write(streamRequest);
  await once(call.stream, 'response');
  await throughout(500, () => assert.equal(call.chunks.length, 0));

  assert.equal((await api.pull('audit', 1)).length, 1);
  await api.publish('orders', ['the last']);
  call.stream.resume();
  await until(() => call.body().includes('the last'));
});

test('REST works over HTTP/2, early errors included', async (t) => {
  const { open } = await connect(t);
  const rest = async (body) => {
    const call = open('', {
      ':path': `/v1/${topicName('orders')}:publish`,
      'content-type': 'application/json',
      'content-length': body.length,
    });
    call.stream.end(body);
    return { status: (await call.ended)[':status'], ...JSON.parse(call.body()) };
  };
  assert.equal((await rest('{"messages":[{"data":"aGk="}]}')).messageIds.length, 1);
  const refused = await rest(' '.repeat(17 * MIB));
  assert.equal(refused.status, 400);
  assert.match(refused.error.message, /exceeds the limit/);
});

test('shutting down sends GOAWAY and ends streams so that clients reconnect', async (t) => {
  const { gateway, session, open } = await connect(t);
  const call = open('Subscriber/StreamingPull');
  call.stream.write(streamRequest);
  await once(call.stream, 'response');

  const [[code], headers] = await Promise.all([
    once(session, 'goaway'),
    call.ended,
    gateway.stop(),
  ]);
  assert.equal(code, http2.constants.NGHTTP2_NO_ERROR);
  assertStatus(headers, UNAVAILABLE);
});

test('a field numbered 0 is refused, even when its tag is padded', async (t) => {
  const { unary } = await connect(t);
  const topic = Buffer.concat([encode({ 1: topicName('new') }), Buffer.from([0x80, 0, 1])]);
  const headers = await unary('Publisher/CreateTopic', frame(topic));
  assert.equal(headers['grpc-status'], INVALID_ARGUMENT);
  assert.match(headers['grpc-message'], /field numbered 0/);
});
