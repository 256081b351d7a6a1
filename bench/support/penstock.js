// A gateway with its default settings and its embedded Redis.
import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { RedisServer, startGateway, topicName, until } from '../../tests/e2e/support/index.js';
import { inCalls, payload } from './messages.js';
import { PATIENCE } from './meter.js';

export const TOPIC = 'topics/orders';
export const SUBSCRIPTION = 'subscriptions/billing';

/** @typedef {Awaited<ReturnType<typeof startPenstock>>} Penstock */

/**
 * @param {import('../../tests/e2e/support/scope.js').Scope} scope
 * @param {Record<string, unknown>} [subscription] its fields, as the REST API names them
 */
export async function startPenstock(scope, subscription = {}) {
  const { api, pid, port, file, redisPid } = await startGateway(scope, { workers: undefined });
  const redis = new RedisServer(join(dirname(`${file}`), 'data'), 0, {});
  redis.pid = redisPid;
  await api.put(TOPIC);
  await api.put(SUBSCRIPTION, { topic: topicName('orders'), ...subscription });
  return { api, pid, port, redis };
}

/**
 * Publishes numbered messages. With `keys`, they take that many ordering keys in turn.
 * Gives their count.
 * @param {Penstock} penstock
 * @param {{count: number, bytes: number, perCall?: number, keys?: number}} backlog
 */
export async function fill({ api }, { count, bytes, perCall = 100, keys }) {
  const message = (/** @type {number} */ number) => ({
    data: payload(number, bytes),
    orderingKey: keys && `key-${number % keys}`,
  });
  // One call at a time, or the gateway would store calls that arrive together as one batch.
  await inCalls({ count, perCall, parallel: 1 }, (numbers) =>
    api.publish('orders', numbers.map(message)),
  );
  assert.equal((await api.status('billing')).backlog, count);
  return count;
}

/**
 * Acknowledges all that was published so far.
 * @param {Penstock} penstock
 */
export async function purge({ api }) {
  await api.post(`${SUBSCRIPTION}:seek`, { time: new Date(Date.now() + 1) });
  await api.untilStatus('billing', { backlog: 0 }, PATIENCE);
}

/**
 * Waits until every message is settled and its payload freed.
 * @param {Penstock} penstock
 */
export async function untilEmpty({ api, redis }) {
  await api.untilStatus('billing', { backlog: 0 }, PATIENCE);
  await until(async () => (await redis.payloadKeys()).length === 0, PATIENCE);
}
