// Publishers, endpoints and pull consumers that keep going through any failure, and enter all that
// they do in a ledger.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, pushTo, startEndpoint, topicName, until } from '../e2e/support/index.js';
import { Random } from './random.js';

/** @type {(import('./checker.js').Subscription & {by: 'https' | 'http' | 'pull'})[]} */
export const SUBSCRIPTIONS = [
  { name: 'ordered', topic: 'orders', by: 'http', ordered: true, deadLetters: true },
  { name: 'filtered', topic: 'orders', by: 'https', colour: 'red' },
  { name: 'unordered', topic: 'events', by: 'http', deadLetters: true },
  { name: 'pulled', topic: 'events', by: 'pull', colour: 'blue', deadLetters: true },
  { name: 'pulled-in-order', topic: 'tasks', by: 'pull', ordered: true },
  { name: 'dead-letters', topic: 'dead', by: 'http' },
];

/** One that is `idempotent` repeats a call that failed. The others go on to new messages. */
const PUBLISHERS = [
  { topic: 'orders', keys: 100 },
  { topic: 'orders', keys: 100 },
  { topic: 'orders', keys: 100, idempotent: true },
  { topic: 'events' },
  { topic: 'events' },
  { topic: 'events' },
  { topic: 'tasks', keys: 20 },
  { topic: 'tasks', keys: 20, idempotent: true },
];

const COLOURS = ['red', 'green', 'blue', 'black'];
const NOISE = randomBytes(200_000);
const [PATIENCE, PAUSE, LONGEST_OUTAGE] = [3000, 100, 120_000];

/** Gives undefined for a call that fails or is slow. A slow one may yet take effect. */
function attempt(call) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE);
    call.then(resolve, () => setTimeout(resolve, PAUSE)).finally(() => clearTimeout(timer));
  });
}

export class Traffic {
  /** @type {{api: import('../e2e/support/api.js').Api}[]} */
  gateways = [];
  /** @type {import('../e2e/support/endpoint.js').Script | undefined} for half of the POSTs */
  misbehaviour;
  isPublishing = true;
  isConsuming = true;
  /** The ways to publish. Each takes a topic and messages, and gives their IDs. */
  doors = [(topic, messages) => this.publishByRest(topic, messages)];
  #endpoints = {};

  /** @param {import('./ledger.js').Ledger} ledger */
  constructor(ledger, seed) {
    this.ledger = ledger;
    this.seed = seed;
    this.random = new Random(`${seed} traffic`);
  }

  get api() {
    return this.random.pick(this.gateways).api;
  }

  /** Starts the endpoints, and returns the resources for a gateway's configuration. */
  async resources(scope) {
    const answer = (delivery, response) => this.#answer(delivery, response);
    for (const scheme of ['http', 'https']) {
      const options = { plaintext: scheme === 'http', record: false };
      this.#endpoints[scheme] = await startEndpoint(scope, answer, options);
    }
    const topics = [...new Set(SUBSCRIPTIONS.map(({ topic }) => topic))];
    return {
      topics: topics.map((name) => ({ name, delivery: { idempotency_window: '10s' } })),
      subscriptions: SUBSCRIPTIONS.map((subscription) => this.#declare(subscription)),
    };
  }

  #declare({ name, topic, by, colour, ordered, deadLetters }) {
    return {
      name,
      topic,
      ack_deadline_seconds: 3,
      enable_message_ordering: ordered,
      filter: colour && `attributes.colour = "${colour}"`,
      dead_letter_policy: deadLetters && { dead_letter_topic: 'dead', max_delivery_attempts: 4 },
      ...backoff('10ms', '500ms'),
      ...(by !== 'pull' && {
        ...pushTo({ url: `${this.#endpoints[by].url}/${name}` }),
        delivery: { max_in_flight: 64 },
      }),
    };
  }

  /** Enters a delivery, and says whether to ack it. Poison is refused if it can be buried. */
  accepts({ name, deadLetters }, message, isWilling = true) {
    const accepted = isWilling && !(deadLetters && message.attributes?.poison);
    this.ledger.receive(name, message, accepted);
    return accepted;
  }

  #answer(delivery, response) {
    const subscription = SUBSCRIPTIONS.find(({ name }) => delivery.path === `/${name}`);
    const misbehaviour = this.random.oneIn(2) && this.misbehaviour;
    if (this.accepts(subscription, delivery.envelope.message, !misbehaviour)) return 204;
    return misbehaviour ? misbehaviour(delivery, response) : 500;
  }

  /** Runs until `isConsuming` is cleared. While endpoints misbehave, it drops half of its pulls. */
  async pull(subscription) {
    const path = `subscriptions/${subscription.name}`;
    while (this.isConsuming) {
      const reply = await attempt(
        this.api.post(`${path}:pull`, { maxMessages: 500, returnImmediately: true }),
      );
      const isWilling = !this.misbehaviour || this.random.oneIn(2);
      const [acks, nacks] = [[], []];
      for (const each of reply?.receivedMessages ?? [])
        (this.accepts(subscription, each.message, isWilling) ? acks : nacks).push(each);
      if (acks.length > 0) await attempt(this.api.acknowledge(subscription.name, acks));
      if (nacks.length > 0 && isWilling)
        await attempt(this.api.modifyAckDeadline(subscription.name, nacks, 0));
      if (acks.length < 100) await sleep(PAUSE);
    }
  }

  /** Runs until `isPublishing` is cleared, at `rate` messages a second when nothing fails. */
  async publish(rate) {
    const share = rate / PUBLISHERS.length;
    await Promise.all(PUBLISHERS.map((each, index) => this.#publisher({ ...each, index }, share)));
  }

  /** Waits for a few hundred more messages to be confirmed. */
  untilFlowing() {
    const goal = this.ledger.confirmed + 300;
    const flows = () => this.ledger.confirmed >= goal || !this.isPublishing;
    return until(flows, { timeout: LONGEST_OUTAGE });
  }

  async publishByRest(topic, messages) {
    return (await this.api.post(`topics/${topic}:publish`, { messages })).messageIds;
  }

  async #publisher(publisher, rate) {
    const random = new Random(`${this.seed} publisher ${publisher.index}`);
    let due = performance.now();
    let confirmedAt = due;
    let unconfirmed;
    while (this.isPublishing) {
      const messages = unconfirmed ?? this.#compose(publisher, random);
      const ids = await attempt(random.pick(this.doors)(publisher.topic, messages));
      ids?.forEach((id, index) => this.ledger.confirm(messages[index], id, Boolean(unconfirmed)));
      unconfirmed = !ids && publisher.idempotent ? messages : undefined;

      const now = performance.now();
      if (ids) confirmedAt = now;
      if (now - confirmedAt > LONGEST_OUTAGE)
        throw new Error(`${publisher.topic} takes no publishes`);
      // After an outage it catches up, by a few seconds at most.
      due = Math.max(due + (1000 * (ids?.length ?? 0)) / rate, now - 5000);
      if (due > now) await sleep(due - now);
    }
  }

  #compose({ topic, keys, idempotent, index }, random) {
    return Array.from({ length: random.oneIn(4) ? 1 : random.between(2, 80) }, () => {
      const start = random.below(1000);
      const size = random.oneIn(2000) ? random.below(NOISE.length) : random.below(200);
      const attributes = { colour: random.pick(COLOURS) };
      if (random.oneIn(300)) attributes.poison = 'yes';
      if (random.oneIn(300))
        attributes['penstock-deliver-at'] = new Date(Date.now() + 300).toISOString();
      if (idempotent) attributes['penstock-idempotency-key'] = String(this.ledger.messages.length);
      const message = {
        data: NOISE.toString('base64', start, start + 1 + size),
        orderingKey: keys && `${index}-${random.below(keys)}`,
        attributes,
      };
      this.ledger.send(topic, message);
      return message;
    });
  }

  /** Until `isPublishing` is cleared, makes a subscription and deletes it with its backlog. */
  async churn() {
    const path = 'subscriptions/passing';
    while (this.isPublishing) {
      const { topic } = this.random.pick(PUBLISHERS);
      await attempt(this.api.put(path, { topic: topicName(topic) }));
      await sleep(500);
      await attempt(this.api.delete(path));
    }
  }
}
