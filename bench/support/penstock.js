// A gateway with its default settings and its embedded Redis.
import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { Pool } from 'undici';
import {
  defer,
  encodeMessage,
  RedisServer,
  startGateway,
  topicName,
  until,
} from '../../tests/e2e/support/index.js';
import { inCalls, payload } from './messages.js';
import { PATIENCE } from './meter.js';

export const TOPIC = 'topics/orders';
export const SUBSCRIPTION = 'subscriptions/billing';

const CALL_BYTES = 4_000_000;

/** @typedef {Awaited<ReturnType<typeof startBare>>} Penstock */

/**
 * @param {import('../../tests/e2e/support/scope.js').Scope} scope
 * @param {Record<string, unknown>} [config]
 */
export async function startBare(scope, config = {}) {
  const gateway = await startGateway(scope, { workers: undefined, ...config });
  const redis = new RedisServer(join(dirname(`${gateway.file}`), 'data'), 0, {});
  redis.pid = gateway.redisPid;
  const { api, pid, port } = gateway;
  return { api, pid, port, redis, publish: restPublisher(scope, api) };
}

/**
 * Through undici, as the peers post: node:http would set the pace.
 * @param {import('../../tests/e2e/support/scope.js').Scope} scope
 * @param {{origin: string}} api
 */
function restPublisher(scope, { origin }) {
  const pool = new Pool(origin);
  defer(scope, () => pool.destroy());
  const path = `/v1/${topicName('orders')}:publish`;
  return async (/** @type {import('../../tests/e2e/support/api.js').Message[]} */ messages) => {
    const body = JSON.stringify({ messages: messages.map(encodeMessage) });
    const reply = await pool.request({ method: 'POST', path, body });
    assert.equal(reply.statusCode, 200, await reply.body.text());
  };
}

/**
 * @param {import('../../tests/e2e/support/scope.js').Scope} scope
 * @param {Record<string, unknown>} [subscription] its fields, as the REST API names them
 * @param {Record<string, unknown>} [config]
 */
export async function startPenstock(scope, subscription = {}, config = {}) {
  const penstock = await startBare(scope, config);
  await penstock.api.put(TOPIC);
  await subscribe(penstock, ['billing'], () => subscription);
  return penstock;
}

/**
 * @param {{api: import('../../tests/e2e/support/api.js').Api}} penstock
 * @param {string[]} names
 * @param {(index: number) => Record<string, unknown>} fieldsOf
 */
export async function subscribe({ api }, names, fieldsOf) {
  for (const [index, name] of names.entries()) {
    await api.put(`subscriptions/${name}`, { topic: topicName('orders'), ...fieldsOf(index) });
  }
}

/**
 * Publishes numbered messages. With `keys`, they take that many ordering keys in turn.
 * Gives their count.
 * @param {Penstock} penstock
 * @param {{count: number, bytes: number, perCall?: number, keys?: number}} backlog
 */
export async function fill({ api, publish }, { count, bytes, perCall = 100, keys }) {
  perCall = Math.min(perCall, Math.ceil(CALL_BYTES / bytes));
  const message = (/** @type {number} */ number) => ({
    data: payload(number, bytes),
    orderingKey: keys && `key-${number % keys}`,
  });
  // One call at a time, or the gateway would store calls that arrive together as one batch.
  await inCalls({ count, perCall, parallel: 1 }, (numbers) => publish(numbers.map(message)));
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
