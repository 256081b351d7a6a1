// Judges a ledger, and what Redis held at the end, by the promises in docs/delivery.md. Pure.

/**
 * @typedef {{name: string, topic: string, colour?: string, ordered?: boolean,
 *   deadLetters?: boolean}} Subscription `colour` is what its filter asks for.
 * @typedef {{key: string, expires: boolean, fields: Record<string, string>}} Stored
 * @typedef {{kind: 'lost' | 'altered' | 'invented' | 'out of order' | 'left in Redis',
 *   subscription?: string, serial?: number, key?: string}} Violation
 */

const [ARRIVED, ACCEPTED, DEAD_LETTERED] = [1, 2, 4];

const LASTING_KEY = /\{catalog\}:(catalog|resources|changes|deletions|fleet)$|:topic$|:sub:(\w+)$/;
const COUNTS = ['messages', 'bytes', 'records', 'waiting', 'leased', 'doomed', 'blocked', 'frozen'];

const isFor = ({ topic, colour }, message) =>
  message?.topic === topic && (!colour || colour === message.colour);

function isAltered(message, { fingerprint, id, deadLetter }) {
  const mustKeepId = message.id !== 0 && !message.resent && !deadLetter;
  return fingerprint !== message.fingerprint || (mustKeepId && id !== message.id);
}

/** One subscription's view of the ledger. */
class Account {
  /** For each ordering key, the latest message to have arrived. */
  #latest = new Map();

  constructor(subscription, messages) {
    this.subscription = subscription;
    this.messages = messages;
    this.marks = new Uint8Array(messages.length);
  }

  /** Returns the kind of violation that the delivery is, if any. */
  enter(delivery, figures) {
    const { serial, accepted, deadLetter } = delivery;
    const message = this.messages[serial];
    if (!isFor(this.subscription, message)) return 'invented';
    if (deadLetter && !this.subscription.deadLetters) return 'invented';

    const before = this.marks[serial];
    if (!deadLetter) this.marks[serial] |= ARRIVED;
    if (accepted) this.marks[serial] |= deadLetter ? DEAD_LETTERED : ACCEPTED;
    if (!accepted) figures.refused++;
    else if (before & (ACCEPTED | DEAD_LETTERED)) figures.duplicates++;

    if (isAltered(message, delivery)) return 'altered';
    if (!deadLetter && !(before & ARRIVED) && this.#isOvertaken(serial)) return 'out of order';
  }

  /** A publish that was not confirmed may be stored late, so it has no place in the order. */
  #isOvertaken(serial) {
    const { key, id } = this.messages[serial];
    if (!this.subscription.ordered || !key || id === 0) return false;
    if (this.#latest.get(key) > serial) return true;
    this.#latest.set(key, serial);
    return false;
  }

  /** Yields the serial numbers of the messages that are lost. */
  *close(figures) {
    for (const [serial, message] of this.messages.entries()) {
      if (message.id === 0 || !isFor(this.subscription, message)) continue;
      figures.owed++;
      if (this.marks[serial] & ACCEPTED) figures.delivered++;
      else if (this.marks[serial] & DEAD_LETTERED) figures.deadLettered++;
      else yield serial;
    }
  }
}

/**
 * With nothing owed, all that may stay is the catalog, each resource's hash with its counts at 0,
 * and keys that expire by themselves.
 * @param {Stored[]} stored
 */
export function leftovers(stored) {
  const isEmpty = ({ key, fields }) =>
    LASTING_KEY.test(key) && COUNTS.every((count) => Number(fields[count] ?? 0) === 0);
  return stored.filter((each) => !each.expires && !isEmpty(each));
}

/**
 * @param {import('./ledger.js').Ledger} ledger
 * @param {Subscription[]} subscriptions
 * @param {Stored[]} stored
 */
export function check({ messages, deliveries, confirmed }, subscriptions, stored) {
  const unconfirmed = messages.length - confirmed;
  const figures = {
    confirmed,
    unconfirmed,
    owed: 0,
    delivered: 0,
    deadLettered: 0,
    refused: 0,
    duplicates: 0,
  };
  const accounts = new Map(subscriptions.map((each) => [each.name, new Account(each, messages)]));
  /** @type {Violation[]} */
  const violations = [];

  for (const delivery of deliveries) {
    const { subscription, serial } = delivery;
    const account = accounts.get(subscription);
    const kind = account ? account.enter(delivery, figures) : 'invented';
    if (kind) violations.push({ kind, subscription, serial });
  }
  for (const [subscription, account] of accounts)
    for (const serial of account.close(figures))
      violations.push({ kind: 'lost', subscription, serial });
  for (const { key } of leftovers(stored)) violations.push({ kind: 'left in Redis', key });
  return { figures, violations };
}
