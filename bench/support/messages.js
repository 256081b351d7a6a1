// Numbered messages, and the tally that shows each of them to have arrived once.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';

/** A multiple of 3, so that the number can be decoded from the start of a payload's base64. */
export const NUMBER_BYTES = 9;
export const KIB = 1024;

const FILLER = randomBytes(KIB * KIB).toString('base64');

/**
 * Its number, then random text.
 * @param {number} number
 * @param {number} bytes
 */
export function payload(number, bytes) {
  const offset = (number * 7919) % (FILLER.length - bytes);
  return String(number).padEnd(NUMBER_BYTES) + FILLER.slice(offset, offset + bytes - NUMBER_BYTES);
}

export const numberOf = (/** @type {Buffer} */ data) =>
  Number(data.toString('latin1', 0, NUMBER_BYTES));

/**
 * Hands the numbers below `count` to `send`, `perCall` at a time and with `parallel` calls open.
 * @param {{count: number, perCall: number, parallel: number}} load
 * @param {(numbers: number[]) => Promise<unknown>} send
 */
export async function inCalls({ count, perCall, parallel }, send) {
  let next = 0;
  const caller = async () => {
    while (next < count) {
      await send(Array.from({ length: Math.min(perCall, count - next) }, () => next++));
    }
  };
  await Promise.all(Array.from({ length: parallel }, caller));
}

export class Tally {
  arrived = 0;
  #repeated = 0;
  #outOfOrder = 0;
  #seen;
  #keys;
  #copies;
  #milestone = { count: Infinity, reached() {} };

  /**
   * @param {number} count
   * @param {{keys?: number, copies?: number}} [shape] if they are ordered, a message's key is its
   *   number modulo `keys`; each is to arrive `copies` times
   */
  constructor(count, { keys = Infinity, copies = 1 } = {}) {
    this.#seen = new Uint32Array(count);
    this.#keys = keys;
    this.#copies = copies;
  }

  /** @param {number} number */
  record(number) {
    if (!(number in this.#seen)) assert.fail(`message ${number} was never published`);
    if (number >= this.#keys && !this.#seen[number - this.#keys]) this.#outOfOrder++;
    if (++this.#seen[number] > this.#copies) this.#repeated++;
    else if (++this.arrived >= this.#milestone.count) this.#milestone.reached();
  }

  /** @param {number} count */
  reaches(count) {
    return new Promise((resolve) => (this.#milestone = { count, reached: () => resolve(count) }));
  }

  get isComplete() {
    return this.arrived === this.#seen.length * this.#copies;
  }

  assertFaultless() {
    assert.equal(this.#repeated, 0, `${this.#repeated} messages arrived again`);
    assert.equal(this.#outOfOrder, 0, `${this.#outOfOrder} messages arrived out of order`);
  }
}
