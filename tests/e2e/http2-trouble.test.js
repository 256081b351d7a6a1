// HTTP/2 to endpoints that refuse, reset, flood, answer early or fall silent.
import assert from 'node:assert/strict';
import { constants } from 'node:http2';
import { describe, test } from 'node:test';
import { pushOnce, startHttp2Endpoint, startStreamEndpoint } from './support/http2.js';
import {
  ackAfter,
  assertSameMembers,
  numbered,
  texts,
  throughout,
  until,
} from './support/index.js';
import { Relay } from './support/relay.js';

const {
  NGHTTP2_CANCEL,
  NGHTTP2_HTTP_1_1_REQUIRED,
  NGHTTP2_INTERNAL_ERROR,
  NGHTTP2_REFUSED_STREAM,
} = constants;

const ack = (stream) => stream.resume().on('end', () => stream.respond({ ':status': 204 }));
const raw = ({ url }) => ({ push_endpoint: url, no_wrapper: { write_metadata: true } });
const asking = (how, data = 'a') => ({ data, attributes: { how } });

describe('trouble with HTTP/2', { concurrency: 5 }, () => {
  test('a connection that dies in silence is left before its POST times out', async (t) => {
    const endpoint = await startHttp2Endpoint(t);
    const relay = await new Relay().start(t, Number(new URL(endpoint.url).port));
    const url = `https://127.0.0.1:${relay.port}`;
    const { api, deliver } = await pushOnce(t, { url }, { ack_deadline_seconds: 600 });
    await deliver(['before']);
    relay.silence();
    await api.publish('orders', ['lost']);
    await throughout(7500, () => assert.equal(endpoint.connections, 1));
    await api.publish('orders', ['after']);
    assert.deepEqual(texts(await endpoint.received(2)), ['before', 'after']);
    assert.equal((await api.status('billing')).deadLettered, 0);
  });

  test('a slow reply draws one ping, not a run of them', async (t) => {
    const endpoint = await startHttp2Endpoint(t, ({ text }) =>
      text === 'slow' ? ackAfter(7000)() : 204,
    );
    let pings = 0;
    endpoint.server.on('session', (session) => session.on('ping', () => pings++));
    const { deliver } = await pushOnce(t, endpoint, { ack_deadline_seconds: 600 });
    await deliver(['quick']); // or the end of the greeting could be a sign of life
    await deliver(['slow']);
    assert.equal(pings, 1);
  });

  test('a refused stream is no attempt', async (t) => {
    let streams = 0;
    const endpoint = await startStreamEndpoint(t, (stream) =>
      ++streams % 5 === 1 ? stream.close(NGHTTP2_REFUSED_STREAM) : ack(stream),
    );
    const { deliver } = await pushOnce(t, endpoint);
    await deliver([...numbered(100), ...numbered(10, 20_000)]);
  });

  test('GOAWAY costs no attempt and repeats nothing', async (t) => {
    const endpoint = await startHttp2Endpoint(t, (_, { stream }) => {
      if (stream.id === 19) stream.session.close();
      return 204;
    });
    const { deliver } = await pushOnce(t, endpoint);
    await deliver(numbered(300));
    assertSameMembers(texts(endpoint.deliveries), numbered(300));
    assert(endpoint.connections > 1);
  });

  const refusals = {
    stream: { onStream: (stream) => stream.close(NGHTTP2_REFUSED_STREAM) },
    connection: { onSession: (session) => session.goaway() },
  };
  for (const [what, { onStream = ack, onSession }] of Object.entries(refusals)) {
    test(`an endpoint that refuses every ${what} is left in peace, at no attempt`, async (t) => {
      let [refuses, refused] = [true, 0];
      const endpoint = await startStreamEndpoint(t, (stream) => {
        refused++;
        (refuses ? onStream : ack)(stream);
      });
      endpoint.server.on('session', (session) => refuses && onSession?.(session));
      const { api } = await pushOnce(t, endpoint);
      await api.publish('orders', numbered(50));

      await until(async () => /declines HTTP\/2/.test(JSON.stringify(await api.status('billing'))));
      await throughout(1500, () => assert(refused + endpoint.connections < 150));
      refuses = false;
      await api.untilStatus('billing', { acked: 50, deadLettered: 0 }, { timeout: 40_000 });
    });
  }

  test('HTTP_1_1_REQUIRED is obeyed, unless the version is pinned', async (t) => {
    const demand = (stream) => stream.close(NGHTTP2_HTTP_1_1_REQUIRED);
    const endpoint = await startStreamEndpoint(t, demand, { allowHTTP1: true });
    const { deliver } = await pushOnce(t, endpoint);
    await deliver(numbered(20));
    assert.equal(endpoint.requests, 20);

    const pinned = await pushOnce(t, endpoint, { delivery: { http_version: '2' } });
    assert.match(await pinned.failureOf('a'), /lacks HTTP\/2/);
  });

  test('what goes wrong with a stream leaves its connection alone', async (t) => {
    const flood = (stream) => stream.write('x'.repeat(9999), (error) => error || flood(stream));
    const hint = (stream) => {
      if (stream.closed) return;
      stream.additionalHeaders({ ':status': 103, link: 'x'.repeat(9999) });
      setImmediate(hint, stream);
    };
    const scripts = {
      ack,
      hang: (stream) => stream.resume(),
      reset: (stream) => stream.close(NGHTTP2_INTERNAL_ERROR),
      flood: (stream) => flood((stream.respond({ ':status': 500 }), stream)),
      hint,
      unfinished: (stream) => stream.resume().respond({ ':status': 200 }),
    };
    const codes = {};
    const endpoint = await startStreamEndpoint(t, (stream, { how }) => {
      stream.on('close', () => (codes[how] = stream.rstCode));
      scripts[how](stream);
    });
    const billing = { push_config: raw(endpoint), ack_deadline_seconds: 2 };
    const { deliver, failureOf } = await pushOnce(t, endpoint, billing);

    const reasons = {
      hang: /timed out/,
      reset: /reset.*INTERNAL_ERROR/,
      flood: /HTTP 500/,
      hint: /malformed reply/,
    };
    for (const [how, reason] of Object.entries(reasons)) {
      assert.match(await failureOf(asking(how)), reason);
      await deliver([asking('ack')]);
    }
    await deliver([asking('unfinished')]);
    await until(() => codes.unfinished);
    for (const how of ['hang', 'flood', 'hint', 'unfinished'])
      assert.equal(codes[how], NGHTTP2_CANCEL, how);
    assert.equal(endpoint.connections, 1);
  });

  test('an early ack counts only if the body can be sent, and an early failure at once', async (t) => {
    const body = Buffer.alloc(1_000_000);
    let read = 0;
    const endpoint = await startStreamEndpoint(t, (stream, { how }) => {
      stream.on('data', (chunk) => (read += chunk.length));
      if (how !== 'reads') stream.pause();
      stream.respond({ ':status': how === 'refuses' ? 413 : 204 }, { endStream: true });
    });
    const billing = { push_config: raw(endpoint), ack_deadline_seconds: 3 };
    const { deliver, failureOf } = await pushOnce(t, endpoint, billing);

    await deliver([asking('reads', body)]);
    await until(() => read === body.length);
    assert.match(await failureOf(asking('refuses', body)), /HTTP 413/);
    assert.match(await failureOf(asking('stalls', body)), /timed out/);
  });

  test('Retry-After is read, and a POST on a broken connection is not silently repeated', async (t) => {
    const endpoint = await startHttp2Endpoint(t, ({ text }, { stream }) =>
      text === 'break'
        ? void stream.session.destroy()
        : { status: 429, headers: { 'retry-after': '600' } },
    );
    const { api, failureOf } = await pushOnce(t, endpoint);
    assert.match(await failureOf('break'), /reset/);
    assert.equal(endpoint.requests, 1);
    await api.publish('orders', numbered(50));
    await api.untilStatus('billing', { limitedBy: 'RETRY_AFTER' });
  });
});
