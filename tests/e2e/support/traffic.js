// Steady publishing to several topics while something is done to Redis, and a check of what came.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startEndpoint } from './endpoint.js';
import { startGateway } from './gateway.js';
import { pushTo } from './resources.js';
import { defer } from './scope.js';
import { until } from './until.js';

const PATIENCE = { timeout: 60_000 };

/** One topic's messages, which are numbered and share an ordering key. */
class Stream {
  /** @type {number[]} */
  confirmed = [];
  /** @type {Error[]} */
  errors = [];

  /** @param {string} topic */
  constructor(topic) {
    this.topic = topic;
  }

  /**
   * @param {import('./api.js').Api[]} apis which take turns
   * @param {() => boolean} goesOn
   */
  async publish(apis, goesOn) {
    for (let round = 0; goesOn(); round++) {
      const numbers = [2 * round, 2 * round + 1];
      const messages = numbers.map((n) => ({ data: `${this.topic} ${n}`, orderingKey: 'key' }));
      await apis[round % apis.length].publish(this.topic, messages).then(
        () => this.confirmed.push(...numbers),
        (error) => this.errors.push(error),
      );
      await sleep(40);
    }
  }
}

export class Traffic {
  #isRunning = true;
  #publishers;

  /**
   * @param {import('./gateway.js').Gateway[]} gateways
   * @param {import('./endpoint.js').Endpoint} endpoint
   * @param {string[]} topics
   */
  constructor(gateways, endpoint, topics) {
    this.gateways = gateways;
    this.endpoint = endpoint;
    this.streams = topics.map((topic) => new Stream(topic));
    const apis = gateways.map(({ api }) => api);
    this.#publishers = this.streams.map((stream) => stream.publish(apis, () => this.#isRunning));
  }

  get errors() {
    return this.streams.flatMap(({ errors }) => errors);
  }

  /** @param {Stream} stream */
  deliveredOf({ topic }) {
    const parts = this.endpoint.deliveries.map(({ text }) => text.split(' '));
    return parts.filter(([from]) => from === topic).map(([, number]) => Number(number));
  }

  /** Waits until each stream has had some more publishes confirmed. */
  async flows(streams = this.streams) {
    const before = streams.map(({ confirmed }) => confirmed.length);
    await until(() => streams.every((s, i) => s.confirmed.length >= before[i] + 8), PATIENCE);
  }

  /**
   * Lets a topic's messages pile up meanwhile, since delivering one at once would hide its loss.
   * @param {string} topic
   * @param {() => Promise<unknown>} fault
   */
  async holdBack(topic, fault) {
    const { api } = this.gateways[0];
    await api.post(`subscriptions/${topic}:pause`);
    await fault();
    await this.flows();
    await until(() => api.post(`subscriptions/${topic}:resume`).catch(() => false), PATIENCE);
  }

  async stop() {
    this.#isRunning = false;
    await Promise.all(this.#publishers);
  }

  /** Stops, and checks that all that was confirmed arrives, in order. Returns how many repeats. */
  async assertNothingLost() {
    await this.stop();
    for (const error of this.errors) assert.equal(Object(error).status, 'UNAVAILABLE', error);
    let repeats = 0;
    for (const stream of this.streams) {
      await this.gateways[0].api.untilStatus(stream.topic, { backlog: 0 }, PATIENCE);
      const delivered = this.deliveredOf(stream);
      const confirmed = new Set(stream.confirmed);
      const firsts = [...new Set(delivered)];
      assert.deepEqual(
        firsts.filter((number) => confirmed.has(number)),
        stream.confirmed,
      );
      repeats += delivered.length - firsts.length;
    }
    return repeats;
  }
}

/**
 * Each topic has one ordered push subscription, of the same name.
 * @param {import('./scope.js').Scope} scope
 * @param {object} redis the gateways' settings
 */
export async function startTraffic(scope, redis, { topics = ['orders'], gateways = 1 } = {}) {
  const endpoint = await startEndpoint(scope);
  const fields = { enable_message_ordering: true, ...pushTo(endpoint) };
  const config = {
    redis,
    topics: topics.map((name) => ({ name })),
    subscriptions: topics.map((name) => ({ name, topic: name, ...fields })),
  };
  const started = [];
  while (started.length < gateways) started.push(await startGateway(scope, config));
  const traffic = new Traffic(started, endpoint, topics);
  defer(scope, () => traffic.stop());
  await traffic.flows();
  return traffic;
}
