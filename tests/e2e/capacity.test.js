// The limits on what clients may hold open.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { test } from 'node:test';
import { defer, shop, startGateway, until } from './support/index.js';

const PEEK = { ':path': '/v1/projects/test/subscriptions/billing:peek' };

async function connect(t, { port }, settings) {
  const session = http2.connect(`http://127.0.0.1:${port}`, { settings }).on('error', () => {});
  defer(t, () => session.destroy());
  await once(session, 'remoteSettings');
  return session;
}

test('a connection has 1,000 streams, and the next waits for one to end', async (t) => {
  const session = await connect(t, await startGateway(t, { workers: 1 }));
  assert.equal(session.remoteSettings.maxConcurrentStreams, 1000);
  const open = { ':method': 'PUT', ':path': '/v1/projects/test/topics/held' };
  const held = Array.from({ length: 1000 }, () => session.request(open).on('error', () => {}));
  const order = [];
  const next = once(session.request({ ':path': '/healthz' }), 'response').then(() =>
    order.push('next'),
  );
  await new Promise((resolve) => session.ping(resolve));
  order.push('freed');
  held[0].resume().end();
  await next;
  assert.deepEqual(order, ['freed', 'next']);
});

test('unread replies are bounded for a connection, and for a worker', async (t) => {
  const gateway = await startGateway(t, { workers: 1, ...shop() });
  await gateway.api.publish('orders', [Buffer.alloc(9_000_000)]);
  const closed = () => gateway.logged(/does not read its replies/);

  /** Asks for replies of 12 MB that it never reads, and gives how many were let in. */
  async function hoard() {
    const session = await connect(t, gateway, { initialWindowSize: 0 });
    for (let count = 0; count < 10; count++) {
      const stream = session.request(PEEK).on('error', () => {});
      const isAnswered = await new Promise((resolve) => {
        stream.on('response', () => resolve(true)).on('error', () => resolve(false));
        stream.on('aborted', () => resolve(false));
        session.on('close', () => resolve(false));
      });
      if (!isAnswered) return { count, code: stream.rstCode };
    }
  }

  for (let connections = 0; connections < 3; connections++)
    assert.deepEqual(await hoard(), { count: 6, code: http2.constants.NGHTTP2_REFUSED_STREAM });
  assert.equal(closed().length, 0);
  await hoard();
  await until(() => closed().length === 1);
  assert(closed()[0].bytes > 72_000_000);
  assert.equal((await gateway.api.get('subscriptions/billing:peek')).messages.length, 1);
});
