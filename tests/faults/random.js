import { seededRandom } from '../e2e/support/queues.js';

/** Choices that are the same for each seed, and cheap enough to make several for each message. */
export class Random {
  #state;

  /** @param {string} seed */
  constructor(seed) {
    this.#state = seededRandom(seed)(2 ** 31) + 1;
  }

  /** A whole number below `bound`, by xorshift. */
  below(bound) {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * bound);
  }

  between(lowest, highest) {
    return lowest + this.below(highest - lowest + 1);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }
}
