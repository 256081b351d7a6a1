// A seek or a redrive whose gateway is killed halfway is finished by the next one.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { deadLetterAfter, numbered, shop, startGateway, startRedis } from './support/index.js';
import { drain } from './support/queues.js';

// Side by side, since each must wait for the dead gateway's claim to lapse.
describe('after SIGKILL', { concurrency: true }, () => {
  async function start(t, billing) {
    const redis = await startRedis(t);
    const config = { ...shop(billing), workers: 1, redis: { url: redis.url } };
    return { redis, gateway: await startGateway(t, config) };
  }

  /** One worker answers for the status between two slices, and is killed as soon as it has. */
  async function killOnceBegun({ gateway, redis }, verb, request) {
    const { api } = gateway;
    const call = assert.rejects(api.post(`subscriptions/billing:${verb}`, request));
    while ((await api.status('billing')).backlog === 0);
    await gateway.kill();
    await call;
    assert.equal((await redis.call('KEYS', 'penstock:*:job:*')).length, 1);
    return (await gateway.start()).api;
  }

  test('a seek is finished, and replays each message once', async (t) => {
    const started = await start(t, { retain_acked_messages: true, filter: 'NOT attributes:x' });
    const before = started.gateway.api;
    await before.publish('orders', numbered(100_000));
    await before.post('subscriptions/billing:seek', { time: '2200-01-01T00:00:00Z' });

    const api = await killOnceBegun(started, 'seek', { time: '2000-01-01T00:00:00Z' });

    await api.untilStatus('billing', { backlog: 100_000, limitedBy: 'SUBSCRIBERS' });
    assert.equal((await api.pull('billing', 1))[0].text, '0');
  });

  test('a redrive is finished, and loses nothing', async (t) => {
    const started = await start(t, deadLetterAfter(1));
    const before = started.gateway.api;
    await before.publish('orders', numbered(8000));
    for (let received; (received = await before.pull('billing')).length > 0;)
      await before.modifyAckDeadline('billing', received, 0);
    await before.untilStatus('billing', { backlog: 0 });

    const api = await killOnceBegun(started, 'redrive');

    await api.untilStatus('dead-letters', { backlog: 0 });
    assert.deepEqual(new Set(await drain(api)), new Set(numbered(8000)));
  });
});
