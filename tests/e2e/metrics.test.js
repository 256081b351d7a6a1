// /metrics, and the alert rules, dashboard and manual that depend on its names.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Callers, principal, tokenOf } from './support/callers.js';
import {
  assertBetween,
  backoff,
  deadLetterAfter,
  numbered,
  pushTo,
  repository,
  shop,
  startGateway,
  startRedis,
  startShop,
  temporaryFolder,
  topicName,
  until,
} from './support/index.js';
import { scrape, untilMetrics } from './support/metrics.js';

const read = (path) => readFileSync(join(repository, path), 'utf8');

function promtool(args, input) {
  const { status, stdout, stderr } = spawnSync('promtool', args, { input, cwd: repository });
  assert.equal(status, 0, `${stdout}${stderr}`);
}

test('publishes, POSTs and dead letters are counted', async (t) => {
  const { gateway, api } = await startShop(
    t,
    ({ text }) => sleep(30, text.startsWith('bad') ? 422 : 204),
    { ...backoff('10ms'), ...deadLetterAfter(2) },
  );
  await api.publish('orders', numbered(9, 100));
  await api.publish('orders', ['bad'.padEnd(2000)]);
  await assert.rejects(api.publish('orders', ['']), { status: 'INVALID_ARGUMENT' });

  const metrics = await untilMetrics(gateway, 'billing', {
    acked_messages_total: 9,
    failed_attempts_total: 2,
    dead_lettered_messages_total: 1,
    sent_messages_total: 11,
    push_latency_seconds_count: 11,
    delivery_latency_seconds_count: 9,
    backlog_messages: 0,
    healthy: 1,
    limited: undefined,
  });

  const posts = (response_class, response_code) =>
    metrics.sum('subscription_push_requests_total', { response_class, response_code });
  assert.deepEqual([posts('ack', '204'), posts('remote_server_4xx', '422')], [9, 2]);
  assert.equal(metrics.sum('subscription_push_latency_seconds_bucket', { le: '0.025' }), 0);
  assertBetween(metrics.sum('subscription_push_latency_seconds_sum') / 11, 0.025, 5);
  assertBetween(metrics.sum('subscription_delivery_latency_seconds_sum') / 9, 0.025, 10);
  const publishes = (code) =>
    metrics.sum('topic_publish_requests_total', { topic: 'orders', code });
  assert.deepEqual([publishes('OK'), publishes('INVALID_ARGUMENT')], [2, 1]);
  const sizes = (le) => metrics.sum('topic_message_size_bytes_bucket', { le });
  assert.deepEqual(['256', '1024', '4096', '+Inf'].map(sizes), [9, 9, 10, 10]);
  assert.equal(metrics.sum('api_requests_total', { method: 'Publish' }), 3);
  assert.equal(metrics.sum('subscription_info', { topic: 'orders', type: 'push' }), 1);
  promtool(['check', 'metrics'], metrics.text);

  const status = await api.status('billing');
  assert.deepEqual([status.topic, status.push, status.failed], [topicName('orders'), true, '2']);
  await until(async () => parseFloat((await api.status('billing')).latency) >= 0.025);
});

test('a request that names no method is counted', async (t) => {
  const gateway = await startGateway(t);
  await assert.rejects(gateway.api.call('POST', 'topics/orders:send', {}), { status: 'NOT_FOUND' });
  const metrics = await scrape(gateway);
  assert.equal(metrics.sum('api_requests_total', { method: 'Unknown', code: 'NOT_FOUND' }), 1);
});

test('an endpoint that is down shows as the reason, with its backlog', async (t) => {
  const billing = { ...pushTo({ url: 'http://127.0.0.1:1/' }), ...backoff('10ms') };
  const gateway = await startGateway(t, shop(billing));
  await gateway.api.publish('orders', numbered(50));

  const limited = async () =>
    (await scrape(gateway)).sum('subscription_limited', { reason: 'ENDPOINT_DOWN' });
  await until(limited);

  const expected = { healthy: 0, backlog_messages: 50, window: 1, retention_seconds: 604800 };
  const metrics = await untilMetrics(gateway, 'billing', expected);
  assertBetween(metrics.sum('subscription_oldest_message_age_seconds'), 0.001, 30);
  const refused = { response_class: 'unreachable', response_code: 'refused' };
  assert(metrics.sum('subscription_push_requests_total', refused) > 0);
});

test('pulls are counted, and a name that is made again starts from nothing', async (t) => {
  const gateway = await startGateway(t, shop());
  const { api } = gateway;
  const name = 'a+b%22~.';
  const create = () =>
    api.put(`subscriptions/${name}`, { topic: topicName('orders'), ackDeadlineSeconds: 1 });
  await create();
  await api.publish('orders', numbered(3));
  const [acked, nacked] = await api.pull(name);
  await api.acknowledge(name, [acked]);
  await api.modifyAckDeadline(name, [nacked], 0);

  await untilMetrics(gateway, name, {
    pull_requests_total: 1,
    sent_messages_total: 3,
    delivery_latency_seconds_count: 3,
    acked_messages_total: 1,
    failed_attempts_total: 2,
    expired_ack_deadlines_total: 1,
    backlog_messages: 2,
  });

  await api.delete(`subscriptions/${name}`);
  await until(async () => !(await scrape(gateway)).text.includes(name));
  await create();
  await untilMetrics(gateway, name, { sent_messages_total: undefined, acked_messages_total: 0 });
});

test('a fleet shows each backlog once, and answers while Redis is silent or gone', async (t) => {
  const redis = await startRedis(t);
  const others = numbered(300).map((number) => ({ name: `copy-${number}` }));
  const config = { ...shop({}, ...others), redis: { url: redis.url } };
  const fleet = [await startGateway(t, config), await startGateway(t, config)];
  for (const { api } of fleet) await api.publish('orders', ['one']);

  await until(async () => (await scrape(...fleet)).sum('subscription_backlog_messages') === 602);

  assert.equal((await scrape(...fleet)).sum('topic_publish_requests_total'), 2);
  const healthy = await scrape(fleet[0]);
  assertBetween(healthy.sum('subscription_info'), 1, 301);
  assert.deepEqual([healthy.sum('redis_up'), healthy.sum('scrape_complete')], [1, 1]);
  await until(async () => (await scrape(fleet[0])).sum('redis_memory_used_bytes') > 0);

  redis.freeze();
  for (let patience = 0; patience < 100; patience += 10) {
    const impatient = { signal: AbortSignal.timeout(patience) };
    await fetch(`${fleet[0].api.origin}/metrics`, impatient).catch(() => {});
  }
  assert.equal((await scrape(fleet[0])).sum('scrape_complete'), 0);
  await redis.kill();
  await until(async () => (await scrape(fleet[0])).sum('redis_up') === 0);
  const alone = await scrape(fleet[0]);
  assert.equal(alone.sum('topic_publish_requests_total'), 1);
  assert.equal(alone.sum('subscription_backlog_messages'), undefined);
  await Promise.all(fleet.map((gateway) => gateway.stop()));
});

test('a scrape needs a viewer of all projects, and others see only their own', async (t) => {
  const redis = await startRedis(t);
  const grants = [{ project: '*', roles: ['roles/pubsub.viewer'] }];
  const principals = [principal('admin', 'admin'), principal('sender', 'publisher')];
  principals.push(principal('guest'), { ...principal('monitor'), grants });
  const gateway = await startGateway(t, {
    topics: [{ name: 'orders' }, { name: 'projects/other/topics/orders' }, { name: 'more' }],
    redis: { url: redis.url },
    auth: { principals },
  });
  const callers = new Callers(t, gateway, 'http');
  const get = (name, path) => callers.rest(name && tokenOf(name), `GET ${path}`);

  const projectsOf = async (name) => (await get(name, '/v1/projects')).body;
  assert.deepEqual((await projectsOf('monitor')).projects, ['other', 'test']);
  assert.deepEqual(await projectsOf('admin'), { projects: ['test'], defaultProject: 'test' });
  assert.deepEqual(await projectsOf('sender'), { defaultProject: 'test' });
  assert.deepEqual(await projectsOf('guest'), {});

  assert.equal((await get(undefined, '/metrics')).status, 401);
  assert.equal((await get('admin', '/metrics')).status, 403);
  await redis.kill();
  const { status, body } = await get('monitor', '/metrics');
  assert.equal(status, 200);
  assert.match(body, /^penstock_api_requests_total{method="Unknown",code="UNAUTHENTICATED"} 1$/m);
});

test('the manual, the alerts and the dashboard name the metrics that exist', async (t) => {
  const { families } = await scrape(await startGateway(t));
  const rows = [...read('docs/metrics.md').matchAll(/^\| `(\w+)` \| (\w+) \|.*\| (.*) \|$/gm)];
  assert.deepEqual(
    rows.map(([, name, type, help]) => ({ name, type, help })),
    families,
  );

  const names = families.flatMap(({ name, type }) =>
    type === 'histogram' ? ['bucket', 'sum', 'count'].map((part) => `${name}_${part}`) : name,
  );
  const [alerts, dashboard] = ['alerts.yaml', 'dashboard.json'].map((file) =>
    read(`monitoring/${file}`),
  );
  for (const [name] of (alerts + dashboard).matchAll(/\b(penstock|process)_\w+/g))
    assert(names.includes(name), `there is no ${name}`);

  const rules = JSON.parse(dashboard)
    .panels.flatMap(({ targets }) => targets)
    .map(({ expr }, i) => ({
      record: `query${i}`,
      expr: expr.replaceAll('$__rate_interval', '1m'),
    }));
  const file = join(temporaryFolder(t), 'rules.json');
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  promtool(['check', 'rules', file]);
});

test('each alert fires when it should, and not before', () => {
  promtool(['test', 'rules', 'monitoring/alerts.test.yaml']);
  for (const [, name] of read('monitoring/alerts.yaml').matchAll(/alert: (\w+)/g))
    assert(read('monitoring/alerts.test.yaml').includes(name), `${name} has no test`);
});
