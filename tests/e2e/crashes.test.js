// SIGKILL in the middle of 20,000 publishes loses nothing that was confirmed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { numbered, startShop, until } from './support/index.js';

const MESSAGES = 20_000;
const PUBLISHERS = 8;
const MESSAGES_PER_CALL = 20;

const CRASHES = {
  async 'the gateway'(gateway) {
    await gateway.kill();
    await gateway.start();
  },
  async 'its Redis'(gateway) {
    const { redisPid } = gateway;
    process.kill(redisPid, 'SIGKILL');
    await until(() => gateway.redisPid !== redisPid);
  },
  async both(gateway) {
    process.kill(gateway.redisPid, 'SIGKILL');
    await gateway.kill();
    await gateway.start();
  },
};

/** Publishes from `waiting` until it is empty, repeating each call until it is confirmed. */
async function publisher(gateway, waiting, confirmed) {
  while (waiting.length > 0) {
    const batch = waiting.splice(0, MESSAGES_PER_CALL);
    const publish = () => gateway.api.publish('orders', batch).catch(() => undefined);
    const ids = await until(publish, { timeout: 30_000 });
    confirmed.push(...ids.map((id, index) => `${id} ${batch[index]}`));
  }
}

for (const [victim, crash] of Object.entries(CRASHES)) {
  test(`killing ${victim} loses no confirmed message`, async (t) => {
    const { endpoint, gateway } = await startShop(t, undefined, {
      delivery: { max_in_flight: 64 },
    });
    const waiting = numbered(MESSAGES);
    const confirmed = [];

    await Promise.all([
      ...numbered(PUBLISHERS).map(() => publisher(gateway, waiting, confirmed)),
      until(() => confirmed.length >= MESSAGES / 4 && endpoint.requests > 0).then(() => {
        assert(waiting.length > 0, 'publishing ended before the crash');
        return crash(gateway);
      }),
    ]);

    await endpoint.received(MESSAGES, { timeout: 60_000 });
    await gateway.api.untilStatus('billing', { backlog: 0 }, { timeout: 60_000 });
    const delivered = new Set(endpoint.deliveries.map(({ id, text }) => `${id} ${text}`));
    assert.equal(confirmed.length, MESSAGES);
    assert.deepEqual(
      confirmed.filter((message) => !delivered.has(message)),
      [],
    );
  });
}
