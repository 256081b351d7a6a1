// Random calls against the gateway and a reference model, which must agree after each one.
// MODEL_SEEDS=100 runs more seeds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  PROJECT,
  numbered,
  startGateway,
  startRedis,
  subscriptionName,
  topicName,
  until,
} from './support/index.js';
import { drain, peek, publishTimeOf, seededRandom, untilNoTopicKeys } from './support/queues.js';
import { ReferenceSubscription } from './support/reference.js';

const SEEDS = Number(process.env.MODEL_SEEDS ?? 4);
const STEPS = 150;
const COLOURS = ['red', 'blue'];

/** One topic, with what the model knows of it. Each action is a method that takes a subscription. */
class Trial {
  log = [];
  subscriptions = [];
  snapshots = new Map();
  lapsesLeft = 2;
  names = 0;

  constructor(api, seed) {
    this.api = api;
    this.random = seededRandom(seed);
    this.topic = `topic-${seed}`;
    this.topicRetains = seed % 3 === 0;
    // One short queue of one key, so that the calls keep meeting the same few messages.
    this.isCrowded = seed % 2 === 1;
  }

  pick = (choices) => choices[this.random(choices.length)];
  newName = () => `${this.topic}-${this.names++}`;

  /** Some ack IDs of the latest pulls, whether or not they are still good. */
  someAckIds({ pulls }) {
    const share = this.pick([1, 2, 4, 4]);
    const ackIds = pulls
      .slice(-this.pick([1, 1, 2, 4]))
      .reverse()
      .flat();
    return ackIds.filter(() => this.random(4) < share);
  }

  async subscribe(ordered = this.isCrowded || this.random(2) === 0) {
    const name = this.newName();
    const colour = this.pick([...COLOURS, undefined, undefined]);
    const retainsAcked = this.random(2) === 0;
    await this.api.put(`subscriptions/${name}`, {
      topic: topicName(this.topic),
      ackDeadlineSeconds: 600,
      enableMessageOrdering: ordered,
      retainAckedMessages: retainsAcked,
      filter: colour && `attributes.colour = "${colour}"`,
      deadLetterPolicy: { deadLetterTopic: topicName('dead'), maxDeliveryAttempts: 100 },
    });
    const settings = { ordered, colour, retainsAcked, topicRetains: this.topicRetains };
    const model = new ReferenceSubscription(this.log, settings);
    this.subscriptions.push({ name, model, pulls: [] });
  }

  async publish() {
    const largest = this.isCrowded ? 4 : this.pick([1, 4, 8, 70]);
    const messages = numbered(1 + this.random(largest)).map((_, index) => ({
      text: String(this.log.length + index),
      colour: this.pick(COLOURS),
      key: this.isCrowded ? 'a' : this.pick(['', 'a', 'a', 'b', 'c']),
    }));
    const ids = await this.api.publish(
      this.topic,
      messages.map(({ text, colour, key }) => ({
        data: text,
        attributes: { colour },
        orderingKey: key,
      })),
    );
    ids.forEach((id, index) => (messages[index].id = id));
    this.log.push(...messages);
    for (const { model } of this.subscriptions) model.offer(messages);
  }

  async pull({ name, model, pulls }) {
    const most = this.pick(this.isCrowded ? [1, 1, 2, 5] : [1, 2, 5, 40, 1000]);
    const received = await this.api.pull(name, most);
    assert(received.length <= most);
    assert.equal(received.length > 0, model.hasReady());
    model.deliver(received);
    if (received.length > 0) pulls.push(received.map(({ ackId }) => ackId));
  }

  async settle({ name }, verb, ackIds, fields) {
    if (ackIds.length === 0) return;
    await this.api.post(`subscriptions/${name}:${verb}`, { ackIds, ...fields });
  }

  async acknowledge(subscription) {
    const ackIds = this.someAckIds(subscription);
    await this.settle(subscription, 'acknowledge', ackIds);
    subscription.model.acknowledge(ackIds);
  }

  async nack(subscription) {
    const ackIds = this.someAckIds(subscription);
    await this.settle(subscription, 'modifyAckDeadline', ackIds, { ackDeadlineSeconds: 0 });
    subscription.model.fail(ackIds);
  }

  async extend(subscription) {
    const ackIds = this.someAckIds(subscription);
    await this.settle(subscription, 'modifyAckDeadline', ackIds, { ackDeadlineSeconds: 500 });
  }

  async lapse(subscription) {
    const { name, model } = subscription;
    const debts = model.named(this.someAckIds(subscription)).filter(({ leased }) => leased);
    if (debts.length === 0 || this.lapsesLeft-- <= 0) return;
    const ackIds = debts.map(({ ackId }) => ackId);
    await this.settle(subscription, 'modifyAckDeadline', ackIds, { ackDeadlineSeconds: 1 });
    const isOut = ({ state, text }) =>
      state === 'LEASED' && debts.some(({ message }) => message.text === text);
    await until(async () => !(await peek(this.api, name)).some(isOut));
    model.fail(ackIds);
  }

  async seekToTime({ name, model }) {
    const first = this.random(this.log.length + 1);
    const time = this.log[first] ? publishTimeOf(this.log[first].id) : '2200-01-01T00:00:00Z';
    await this.api.post(`subscriptions/${name}:seek`, { time });
    model.seekToTime(first);
  }

  async snapshot({ name, model }) {
    const id = this.newName();
    await this.api.put(`snapshots/${id}`, { subscription: subscriptionName(name) });
    this.snapshots.set(id, model.snapshot());
  }

  async seekToSnapshot({ name, model }) {
    if (this.snapshots.size === 0) return;
    const [id, snapshot] = this.pick([...this.snapshots]);
    await this.api.post(`subscriptions/${name}:seek`, {
      snapshot: `projects/${PROJECT}/snapshots/${id}`,
    });
    model.seekToSnapshot(snapshot);
  }

  async deleteSnapshot() {
    if (this.snapshots.size === 0) return;
    const id = this.pick([...this.snapshots.keys()]);
    await this.api.delete(`snapshots/${id}`);
    this.snapshots.delete(id);
  }

  async replace(subscription) {
    if (this.random(2) === 0) await this.api.post(`subscriptions/${subscription.name}:detach`);
    await this.api.delete(`subscriptions/${subscription.name}`);
    this.subscriptions.splice(this.subscriptions.indexOf(subscription), 1);
    await this.subscribe();
  }

  /** `:peek` hides an ordered message whose ack is waiting for an earlier one's. */
  async compare({ name, model }) {
    assert.equal((await this.api.status(name)).backlog, model.debts.length);
    if (model.settings.ordered) return;
    assert.deepEqual(
      (await peek(this.api, name)).map(({ text, state }) => [text, state]),
      model.debts.map(({ message, leased }) => [message.text, leased ? 'LEASED' : 'READY']),
    );
  }

  /** What is left is delivered whole, and then everything is deleted at once. */
  async finish() {
    for (const subscription of this.subscriptions.slice(-1)) {
      const ackIds = subscription.pulls.flat();
      await this.settle(subscription, 'modifyAckDeadline', ackIds, { ackDeadlineSeconds: 0 });
      const owed = subscription.model.debts.map(({ message }) => message.text);
      assert.deepEqual(new Set(await drain(this.api, subscription.name)), new Set(owed));
    }
    const paths = [
      `topics/${this.topic}`,
      ...this.subscriptions.map(({ name }) => `subscriptions/${name}`),
      ...[...this.snapshots.keys()].map((id) => `snapshots/${id}`),
    ];
    await Promise.all(paths.map((path) => this.api.delete(path)));
  }

  async run() {
    const weights = {
      ...{ publish: 8, pull: 20, acknowledge: 16, nack: 12, extend: 2, lapse: 2 },
      ...{ seekToTime: 2, snapshot: 2, seekToSnapshot: 2, deleteSnapshot: 1, replace: 1 },
    };
    const actions = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));
    const messageRetentionDuration = this.topicRetains ? '3600s' : undefined;
    await this.api.put(`topics/${this.topic}`, { messageRetentionDuration });
    if (!this.isCrowded) await this.subscribe(false);
    await this.subscribe(true);

    for (let step = 0; step < STEPS; step++) {
      const [action, subscription] = [this.pick(actions), this.pick(this.subscriptions)];
      try {
        await this[action](subscription);
        if (action !== 'replace') await this.compare(subscription);
      } catch (cause) {
        throw new Error(`${subscription.name}, step ${step}: ${action}`, { cause });
      }
    }
    await this.finish();
  }
}

test('the gateway agrees with the model, and leaves nothing in Redis', async (t) => {
  const redis = await startRedis(t);
  const { api } = await startGateway(t, { redis: { url: redis.url } });
  await api.put('topics/dead');

  const seeds = numbered(SEEDS).map(Number);
  const runSeeds = async () => {
    while (seeds.length > 0) await new Trial(api, seeds.shift()).run();
  };
  await Promise.all(numbered(6).map(runSeeds));

  await api.delete('topics/dead');
  await untilNoTopicKeys(redis);
});
