// A way to publish, and what its callers cost.
import assert from 'node:assert/strict';
import { percentile } from '../../tests/e2e/support/index.js';
import { measure } from './meter.js';

/**
 * @typedef {import('./meter.js').Side & {
 *   worksInCaller?: boolean,
 *   publish(payloads: string[]): Promise<unknown>,
 *   stored(): Promise<number>,
 *   clear(): Promise<unknown>,
 * }} Door
 */

export const CALL_TIMES = { p50: 'p50 ms', p99: 'p99 ms' };

/**
 * Each caller publishes `payloads` again as soon as it has its answer.
 * @param {Door} door
 * @param {string[]} payloads
 * @param {{milliseconds: number, callers: number}} load
 */
export async function crowd(door, payloads, { milliseconds, callers }) {
  const latencies = /** @type {number[]} */ ([]);
  const callUntil = async (/** @type {number} */ end) => {
    do {
      const start = performance.now();
      await door.publish(payloads);
      latencies.push(performance.now() - start);
    } while (performance.now() < end);
  };
  const costs = await measure(
    door.worksInCaller ? { ...door, pid: process.pid } : door,
    async () => {
      const end = performance.now() + milliseconds;
      await Promise.all(Array.from({ length: callers }, () => callUntil(end)));
      return latencies.length * payloads.length;
    },
  );

  assert.equal(await door.stored(), latencies.length * payloads.length);
  await door.clear();
  return { ...costs, p50: percentile(latencies, 50), p99: percentile(latencies, 99) };
}
