import assert from 'node:assert/strict';

export const MEGABYTE = 1_000_000;

/**
 * The milliseconds from each event to the next.
 * @param {{time: number}[]} events
 */
export function gaps(events) {
  return events.slice(1).map(({ time }, index) => time - events[index].time);
}

/**
 * @param {number[]} values
 * @param {number} percent
 */
export function percentile(values, percent) {
  const sorted = [...values].sort((a, b) => a - b);
  return sorted[Math.ceil((percent / 100) * sorted.length) - 1];
}

/**
 * @param {number} value
 * @param {number} lowest
 * @param {number} highest
 */
export function assertBetween(value, lowest, highest) {
  assert(value >= lowest && value <= highest, `${value} is not from ${lowest} to ${highest}`);
}

/**
 * Order aside.
 * @param {string[]} actual
 * @param {string[]} expected
 */
export function assertSameMembers(actual, expected) {
  assert.deepEqual([...actual].sort(), [...expected].sort());
}

/** @param {{text: string}[]} messages deliveries, or messages that were pulled */
export function texts(messages) {
  return messages.map(({ text }) => text);
}
