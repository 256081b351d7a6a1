import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Polls until `condition` gives something truthy, and returns that.
 * @template T
 * @param {() => T | Promise<T>} condition
 * @param {{timeout?: number}} [options] in milliseconds
 * @returns {Promise<NonNullable<T>>}
 */
export async function until(condition, { timeout = 15_000 } = {}) {
  const deadline = performance.now() + timeout;
  for (let pause = 2; ; pause = Math.min(2 * pause, 50)) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`not so after ${timeout} ms: ${condition}`);
    await sleep(pause);
  }
}

/**
 * For showing that something does not happen: `assertion` must hold for the whole time.
 * @param {number} milliseconds
 * @param {() => unknown} assertion
 */
export async function throughout(milliseconds, assertion) {
  const end = performance.now() + milliseconds;
  do {
    await sleep(25);
    await assertion();
  } while (performance.now() < end);
}
