// A gateway's clock, or Redis's, is an hour off.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { clockAt } from '../fixtures/format-1.js';
import { startFleet, testTogether } from './support/fleet.js';
import {
  assertBetween,
  assertSameMembers,
  backoff,
  firstAttemptGets,
  gaps,
  numbered,
  optimisedBinary,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  texts,
  until,
} from './support/index.js';

const HOUR = 3_600_000;

/** libfaketime and ASan both insist on being loaded first, so this takes the optimised binary. */
const offBy = (hours) => ({
  binary: optimisedBinary,
  env: {
    LD_PRELOAD: '/usr/$LIB/faketime/libfaketimeMT.so.1',
    FAKETIME: `${hours > 0 ? '+' : ''}${hours}h`,
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
  },
});

async function startSkewed(t, hours, config, others = []) {
  const fleet = await startFleet(t, config, [...others, offBy(hours)]);
  const warning = await fleet.members.at(-1).gateway.untilLogged("redis's clock disagrees");
  assertBetween(warning.by_seconds + hours * 3600, -10, 10);
  return fleet;
}

const assertIsNow = (time) => assertBetween(time - Date.now(), -30_000, 30_000);

const skewed = (hours) => ({
  async [`${hours} h: beside a true one, nothing is repeated, early or stalled`](t) {
    const failOnce = new Map();
    const endpoint = await startEndpoint(
      t,
      (delivery) => {
        if (!failOnce.has(delivery.path)) failOnce.set(delivery.path, firstAttemptGets(500));
        return delivery.text === 'slow' ? sleep(8000, 204) : failOnce.get(delivery.path)(delivery);
      },
      { plaintext: true },
    );
    const names = numbered(24).map((n) => `sub${n}`);
    const subscription = (name) => ({ name, ...pushTo({ url: `${endpoint.url}/${name}` }) });
    const config = shop({}, ...names.map((name) => ({ ...subscription(name), ...backoff('2s') })));
    const fleet = await startSkewed(t, hours, config, [{}]);
    await fleet.api.publish('orders', ['slow', 'retried']);

    await endpoint.received(3 * names.length);
    assert.equal(new Set((await fleet.owners()).values()).size, 2);
    await until(() => endpoint.inFlight === 0);
    for (const name of names) {
      await fleet.api.untilStatus(name, { acked: 2 });
      const all = endpoint.deliveries.filter(({ path }) => path === `/${name}`);
      assertSameMembers(texts(all), ['slow', 'retried', 'retried']);
      assert(gaps(all.filter(({ text }) => text === 'retried'))[0] >= 2000);
    }
  },

  async [`${hours} h: Retry-After dates and :status have the true time`](t) {
    const retryAt = new Date(Date.now() + HOUR / 4).toUTCString();
    const busy = (_, response) => {
      response.sendDate = false;
      return { status: 503, headers: { 'retry-after': retryAt } };
    };
    // Certificates go by the machine's clock, by which a new one may not be valid yet.
    const endpoint = await startEndpoint(t, busy, { plaintext: true });
    const willing = await startEndpoint(t, undefined, { plaintext: true });
    const paced = { name: 'paced', ...pushTo(willing), delivery: { max_per_second: 0.01 } };
    const { api } = await startSkewed(t, hours, shop(pushTo(endpoint), paced));
    await api.publish('orders', numbered(2));

    await endpoint.received(2);
    const [failure] = await until(async () => (await api.status('billing')).recentFailures);
    assertIsNow(Date.parse(failure.time));
    const retrying = await api.untilStatus('billing', { limitedBy: 'BACKOFF', inFlight: 0 });
    assertBetween(Date.parse(retrying.nextAttemptTime) - Date.parse(retryAt), -1000, 5000);
    const resting = await api.untilStatus('paced', { limitedBy: 'MAX_PER_SECOND' });
    assertIsNow(Date.parse(resting.nextAttemptTime) - 100_000);
  },

  async [`${hours} h: a delivery time is judged against the retention by the true time`](t) {
    const { api } = await startSkewed(t, hours, shop({ message_retention_duration: '1800s' }));
    const publishDueIn = (wait) => {
      const attributes = { 'penstock-deliver-at': new Date(Date.now() + wait).toISOString() };
      return api.publish('orders', [{ data: 'order', attributes }]);
    };
    await publishDueIn(HOUR / 4);
    await assert.rejects(publishDueIn(HOUR), /later than the end/);
    assert.deepEqual(await api.pull('billing'), []);
  },

  async [`${hours} h in Redis: signatures and the log have the true time`](t) {
    const redis = await startRedis(t);
    await redis.kill();
    redis.env = clockAt(Date.now() + hours * HOUR);
    await redis.start();
    const endpoint = await startEndpoint(t);
    const secrets = [`whsec_${Buffer.alloc(32, 7).toString('base64')}`];
    const gateway = await startGateway(t, {
      ...shop({ ...pushTo(endpoint), delivery: { credentials: ['signing'] } }),
      credentials: { signing: { standard_webhooks: { secrets } } },
      redis: { url: redis.url },
    });
    await gateway.api.publish('orders', ['signed']);

    const [{ headers }] = await endpoint.received(1);
    assertIsNow(1000 * headers['webhook-timestamp']);
    assertIsNow(Date.parse((await gateway.untilLogged("redis's clock disagrees")).time));
  },
});

testTogether('a clock that is off', { ...skewed(1), ...skewed(-1) });
