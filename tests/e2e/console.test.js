// What an operator does in the web console, in a real browser.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { readStatus, worstFirst } from '../../src/console/lib/status.js';
import { launchBrowser, openPage } from './support/browser.js';
import { principal, tokenOf } from './support/callers.js';
import {
  ackAfter,
  deadLetterAfter,
  freePort,
  numbered,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  throughout,
  topicName,
  until,
} from './support/index.js';
import { peek, seededRandom } from './support/queues.js';

const MARKUP = '<img src=x onerror=alert(1)><b id=planted>&amp;</b>';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const open = (t, { api }, route = '') => openPage(t, browser, `${api.origin}/console/${route}`);
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const see = (scope, text) => scope.getByText(text).first().waitFor();
const region = (page, name) => page.getByRole('region', { name });
const rowNames = (page) => page.locator('tbody .name a').allTextContents();
const focused = (page) => page.locator(':focus').textContent();

/** Fills in the open dialog's fields, by their labels, and presses its button. */
async function submit(page, action, fields = {}) {
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(fields))
    await dialog.getByLabel(label, { exact: true }).fill(value);
  await press(dialog, action);
}

async function tabTo(page, text, key = 'Tab') {
  for (let presses = 0; presses < 30; presses++) {
    await page.keyboard.press(key);
    if ((await page.evaluate('document.activeElement.textContent')) === text) return;
  }
  assert.fail(`Tab never reached "${text}"`);
}

/** Patches a list into seeded orders, each without some rows, while one row has the focus. */
async function assertShufflesKeepFocus(page) {
  const random = seededRandom('shuffles');
  const orders = numbered(200).map(() => {
    const keys = numbered(8).filter((key) => key === '0' || random(4) > 0);
    return keys
      .map((key) => [random(100), key])
      .sort()
      .map(([, key]) => key);
  });
  const seen = await page.evaluate(async (lists) => {
    const { document } = globalThis;
    const { h, patch } = await import('./lib/dom.js');
    const row = (key) => h('button', { 'data-key': key }, key);
    const kept = row('0');
    const parent = document.body.appendChild(h('div', {}, kept));
    kept.focus();
    const results = lists.map((keys) => {
      patch(parent, keys.map(row));
      return document.activeElement === kept && [...parent.textContent];
    });
    parent.remove();
    return results;
  }, orders);
  assert.deepEqual(seen, orders);
}

test('health is judged from the limit, the advice and the age, and ranked', () => {
  const ranked = [
    ['failing', { limitedBy: 'ENDPOINT_DOWN', backlog: '100' }],
    ['failing', { limitedBy: 'NOTHING_TO_SEND', advice: 'All failed. Look at the logs.' }],
    ['failing', { limitedBy: 'NOTHING_TO_SEND', failed: '2', deadLettered: '1' }],
    ['slow', { limitedBy: 'MAX_PER_SECOND', backlog: '10', oldestAge: '61s' }],
    ['slow', { limitedBy: 'BACKOFF', backlog: '1', failed: '1' }],
    ['paused', { limitedBy: 'PAUSED', backlog: '1000', advice: 'All failed.' }],
    ['healthy', { limitedBy: 'MAX_PER_SECOND', backlog: '1', oldestAge: '59s' }],
    ['healthy', { limitedBy: 'BACKOFF', backlog: '1000', oldestAge: '86400s' }],
  ];
  const statuses = ranked.map(([, reply], index) => readStatus({ subscription: index, ...reply }));
  assert.deepEqual(
    statuses.map(({ health }) => health),
    ranked.map(([health]) => health),
  );
  assert.deepEqual([...statuses].reverse().sort(worstFirst), statuses);
});

test('a newcomer creates, publishes, peeks, pulls and seeks', async (t) => {
  const gateway = await startGateway(t);
  const { api } = gateway;
  const page = await open(t, gateway);
  const name = 'a+b%25c'; // stays whole through the address and the API's paths
  const escaped = encodeURIComponent(name);

  await press(page, 'Start with a topic');
  await submit(page, 'Create', { Name: 'x' });
  await page.getByRole('dialog').getByRole('alert').waitFor();
  await submit(page, 'Create', { Name: 'orders' });
  await see(page, 'Nothing in this project subscribes');
  await press(page, 'New subscription');
  await page.getByLabel('Keep acknowledged').check();
  await submit(page, 'Create', { Name: name, Filter: 'attributes:kind' });
  await see(page, 'Pull subscription of orders');
  const made = await api.get(`subscriptions/${escaped}`);
  assert.deepEqual(
    [made.topic, made.filter, made.retainAckedMessages],
    [topicName('orders'), 'attributes:kind', true],
  );

  await press(page, 'Publish');
  await submit(page, 'Publish', { Data: 'héllo ✓', Attributes: 'kind' });
  await see(page, 'needs the form key=value');
  await submit(page, 'Publish', { Attributes: 'kind=a=b\n' });
  await see(page, 'Published message');
  const [{ text, message }] = await peek(api, escaped);
  assert.deepEqual([text, message.attributes], ['héllo ✓', { kind: 'a=b' }]);

  await press(page, 'Pull');
  await submit(page, 'Pull');
  await see(page.getByRole('dialog'), 'héllo ✓');
  await page.keyboard.press('Escape');
  await until(async () => (await peek(api, escaped))[0].state === 'READY');
  await press(page, 'Peek');
  await see(page, 'ready; 1 failure, last nacked');
  await press(page, 'Close');
  await press(page, 'Pull');
  await submit(page, 'Pull');
  await submit(page, 'Acknowledge and remove');
  await api.untilStatus(escaped, { acked: 1, backlog: 0 });

  await press(page, 'Seek');
  await submit(page, 'Continue', { 'Local time': '2020-01-01T00:00' });
  await submit(page, 'Discard and seek');
  await api.untilStatus(escaped, { backlog: 1 });
  await api.put('snapshots/before', { subscription: made.name });

  for (const [answer, backlog] of [
    ['Cancel', 1],
    ['Discard and seek', 0],
  ]) {
    await press(page, 'Seek');
    await page.getByLabel('The end').check();
    await submit(page, 'Continue');
    await see(page, 'owes 1 message. All of them will be discarded.');
    assert.equal(await focused(page), 'Cancel');
    await submit(page, answer);
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    assert.equal((await api.status(escaped)).backlog, backlog);
  }
  await api.publish('orders', [{ data: 'after the purge', attributes: { kind: 'c' } }]);
  assert.equal((await api.status(escaped)).backlog, 1);

  await press(page, 'Seek');
  await page.getByLabel('A snapshot').check();
  await submit(page, 'Continue', { 'Snapshot name': 'before' });
  await submit(page, 'Discard and seek');
  await api.untilStatus(escaped, { backlog: 2 });

  await page.getByRole('link', { name: 'Topics' }).click();
  await press(page, 'Publish to orders');
  await submit(page, 'Publish', { Attributes: 'kind=d' });
  await api.untilStatus(escaped, { backlog: 3 });
  await press(page, 'Project: test');
  await submit(page, 'Open', { Project: 'other' });
  await see(page, 'No subscriptions yet');
});

test('a sick subscription is explained, its text stays text, and it is redriven', async (t) => {
  const endpoint = await startEndpoint(t, () => ({ status: 401, body: MARKUP }));
  const billing = { ...pushTo(endpoint), ...deadLetterAfter(1) };
  const gateway = await startGateway(t, shop(billing, { name: 'ledger', ...deadLetterAfter(1) }));
  const { api } = gateway;
  await api.publish('orders', [
    { data: MARKUP, attributes: { [MARKUP]: MARKUP } },
    Buffer.from([0xff, 0x00, 0x41, 0x5c]),
    'a\u202eb',
    `x${'é'.repeat(50_000)}`,
  ]);
  await api.modifyAckDeadline('ledger', await api.receive('ledger', 4), 0);
  await api.untilStatus('dead-letters', { backlog: 8 });

  const page = await open(t, gateway);
  await see(
    page.getByRole('row', { name: 'Failing billing' }),
    'Every recent attempt got HTTP 401',
  );
  assert.deepEqual(await rowNames(page), ['billing', 'ledger', 'dead-letters']);
  await page.getByRole('link', { name: 'billing' }).click();
  await see(region(page, 'Diagnosis'), 'check what authentication it asks for');
  await see(region(page, 'Recent failures'), MARKUP);
  await see(region(page, 'Settings'), endpoint.url);

  const letters = region(page, 'Dead letters');
  await see(letters, 'HTTP 401, after 1 attempt');
  assert.equal(await letters.locator('details').count(), 4, "ledger's are left out");
  const shown = await letters.textContent();
  for (const text of [
    `${MARKUP}=${MARKUP}`,
    '\\xff\\x00A\\x5c',
    '4 bytes, binary',
    'a\\u202eb',
    '100,001 bytes, of which the first 6,144 are shown',
  ])
    assert(shown.includes(text), text);
  assert.equal(await page.locator('main img, #planted').count(), 0);
  await page.setViewportSize({ width: 360, height: 720 });
  await region(page, 'Recent failures').getByText('4 attempts').click();
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);

  endpoint.script = () => 204;
  await letters.locator('summary', { hasText: MARKUP }).click();
  await press(letters, 'Redrive this one');
  await submit(page, 'Redrive');
  await see(page, 'Sent 1 dead letter back to billing.');
  await api.untilStatus('billing', { acked: 1 });
  assert.equal(endpoint.deliveries.at(-1).text, MARKUP);
  await press(letters, 'Redrive all');
  await submit(page, 'Redrive');
  await see(letters, 'No dead letters');
  await api.untilStatus('billing', { acked: 4 });
  await see(region(page, 'Diagnosis'), 'Healthy');
  assert.equal((await api.status('dead-letters')).backlog, 4);
});

test('a push subscription is made with a dead-letter topic, and charted', async (t) => {
  const endpoint = await startEndpoint(t, ackAfter(20));
  const gateway = await startGateway(t, { topics: shop().topics });
  const { api } = gateway;
  const page = await open(t, gateway);

  await press(page, 'New subscription');
  const fields = { Name: 'billing', Topic: 'orders', 'Push endpoint': endpoint.url };
  await submit(page, 'Create', { ...fields, 'After attempts': '3' });
  await see(page, 'needs a dead-letter topic');
  await submit(page, 'Create', { 'Dead-letter topic': 'orders-dead' });
  await see(region(page, 'Settings'), 'To orders-dead after 3 attempts');

  await api.publish('orders', numbered(5));
  await see(region(page, 'Totals'), 'Delivered5');
  const chart = (name) => page.getByRole('figure', { name });
  await see(chart('Latency'), /[1-9][\d.]* m?s per request/);
  await see(chart('Window'), /[1-9]\d* allowed/);
  const rate = chart('Rate').locator('.main .line');
  await until(async () => /,\d\d?\./.test(await rate.getAttribute('d'))); // 100 is the floor

  await press(region(page, 'Dead letters'), 'Create one');
  await submit(page, 'Create', { Name: 'morgue' });
  await see(page, 'Pull subscription of orders-dead');
  await api.put('subscriptions/archive', { topic: topicName('orders-dead') });
  const source = { Subscription: 'billing', SubscriptionProject: 'test', DeliveryCount: '3' };
  const attributes = Object.fromEntries(
    Object.entries(source).map(([key, value]) => [`CloudPubSubDeadLetterSource${key}`, value]),
  );
  await api.publish('orders-dead', [{ data: 'in one holder only', attributes }]);
  await api.acknowledge('archive', await api.receive('archive', 1));
  await page.goBack();
  await see(page, 'in one holder only');
  await page.getByLabel('holds the dead letters').selectOption('archive');
  await see(page, 'No dead letters');
});

test('the keyboard is enough, and refreshes leave the focus alone', async (t) => {
  const endpoint = await startEndpoint(t);
  const gateway = await startGateway(t, shop(pushTo(endpoint)));
  const { api } = gateway;
  const page = await open(t, gateway);
  await see(page, '2 subscriptions');

  await tabTo(page, 'dead-letters');
  await api.post('subscriptions/dead-letters:pause');
  await until(async () => (await rowNames(page))[0] === 'dead-letters');
  assert.equal(await focused(page), 'dead-letters');

  await assertShufflesKeepFocus(page);

  await page.keyboard.type('/bill');
  assert.deepEqual(await rowNames(page), ['billing']);
  await tabTo(page, 'billing');
  await page.keyboard.press('Enter');
  await see(page, 'Push subscription');
  await tabTo(page, 'Pause');
  await page.keyboard.press('Enter');
  await see(page, 'Delivery is paused');
  assert.equal(await focused(page), 'Resume');

  await tabTo(page, 'Publish', 'Shift+Tab');
  await page.keyboard.press('Enter');
  await page.keyboard.type('a/b');
  await tabTo(page, 'Publish');
  await page.keyboard.press('Enter');
  const backlog = page.getByRole('figure', { name: 'Backlog' });
  await see(backlog, '1 owed');
  assert.equal(await page.locator('main :focus').textContent(), 'Publish');
  assert.match(await backlog.locator('.line').getAttribute('d'), /,100\.0 .*,0\.0/);

  await tabTo(page, 'Resume');
  await page.keyboard.press('Space');
  assert.equal((await endpoint.received(1))[0].text, 'a/b');
  await see(backlog, '0 owed');
  await page.keyboard.press('Tab');
  await until(async () => {
    await page.keyboard.press('ArrowLeft');
    return /1 owed.*at \d\d:/.test(await backlog.textContent());
  });
});

test('a token is asked for and kept for the tab, and its roles hold', async (t) => {
  const principals = [principal('viewer', 'viewer'), principal('admin', 'admin')];
  const gateway = await startGateway(t, { ...shop(deadLetterAfter(5)), auth: { principals } });
  const page = await open(t, gateway, '#/test/subscriptions/billing');

  await submit(page, 'Sign in', { Token: 'wrong' });
  await see(page.getByRole('dialog'), 'A valid token is needed');
  await submit(page, 'Sign in', { Token: ` ${tokenOf('viewer')} ` });
  await see(region(page, 'Dead letters'), 'pubsub.subscriptions.consume');
  await press(page, 'Pause');
  await see(page.getByRole('dialog'), 'Permission denied');
  await see(page.getByRole('dialog'), 'pubsub.subscriptions.update');

  await page.reload();
  await see(page, 'Keeping up');
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

  await press(page, 'Sign out');
  await submit(page, 'Sign in', { Token: tokenOf('admin') });
  await press(page, 'Pause');
  await see(page, 'Delivery is paused');
  await gateway.reload({ ...shop(deadLetterAfter(5)), auth: { principals: [principals[0]] } });
  await page.getByRole('dialog', { name: 'Sign in' }).waitFor();
});

test('an outage is named, what was known stays, and the page recovers by itself', async (t) => {
  const redis = await startRedis(t);
  const listen = `127.0.0.1:${await freePort()}`;
  const gateway = await startGateway(t, { ...shop(), listen, redis: { url: redis.url } });
  const page = await open(t, gateway, '#/test/subscriptions/missing');
  const alert = page.getByRole('alert');
  await see(alert, 'Not found');
  await page.goto(page.url().replace('missing', 'billing'));
  await see(page, 'Keeping up');

  await redis.stop();
  await see(alert, 'The gateway cannot reach Redis');
  await see(alert, 'What follows is from');
  await gateway.stop();
  await see(alert, 'The gateway is not answering');
  await see(page, 'Keeping up');

  await redis.start();
  await gateway.start();
  await alert.waitFor({ state: 'detached' });
});

test('many subscriptions make a small page, which rests while it is hidden', async (t) => {
  const others = numbered(1198).map((number) => ({ name: `tenant-${number}` }));
  const gateway = await startGateway(t, shop({}, ...others));
  await gateway.api.post('subscriptions/tenant-999:pause'); // the last that the API lists
  const page = await open(t, gateway);
  await see(page, '1,200 subscriptions');
  assert.deepEqual((await rowNames(page)).slice(0, 2), ['tenant-999', 'billing']);
  assert((await page.locator('*').count()) < 1000);

  const setHidden = (isHidden) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', {value: ${isHidden}, configurable: true});
      document.dispatchEvent(new Event('visibilitychange'))`);
  await setHidden(true);
  await page.evaluate('new Promise(requestAnimationFrame)'); // earlier requests are reported by now
  let sweeps = 0;
  page.on('request', (request) => request.url().endsWith('pageToken=') && sweeps++);

  await press(page, 'Next');
  await see(page, '51–100 of 1,200');
  await press(page, 'Paused 1');
  assert.deepEqual(await rowNames(page), ['tenant-999']);
  await press(page, 'Paused 1');
  await page.getByRole('searchbox').fill('TENANT-1197 orders');
  assert.deepEqual(await rowNames(page), ['tenant-1197']);

  // In view, a sweep of this many starts 2.4 s after the last.
  await throughout(3000, () => assert.equal(sweeps, 0));
  await setHidden(false);
  await until(() => sweeps > 0);
});
