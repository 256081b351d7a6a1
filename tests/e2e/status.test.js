// :status answers "why is this slow?", and :attempts "did you send that message?".
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  assertBetween,
  assertSameMembers,
  backoff,
  firstAttemptGets,
  hang,
  hangUp,
  numbered,
  shop,
  startGateway,
  startRedis,
  startShop,
  subscriptionName,
  throughout,
  until,
} from './support/index.js';

const untilAdvice = (api) => until(async () => (await api.status('billing')).advice);

test('an idle subscription has nothing to send', async (t) => {
  const { api } = await startShop(t);
  const status = await api.untilStatus('billing', { limitedBy: 'NOTHING_TO_SEND', backlog: 0 });
  assert.equal(status.subscription, subscriptionName('billing'));
  assert.match(status.summary, /\w+ \w+/);
  assert.equal(status.advice, undefined);
  await assert.rejects(api.status('absent'), { code: 404, status: 'NOT_FOUND' });
});

test('the backlog has a count, a size and an age', async (t) => {
  const { api } = await startGateway(t, shop());
  const start = performance.now();
  await api.publish('orders', numbered(50, 1000));

  const status = await api.untilStatus('billing', { backlog: 50, limitedBy: 'SUBSCRIBERS' });

  assertBetween(status.backlogBytes, 50_000, 60_000);
  await until(async () => parseFloat((await api.status('billing')).oldestAge) >= 0.3);
  assert(performance.now() - start >= 300);
});

test('while an endpoint returns 500, one call tells the whole story', async (t) => {
  const failure = { status: 500, body: `database is down${'.'.repeat(10_000)}` };
  const { api, endpoint } = await startShop(t, () => failure, backoff('100ms', '1s'));
  const ids = await api.publish('orders', numbered(100));

  const status = await api.untilStatus('billing', { limitedBy: 'ENDPOINT_DOWN', backlog: 100 });

  assert.equal(status.window, 1);
  assert.match(status.summary, /down|fail/);
  assertBetween(Date.parse(status.nextAttemptTime) - Date.now(), -1000, 3000);
  const [latest] = status.recentFailures;
  assert.equal(latest.status, 500);
  assert(ids.includes(latest.messageId));
  assert.match(latest.reply, /^database is down\.{1,500}$/);
  assertBetween(parseFloat(latest.latency), 0, 5);
  assertBetween(Date.now() - Date.parse(latest.time), 0, 5000);

  endpoint.script = () => 204;
  await api.untilStatus('billing', { limitedBy: 'NOTHING_TO_SEND', acked: 100 });
});

test('a reply that is not text does not spoil the status', async (t) => {
  const { api } = await startShop(t, () => ({ status: 500, body: Buffer.from([0xff, 0, 0x22]) }));
  await api.publish('orders', ['order']);
  const [failure] = await until(async () => (await api.status('billing')).recentFailures);
  assert.equal(failure.status, 500);
});

test('before the first replies, slow start is the limit', async (t) => {
  const { api, endpoint } = await startShop(t, hang);
  await api.publish('orders', numbered(100));
  const { window } = await api.untilStatus('billing', { limitedBy: 'SLOW_START' });
  await api.untilStatus('billing', { inFlight: window });
  assert.equal((await endpoint.received(window)).length, window);
});

test('an endpoint that refuses what it has no room for is named as overloaded', async (t) => {
  const { api, endpoint } = await startShop(t, () =>
    endpoint.inFlight > 6 ? 429 : sleep(20, 204),
  );
  await api.publish('orders', numbered(5000));
  const { summary } = await api.untilStatus('billing', { limitedBy: 'ENDPOINT_OVERLOADED' });
  assert.match(summary, /when it is sent more/);
});

test('a retry that is not due is named as the limit, with its time and its error', async (t) => {
  const { api } = await startShop(t, hangUp, backoff('60s'));
  await api.publish('orders', ['order']);

  const [failure] = await until(async () => (await api.status('billing')).recentFailures);

  assert.equal(failure.status, undefined);
  assert.match(failure.error, /reset|closed/);
  const { nextAttemptTime } = await api.untilStatus('billing', { limitedBy: 'BACKOFF' });
  assertBetween(Date.parse(nextAttemptTime) - Date.parse(failure.time), 59_000, 65_000);
});

test('Retry-After is named as the limit, with the time that it ends', async (t) => {
  const { api } = await startShop(t, () => ({ status: 429, headers: { 'retry-after': '120' } }));
  await api.publish('orders', numbered(100));
  const wait = async () => {
    const { nextAttemptTime } = await api.untilStatus('billing', { limitedBy: 'RETRY_AFTER' });
    return Date.parse(nextAttemptTime) - Date.now();
  };
  // The first probes come sooner, until they have heard it too.
  await until(async () => Math.abs((await wait()) - 50_000) < 20_000);
  assertBetween(await wait(), 30_000, 70_000);
});

test('there is advice when every attempt gets 401', async (t) => {
  const { api } = await startShop(t, () => 401, backoff('10ms'));
  await api.publish('orders', numbered(20));
  assert.match(await untilAdvice(api), /401|credential/);
});

test('there is advice when every attempt times out', async (t) => {
  const { api } = await startShop(t, hang, { ack_deadline_seconds: 1, ...backoff('10ms') });
  await api.publish('orders', numbered(20));
  assert.match(await untilAdvice(api), /deadline/);
});

test("a paged call lists every subscription's summary", async (t) => {
  const config = shop({}, ...numbered(5).map((number) => ({ name: `copy-${number}` })));
  const { api } = await startGateway(t, config);
  await api.publish('orders', numbered(3));

  const pages = await api.pages('subscriptions:status', 'statuses', 3);

  assert.deepEqual(
    pages.map((page) => page.length),
    [3, 3, 1],
  );
  const backlogs = pages
    .flat()
    .map(({ subscription, backlog = '0' }) => `${subscription} ${backlog}`);
  const expected = config.subscriptions.map(
    ({ name, topic }) => `${subscriptionName(name)} ${topic === 'orders' ? 3 : 0}`,
  );
  assertSameMembers(backlogs, expected);
  assert(pages.flat().every(({ summary }) => summary));
});

test(':attempts finds the failures and the success of one message', async (t) => {
  const failOnce = firstAttemptGets({ status: 503, body: 'busy' });
  const script = (delivery) => (delivery.text === 'unlucky' ? failOnce(delivery) : 204);
  const billing = { ...backoff('10ms'), delivery: { keep_attempts: 100 } };
  const { api } = await startShop(t, script, billing);
  const [id] = await api.publish('orders', ['unlucky', ...numbered(20)]);
  const find = async () =>
    (await api.get(`subscriptions/billing:attempts?messageId=${id}`)).attempts;
  await until(async () => (await find())?.length >= 2);

  const attempts = await find();

  assert.deepEqual(
    attempts.map((each) => [each.messageId, each.deliveryAttempt, each.status, each.result]),
    [
      [id, 2, 204, 'ack'],
      [id, 1, 503, 'retry'],
    ],
  );
  assert.equal(attempts[1].reply, 'busy');
});

test(':attempts keeps only the latest, and pages through them newest first', async (t) => {
  const billing = { delivery: { keep_attempts: 25, max_in_flight: 1 } };
  const { api, endpoint } = await startShop(t, undefined, billing);
  await api.publish('orders', numbered(200));
  const last = (await endpoint.received(200)).at(-1);
  await until(async () => {
    const { attempts } = await api.get('subscriptions/billing:attempts');
    return attempts?.[0].messageId === last.id;
  });

  const pages = await api.pages('subscriptions/billing:attempts', 'attempts', 10);

  const latest = endpoint.deliveries.slice(-25).reverse();
  assert.deepEqual(
    pages.flat().map(({ messageId }) => messageId),
    latest.map(({ id }) => id),
  );
  assert.equal(pages[0].length, 10);
});

test(':attempts forgets what is older than the retention', async (t) => {
  const billing = { message_retention_duration: '2s', delivery: { keep_attempts: 100 } };
  const { api } = await startShop(t, undefined, billing);
  const [id] = await api.publish('orders', ['order']);
  const isKept = async () =>
    (await api.get(`subscriptions/billing:attempts?messageId=${id}`)).attempts;
  await until(isKept);

  await until(async () => {
    await api.publish('orders', ['later']);
    return !(await sleep(200).then(isKept));
  });
});

test('a history that cannot be written makes nothing arrive twice', async (t) => {
  const redis = await startRedis(t);
  const options = { settings: { redis: { url: redis.url } } };
  const { api, endpoint } = await startShop(
    t,
    undefined,
    { delivery: { keep_attempts: 9 } },
    options,
  );
  await api.publish('orders', ['first']);
  const history = await until(async () => (await redis.call('KEYS', '*:attempts'))[0]);
  await redis.call('SET', history, 'not a stream');

  await api.publish('orders', numbered(100));

  await until(async () => /errorstat_WRONGTYPE/.test(await redis.call('INFO', 'errorstats')));
  await api.untilStatus('billing', { acked: 101, backlog: 0 });
  await throughout(500, () => assert.equal(endpoint.requests, 101));
});

test(':attempts without keep_attempts says what to set', async (t) => {
  const { api } = await startShop(t);
  await assert.rejects(api.get('subscriptions/billing:attempts'), /keep_attempts/);
});
