// The window against an endpoint whose capacity is real time, and so changes on a busy machine.
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertBetween, backoff, deadLetterAfter, numbered, startShop } from './support/index.js';

test('an endpoint with few slots is barely overshot, and loses nothing', async (t) => {
  let busy = 0;
  const tenSlots = async () => {
    if (busy === 10) return 429;
    busy++;
    await sleep(20);
    busy--;
    return 204;
  };
  const billing = { ...backoff('100ms', '10s'), ...deadLetterAfter(5) };
  const { api, endpoint } = await startShop(t, tenSlots, billing);
  await api.publish('orders', numbered(1500));

  await api.untilStatus('billing', { acked: 1500, deadLettered: 0 });

  assertBetween(endpoint.requests, 1500, 1650);
});
