// Several gateways on one Redis, coming and going in good order.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { labelled, senderOf, startFleet, testTogether } from './support/fleet.js';
import {
  assertSameMembers,
  backoff,
  deadLetterAfter,
  hang,
  numbered,
  pushTo,
  shop,
  startEndpoint,
  texts,
  throughout,
  until,
} from './support/index.js';

test('subscriptions spread over all workers, and only a share moves', async (t) => {
  const COUNT = 100;
  const endpoint = await startEndpoint(t, undefined, { plaintext: true });
  const subscriptions = numbered(COUNT).map((n) => ({ name: `sub${n}`, ...pushTo(endpoint) }));
  const fleet = await startFleet(t, shop({}, ...subscriptions), [{ workers: 2 }, { workers: 1 }]);

  /** Each subscription is pushed to once. Returns those that have moved, and their two owners. */
  let [last, rounds] = [new Map(), 0];
  async function settle(workers) {
    const isSpread = (owners) => owners.size === COUNT && new Set(owners.values()).size === workers;
    await until(async () => isSpread(await fleet.owners()));
    await fleet.api.publish('orders', ['order']);
    await endpoint.received(++rounds * COUNT);
    const [before, after] = [last, await fleet.owners()];
    last = after;
    const all = [...after].map(([key, to]) => ({ from: before.get(key), to }));
    return all.filter(({ from, to }) => from !== to);
  }
  await settle(3);

  const newcomer = await fleet.join({ workers: 2 });
  for (const { to } of await settle(5)) assert(to.startsWith(newcomer.id));

  const [leaver] = fleet.members;
  await fleet.remove(leaver, 'stop');
  const moved = await settle(3);
  assert(moved.some(({ from }) => from?.startsWith(leaver.id)));
  for (const { from, to } of moved)
    assert(from?.startsWith(leaver.id) || to.startsWith(newcomer.id));
  assert.equal(endpoint.requests, rounds * COUNT);
});

test('a rolling restart keeps caps and order, and repeats only what outlasts the grace', async (t) => {
  const [KEYS, CAP] = [8, 3];
  const openKeys = new Set();
  let overlaps = 0;
  const oneAtATime = async ({ envelope }) => {
    const key = envelope.message.orderingKey;
    overlaps += openKeys.has(key);
    openKeys.add(key);
    await sleep(20);
    openKeys.delete(key);
    return 204;
  };
  const [plain, capped, ordered, stuck] = await Promise.all(
    [() => sleep(100, 204), () => sleep(30, 204), oneAtATime, hang].map((script) =>
      startEndpoint(t, script, { plaintext: true }),
    ),
  );
  const config = shop(
    { ...pushTo(plain), delivery: labelled },
    { name: 'capped', ...pushTo(capped), delivery: { max_in_flight: CAP } },
    { name: 'ordered', ...pushTo(ordered), enable_message_ordering: true },
    { name: 'stuck', ...pushTo(stuck), filter: 'attributes:stuck' },
  );
  const fleet = await startFleet(t, { ...config, shutdown_grace: '2s' }, [{ workers: 2 }, {}]);

  const published = [];
  const publish = async (count, attributes) => {
    const next = () => `${published.push(`${published.length}`) - 1}`;
    const messages = numbered(count).map(next);
    const keyed = messages.map((data) => ({ data, attributes, orderingKey: `${data % KEYS}` }));
    await fleet.api.publish('orders', keyed);
  };
  await publish(1, { stuck: 'yes' });
  await stuck.received(1);

  let isRolling = true;
  const load = async () => {
    for (; isRolling; await sleep(80)) await publish(KEYS);
  };
  const roll = async () => {
    for (const old of [...fleet.members]) {
      await plain.received(plain.requests + 50);
      await fleet.join({ workers: 2 });
      await fleet.remove(old, 'stop');
    }
    await plain.received(plain.requests + 50);
  };
  await Promise.all([load(), roll().finally(() => (isRolling = false))]);

  for (const name of ['billing', 'capped', 'ordered']) {
    await fleet.api.untilStatus(name, { backlog: 0 }, { timeout: 60_000 });
  }
  for (const { deliveries } of [plain, capped, ordered]) {
    assertSameMembers(texts(deliveries), published);
  }
  assert(new Set(plain.deliveries.map(senderOf)).size > 1);
  assert.equal(capped.peakInFlight, CAP);
  assert.equal(overlaps, 0);
  for (const key of numbered(KEYS)) {
    const ofKey = (all) => all.filter((text) => `${text % KEYS}` === key);
    assert.deepEqual(ofKey(texts(ordered.deliveries)), ofKey(published));
  }
  await stuck.received(2);
  assert.equal(stuck.peakInFlight, 1);
});

test(':status is the same from every gateway', async (t) => {
  const endpoint = await startEndpoint(t, ({ text }) => (text === 'bad' ? 500 : undefined));
  const billing = { ...pushTo(endpoint), ...backoff('600s'), delivery: { max_in_flight: 1 } };
  const fleet = await startFleet(t, shop(billing), [{}, { workers: 2 }, {}]);
  await fleet.api.publish('orders', ['bad']);
  await fleet.api.untilStatus('billing', { limitedBy: 'BACKOFF' });
  await fleet.api.publish('orders', ['slow', 'waiting']);
  await fleet.api.untilStatus('billing', { limitedBy: 'MAX_IN_FLIGHT', inFlight: 1 });

  const timeless = async ({ gateway }) => {
    const status = await gateway.api.status('billing');
    const summary = status.summary.replace(/for \d+ s/, '');
    return { ...status, summary, oldestAge: 0, nextAttemptTime: 0 };
  };
  const [first, ...others] = await Promise.all(fleet.members.map(timeless));
  assert.equal(first.recentFailures[0].status, 500);
  assert.deepEqual(others, [first, first]);
});

testTogether('over time', {
  async 'a handler that outlasts the lease gets one POST, and a timeout a second'(t) {
    const endpoint = await startEndpoint(t, ({ text, attempt }) =>
      text === 'slow' ? sleep(9000, 204) : attempt > 1 ? 204 : undefined,
    );
    const billing = { ...pushTo(endpoint), ...deadLetterAfter(5), ack_deadline_seconds: 12 };
    const fleet = await startFleet(t, shop(billing));
    const [, id] = await fleet.api.publish('orders', ['slow', 'hung']);

    await fleet.api.untilStatus('billing', { acked: 2 }, { timeout: 30_000 });
    assert.equal(endpoint.deliveriesOf('slow').length, 1);
    const attempts = endpoint.deliveriesOf('hung').map((each) => `${each.id} ${each.attempt}`);
    assert.deepEqual(attempts, [`${id} 1`, `${id} 2`]);
  },

  async 'four gateways make five attempts in all, one dead letter, and no more'(t) {
    const endpoint = await startEndpoint(t, hang, { plaintext: true });
    const billing = { ...pushTo(endpoint), ...deadLetterAfter(5), ...backoff('10ms') };
    const config = shop({ ...billing, ack_deadline_seconds: 1 });
    const fleet = await startFleet(t, config, [{}, {}, {}, {}]);
    await fleet.api.publish('orders', ['order']);

    await fleet.api.untilStatus('billing', { deadLettered: 1 }, { timeout: 30_000 });
    await throughout(8000, () => assert.equal(endpoint.requests, 5));
    assert.deepEqual(
      endpoint.deliveries.map(({ attempt }) => attempt),
      [1, 2, 3, 4, 5],
    );
    assert.equal((await fleet.api.status('dead-letters')).backlog, 1);
  },

  async 'max_per_second holds from owner to owner'(t) {
    const endpoint = await startEndpoint(t, undefined, { plaintext: true });
    const config = shop({ ...pushTo(endpoint), delivery: { ...labelled, max_per_second: 0.5 } });
    const fleet = await startFleet(t, config, [{}, {}, {}]);
    const start = performance.now();
    await fleet.api.publish('orders', numbered(3));

    for (const count of [1, 2]) {
      const sender = senderOf((await endpoint.received(count)).at(-1));
      const isSender = ({ label }) => label === sender;
      await fleet.remove(fleet.members.find(isSender), 'stop');
    }
    const deliveries = await endpoint.received(3);
    deliveries.forEach(({ time }, index) => assert(time - start >= index * 2000));
  },

  async 'a long rest passes through an owner that has nothing to send'(t) {
    const endpoint = await startEndpoint(t);
    const config = shop({ ...pushTo(endpoint), delivery: { max_per_second: 0.01 } });
    const fleet = await startFleet(t, config, [{}, {}, {}]);
    await fleet.api.publish('orders', ['first']);
    await fleet.api.untilStatus('billing', { acked: 1 });

    while (fleet.members.length > 1) await fleet.remove((await fleet.roles()).owner, 'stop');
    await fleet.api.publish('orders', ['second']);
    await fleet.api.untilStatus('billing', { limitedBy: 'MAX_PER_SECOND' });
    assert.equal(endpoint.requests, 1);
  },

  async 'a POST that hangs does not stall a subscription that is due to move'(t) {
    const held = [];
    const script = ({ text }, response) => (text === 'hung' ? void held.push(response) : 204);
    const endpoint = await startEndpoint(t, script, { plaintext: true });
    const subscriptions = numbered(24).map((n) => ({ name: `sub${n}`, ...pushTo(endpoint) }));
    const fleet = await startFleet(t, shop({}, ...subscriptions), [{}]);
    await fleet.api.publish('orders', ['hung']);
    await endpoint.received(24);

    const newcomer = await fleet.join({ workers: 2 });
    await fleet.api.publish('orders', ['next']);
    await endpoint.received(48);

    for (const response of held) response.writeHead(204).end();
    const isNewcomers = (owner) => owner.startsWith(newcomer.id);
    await until(async () => [...(await fleet.owners()).values()].some(isNewcomers));
    assert.equal(endpoint.requests, 48);
  },

  async 'a resignation that Redis has forgotten does not strand the subscription'(t) {
    const endpoint = await startEndpoint(t);
    const fleet = await startFleet(t, shop(pushTo(endpoint)));
    const { other } = await fleet.roles();
    const [key] = (await fleet.owners()).keys();
    await fleet.redis.call('HSET', key, 'owner', `${other.id}.0`);

    await fleet.api.publish('orders', ['order']);
    await endpoint.received(1);
  },
});
