// What must hold when a subscription changes its owner, its URL or its gateway's process.
import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import {
  deadLetterAfter,
  hang,
  listen,
  numbered,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  startShop,
  until,
} from './support/index.js';

test('max_in_flight counts the POSTs to an earlier URL', async (t) => {
  const delivery = { max_in_flight: 1 };
  const held = [];
  const hold = (_, response) => void held.push(response);
  const { endpoint, gateway, api } = await startShop(t, hold, { delivery });
  await api.publish('orders', numbered(3));
  await endpoint.received(1);

  await gateway.reload(shop({ ...pushTo({ url: `${endpoint.url}/new` }), delivery }));
  await api.publish('orders', ['after']);
  await api.untilStatus('billing', { backlog: 4, limitedBy: 'MAX_IN_FLIGHT', window: 1 });
  endpoint.script = () => 204;
  held[0].writeHead(204).end();
  assert.equal((await endpoint.received(4)).at(-1).path, '/new');
  assert.equal(endpoint.peakInFlight, 1);
});

test('a restart keeps to max_per_second, until the setting changes', async (t) => {
  const billing = { delivery: { max_per_second: 0.01 } };
  const { endpoint, gateway, api } = await startShop(t, undefined, billing);
  await api.publish('orders', numbered(3));
  await api.untilStatus('billing', { backlog: 2 });

  await gateway.stop();
  await gateway.start();
  await gateway.api.untilStatus('billing', { limitedBy: 'MAX_PER_SECOND' });
  assert.equal(endpoint.requests, 1);

  await gateway.reload(shop(pushTo(endpoint)));
  await endpoint.received(3);
});

test('a restart keeps to Retry-After', async (t) => {
  const busy = () => ({ status: 429, headers: { 'retry-after': '600' } });
  const { endpoint, gateway, api } = await startShop(t, busy);
  await api.publish('orders', numbered(50));
  // The subscription's own pause is a minute, and untried messages go before any retry.
  const isPausedForLong = async () => {
    const wait = Date.parse((await api.status('billing')).nextAttemptTime) - Date.now();
    assert(!(wait > 70_000), `the next attempt is given as ${wait} ms away`);
    return wait > 30_000;
  };
  await until(isPausedForLong);

  await gateway.stop();
  const before = endpoint.requests;
  await gateway.start();
  await gateway.api.untilStatus('billing', { limitedBy: 'RETRY_AFTER' });
  assert.equal(endpoint.requests, before);
});

test('on_status for a timeout spares a POST that was never sent', async (t) => {
  let connections = 0;
  const mute = net.createServer((socket) => connections++ + socket.on('error', () => {}).resume());
  const billing = {
    ...pushTo({ url: `https://127.0.0.1:${await listen(t, mute)}` }),
    ...deadLetterAfter(5),
    ack_deadline_seconds: 1,
    delivery: { on_status: { timeout: 'ack' } },
  };
  const gateway = await startGateway(t, { ...shop(billing), shutdown_grace: '0s' });
  await gateway.api.publish('orders', ['never sent']);
  await until(() => connections >= 2);

  await gateway.stop();
  await gateway.start();
  const status = await gateway.api.untilStatus('billing', { backlog: 1, acked: 0 });
  assert.match(status.recentFailures[0].error, /no connection was made in time/);
});

test('a POST that a shutdown cuts off counts as a timeout where that is final', async (t) => {
  const billing = { ...deadLetterAfter(5), delivery: { on_status: { timeout: 'dead_letter' } } };
  const settings = { shutdown_grace: '0s' };
  const { endpoint, gateway, api } = await startShop(t, hang, billing, { settings });
  await api.publish('orders', ['once only']);
  await endpoint.received(1);

  await gateway.stop();
  await gateway.start();
  await gateway.api.receive('dead-letters', 1);
  assert.equal(endpoint.requests, 1);
});

test('a subscription moves on even if its owner must resign twice', async (t) => {
  const [redis, endpoint] = [await startRedis(t), await startEndpoint(t)];
  let cuts = 0;
  const relay = net.createServer((client) => {
    const server = net.connect(redis.port, '127.0.0.1');
    const closeBoth = () => [client, server].forEach((socket) => socket.destroy());
    for (const socket of [client, server]) socket.on('error', () => {}).on('close', closeBoth);
    server.pipe(client);
    client.on('data', (data) => {
      if (data.includes('\r\nresign\r\n') && cuts++ === 0) closeBoth();
      else server.write(data);
    });
  });
  const subscriptions = numbered(24).map((n) => ({ name: `sub${n}`, ...pushTo(endpoint) }));
  const config = (url) => ({ ...shop({}, ...subscriptions), workers: 1, redis: { url } });
  const first = await startGateway(t, config(`redis://127.0.0.1:${await listen(t, relay)}`));
  await first.api.publish('orders', ['before']);
  await endpoint.received(24);

  const second = await startGateway(t, config(redis.url));
  await until(() => cuts > 0);
  await second.api.publish('orders', ['after']);
  await until(() => endpoint.deliveriesOf('after').length === 24);
});

test('a good message behind bad ones is still probed for after it was given back', async (t) => {
  const script = ({ text }) => (text === 'good' ? 204 : 500);
  const { endpoint, api } = await startShop(t, script, deadLetterAfter(100));
  await api.publish('orders', numbered(200));
  await api.untilStatus('billing', { limitedBy: 'ENDPOINT_DOWN' });
  await endpoint.received(endpoint.requests + 3); // by now the probes are far apart
  await api.publish('orders', ['good']);
  const isTaken = async () =>
    endpoint.deliveriesOf('good').length > 0 ||
    (await api.get('subscriptions/billing:peek?pageSize=1000')).messages.at(-1).state === 'LEASED';
  await until(isTaken);

  await api.post('subscriptions/billing:pause');
  await api.post('subscriptions/billing:resume');
  await until(() => endpoint.deliveriesOf('good').length > 0);
});
