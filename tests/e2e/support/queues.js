// Steps that tests of a subscription's queue share. They take "billing" unless told otherwise.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { topicName } from './api.js';
import { texts } from './measures.js';
import { until } from './until.js';

/** @typedef {import('./api.js').Api} Api */

/**
 * Returns a function that gives whole numbers below its argument, the same ones for each seed.
 * @param {number | string} seed
 */
export function seededRandom(seed) {
  let count = 0;
  return (/** @type {number} */ bound) =>
    createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32BE() % bound;
}

/** @param {string} id a message's ID, which is also its publish time in microseconds */
export function publishTimeOf(id) {
  return new Date(Number(id.slice(0, -3))).toISOString().replace('Z', `${id.slice(-3)}Z`);
}

/**
 * Makes a subscription of "orders" through the API, so that the API may change it.
 * @param {Api} api
 * @param {string} id
 */
export function subscribe(api, id, fields = {}) {
  return api.put(`subscriptions/${id}`, { topic: topicName('orders'), ...fields });
}

/**
 * Pulls and acks until nothing is ready, and returns the texts in the order that they came.
 * @param {Api} api
 */
export async function drain(api, subscription = 'billing') {
  const drained = [];
  for (let received; (received = await api.pull(subscription)).length > 0;) {
    await api.acknowledge(subscription, received);
    drained.push(...texts(received));
  }
  return drained;
}

/**
 * @param {Api} api
 * @returns {Promise<any[]>} all that `:peek` shows, each with its data as `text` too
 */
export async function peek(api, subscription = 'billing', pageSize = 1000) {
  const pages = await api.pages(`subscriptions/${subscription}:peek`, 'messages', pageSize);
  return pages.flat().map((peeked) => ({
    ...peeked,
    text: Buffer.from(peeked.message.data ?? '', 'base64').toString(),
  }));
}

/**
 * Waits until Redis holds nothing of any topic, snapshot or subscription.
 * @param {import('./redis.js').RedisServer} redis
 */
export async function untilNoTopicKeys(redis) {
  const keys = () => redis.call('KEYS', `penstock:{${'[0-9a-f]'.repeat(16)}}:*`);
  await until(async () => (await keys()).length === 0, { timeout: 5000 }).catch(async () =>
    assert.deepEqual(await keys(), []),
  );
}
