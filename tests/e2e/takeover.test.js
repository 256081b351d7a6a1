// What becomes of a subscription whose owner is killed, frozen or cut off from Redis.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { labelled, senderOf, startFleet, testTogether } from './support/fleet.js';
import { Relay } from './support/relay.js';
import {
  assertBetween,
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
import { startOauthServer } from './support/tokens.js';

/** Long enough for a gateway that is back to have rejoined and begun to send. */
const REJOINING = 4000;

const sentBy = (endpoint, { label }) =>
  endpoint.deliveries.filter((delivery) => senderOf(delivery) === label);

const untilAcked = ({ gateway }, acked) =>
  gateway.api.untilStatus('billing', { acked }, { timeout: 30_000 });

testTogether('after a SIGKILL', {
  async 'delivery resumes elsewhere within 10 s, in order and with no attempt used'(t) {
    const endpoint = await startEndpoint(t, hang);
    const billing = { ...pushTo(endpoint), ...deadLetterAfter(5), enable_message_ordering: true };
    const fleet = await startFleet(t, shop({ ...billing, ack_deadline_seconds: 600 }));
    const { owner, other } = await fleet.roles();
    const messages = numbered(3).map((data) => ({ data, orderingKey: 'key' }));
    await fleet.api.publish('orders', messages);
    await endpoint.received(1);

    endpoint.script = () => 204;
    const killedAt = performance.now();
    await fleet.remove(owner, 'kill');
    await untilAcked(other, 3);
    assert.deepEqual(texts(endpoint.deliveries), ['0', '0', '1', '2']);
    assertBetween(endpoint.deliveries[1].time - killedAt, 0, 10_000);
    assert.equal(endpoint.deliveries[1].attempt, 1);
  },

  async 'max_per_second allows for a POST that Redis never heard of'(t) {
    const endpoint = await startEndpoint(t, undefined, { plaintext: true });
    const fleet = await startFleet(
      t,
      shop({ ...pushTo(endpoint), delivery: { max_per_second: 0.01 } }),
    );
    const { owner, other } = await fleet.roles();
    const [key] = (await fleet.owners()).keys();
    await fleet.api.publish('orders', numbered(5));
    await untilAcked(other, 1);

    await fleet.remove(owner, 'kill');
    await fleet.redis.call('HDEL', key, 'rest', 'report');
    await other.gateway.api.untilStatus('billing', { limitedBy: 'MAX_PER_SECOND' });
    assert.equal(endpoint.requests, 1);
  },

  async 'a Retry-After pause goes on'(t) {
    const busy = () => ({ status: 429, headers: { 'retry-after': '600' } });
    const endpoint = await startEndpoint(t, busy, { plaintext: true });
    const fleet = await startFleet(t, shop(pushTo(endpoint)));
    const { owner, other } = await fleet.roles();
    const [key] = (await fleet.owners()).keys();
    await fleet.api.publish('orders', numbered(50));
    const wait = async () => Date.parse((await fleet.api.status('billing')).nextAttemptTime);
    await until(async () => (await wait()) > Date.now() + 30_000);

    const before = endpoint.requests;
    await fleet.remove(owner, 'kill');
    await fleet.redis.call('HDEL', key, 'report');
    await other.gateway.api.untilStatus('billing', { limitedBy: 'RETRY_AFTER' });
    assert.equal(endpoint.requests, before);
  },
});

/** @param {'freeze' | 'cutOff'} fault */
const lapses = (fault) => ({
  async [`${fault}: it sends none of what it had leased ahead`](t) {
    const held = [];
    const endpoint = await startEndpoint(t, (_, response) => void held.push(response));
    const delivery = { ...labelled, max_in_flight: 1 };
    const fleet = await startFleet(t, shop({ ...pushTo(endpoint), delivery }));
    const { owner, other } = await fleet.roles();
    await fleet.api.publish('orders', numbered(5));
    await endpoint.received(1);
    await until(async () => {
      const { messages } = await fleet.api.get('subscriptions/billing:peek');
      return messages.filter(({ state }) => state === 'LEASED').length > 1;
    });

    const recover = fleet[fault](owner);
    endpoint.script = () => 204;
    await untilAcked(other, 5);
    held[0].writeHead(204).end();
    recover();
    await throughout(REJOINING, () => assert.equal(sentBy(endpoint, owner).length, 1));
    if (fault === 'cutOff') assert.equal(endpoint.peakInFlight, 1);

    await other.gateway.api.publish('orders', ['later']);
    await until(() => texts(sentBy(endpoint, owner)).includes('later'));
  },

  async [`${fault}: it does not send a request that was waiting for a connection`](t) {
    const endpoint = await startEndpoint(t);
    const gate = await new Relay().start(t, Number(new URL(endpoint.url).port));
    const billing = { ...pushTo({ url: `https://127.0.0.1:${gate.port}` }), delivery: labelled };
    const fleet = await startFleet(t, shop(billing));
    const { owner, other } = await fleet.roles();
    gate.hold();
    await fleet.api.publish('orders', ['order']);
    await until(() => gate.sockets.size > 0);

    const recover = fleet[fault](owner);
    gate.holdsNew = false;
    await untilAcked(other, 1);
    gate.release();
    recover();
    await throughout(REJOINING, () => assert.equal(endpoint.requests, 1));
  },

  async [`${fault}: it does not send a request that was waiting for a token`](t) {
    const [endpoint, oauth] = [await startEndpoint(t), await startOauthServer(t)];
    let issueFirst;
    const first = new Promise((resolve) => (issueFirst = resolve));
    oauth.server.script = () =>
      oauth.server.requests > 1 ? oauth.issue() : first.then(oauth.issue);
    const fleet = await startFleet(t, {
      ...shop({ ...pushTo(endpoint), delivery: { credentials: ['partner'] } }),
      credentials: { partner: { oauth2: oauth.settings } },
    });
    const { owner, other } = await fleet.roles();
    await fleet.api.publish('orders', ['order']);
    await oauth.server.received(1);

    const recover = fleet[fault](owner);
    await untilAcked(other, 1);
    issueFirst();
    recover();
    await throughout(REJOINING, () => assert.equal(endpoint.requests, 1));
  },

  async [`${fault}: it can neither ack nor dead-letter what has moved on`](t) {
    const held = [];
    const endpoint = await startEndpoint(t, (delivery, response) => {
      held.push({ text: delivery.text, response });
    });
    const delivery = { on_status: { 422: 'dead_letter' } };
    const fleet = await startFleet(
      t,
      shop({ ...pushTo(endpoint), ...deadLetterAfter(5), delivery }),
    );
    const { owner, other } = await fleet.roles();
    const { api } = other.gateway;
    await api.publish('orders', ['204', '422']);
    await endpoint.received(2);

    const recover = fleet[fault](owner);
    await endpoint.received(4, { timeout: 30_000 });
    for (const { text, response } of held.splice(0, 2)) response.writeHead(Number(text)).end();
    recover();
    await owner.gateway.untilLogged('delivery failed');
    await throughout(REJOINING, async () => {
      const { backlog, deadLettersWaiting } = await sleep(200).then(() => api.status('billing'));
      assert.deepEqual([backlog, deadLettersWaiting], [2, 0]);
    });

    for (const { response } of held) response.writeHead(204).end();
    await api.untilStatus('billing', { acked: 2, deadLettered: 0 });
    assert.equal(endpoint.requests, 4);
  },
});

testTogether('an owner whose lease has lapsed', { ...lapses('freeze'), ...lapses('cutOff') });
