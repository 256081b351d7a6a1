// What Pub/Sub's rules say a topic's subscriptions owe, with no thought for speed.
import assert from 'node:assert/strict';

/**
 * @typedef {{id: string, text: string, colour: string, key: string}} Published
 * @typedef {{message: Published, key: string, failures: number, leased: boolean, acked: boolean,
 *   ackId?: string}} Debt `key` is empty unless the subscription orders the message.
 * @typedef {{owed: Set<Published>, logLength: number}} Snapshot
 */

export class ReferenceSubscription {
  /** @type {Debt[]} oldest first */
  debts = [];

  /**
   * @param {Published[]} log all that the topic has taken, and goes on taking
   * @param {{ordered: boolean, colour?: string, retainsAcked: boolean, topicRetains: boolean}} settings
   */
  constructor(log, settings) {
    this.log = log;
    this.settings = settings;
    this.logLengthAtBirth = log.length;
  }

  /** @param {Published[]} messages */
  offer(messages) {
    const { colour, ordered } = this.settings;
    for (const message of messages.filter((each) => !colour || each.colour === colour)) {
      const key = ordered ? message.key : '';
      this.debts.push({ message, key, failures: 0, leased: false, acked: false });
    }
  }

  /** @param {Debt} debt */
  #earlier(debt) {
    const before = this.debts.slice(0, this.debts.indexOf(debt));
    return before.filter(({ key }) => key && key === debt.key);
  }

  hasReady() {
    return this.debts.some((debt) => !debt.leased && this.#earlier(debt).length === 0);
  }

  /**
   * Throws unless one pull may return these.
   * @param {{ackId: string, text: string, deliveryAttempt: number, message: any}[]} received
   */
  deliver(received) {
    const delivered = new Set();
    for (const { ackId, text, deliveryAttempt, message } of received) {
      const debt = this.debts.find((each) => each.message.id === message.messageId);
      assert(debt && !delivered.has(debt), `${text} is not owed`);
      assert.equal(text, debt.message.text);
      const earlier = this.#earlier(debt);
      assert(!debt.leased || earlier.length > 0, `${text} is leased`);
      assert(
        earlier.every((each) => delivered.has(each)),
        `${text} is out of order`,
      );
      if (!debt.key) assert.equal(deliveryAttempt, debt.failures + 1);
      Object.assign(debt, { ackId, leased: true, acked: false });
      delivered.add(debt);
    }
    // Whatever follows a delivered message in its key must come again after it.
    const keys = new Set([...delivered].map(({ key }) => key));
    for (const debt of this.debts)
      if (debt.key && keys.has(debt.key) && !delivered.has(debt))
        Object.assign(debt, { ackId: undefined, leased: false, acked: false });
  }

  /** @param {string[]} ackIds */
  named(ackIds) {
    return this.debts.filter(({ ackId }) => ackId && ackIds.includes(ackId));
  }

  /** @param {string[]} ackIds */
  acknowledge(ackIds) {
    for (const debt of this.named(ackIds)) Object.assign(debt, { acked: true, leased: false });
    const stuckKeys = new Set();
    this.debts = this.debts.filter(({ acked, key }) => {
      if (key && !acked) stuckKeys.add(key);
      return !acked || stuckKeys.has(key);
    });
  }

  /** @param {string[]} ackIds that were nacked, or whose leases have lapsed */
  fail(ackIds) {
    for (const debt of this.named(ackIds).filter(({ leased }) => leased))
      Object.assign(debt, { leased: false, failures: debt.failures + 1 });
  }

  /** @returns {Snapshot} */
  snapshot() {
    return { owed: new Set(this.debts.map(({ message }) => message)), logLength: this.log.length };
  }

  /** @param {Snapshot} snapshot */
  seekToSnapshot({ owed, logLength }) {
    this.debts = [];
    this.offer(this.log.filter((message, index) => index >= logLength || owed.has(message)));
  }

  /** @param {number} first the place in the log of the first message at or after the time */
  seekToTime(first) {
    const { topicRetains, retainsAcked } = this.settings;
    const { owed } = this.snapshot();
    const retainedFrom = topicRetains ? 0 : retainsAcked ? this.logLengthAtBirth : Infinity;
    this.debts = [];
    this.offer(
      this.log.filter((each, index) => index >= first && (index >= retainedFrom || owed.has(each))),
    );
  }
}
