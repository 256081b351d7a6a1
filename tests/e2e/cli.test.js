// The client's commands against a gateway: resources, delivery, and reaching the gateway at all.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { principal, tlsSettings, tokenOf } from './support/callers.js';
import { Cli } from './support/cli.js';
import {
  deadLetterAfter,
  freePort,
  listen,
  onlyIsolated,
  shop,
  startGateway,
  startShop,
  subscriptionName,
  temporaryFolder,
  topicName,
  trustedAuthority,
  until,
} from './support/index.js';

async function start(t, config) {
  const gateway = await startGateway(t, config);
  return { gateway, api: gateway.api, cli: new Cli(t, gateway) };
}

test('a newcomer points it at a service, breaks that, sees why, and redrives', async (t) => {
  const { api, cli } = await start(t, { project: undefined });
  api.project = 'default';
  const healthy = await cli.receiver();
  assert.match(await cli.text('status'), /no subscriptions in projects\/default/);
  await cli.text('topics create orders');
  await cli.text('topics create orders-dead');
  await cli.text(
    `subscriptions create billing --topic orders --push-endpoint ${healthy.url}hook ` +
      '--dead-letter-topic orders-dead --max-delivery-attempts 3 --max-retry-delay 10ms',
  );
  await cli.text('publish orders first --attribute type=paid');
  await healthy.run.untilPrinted(
    /^204 POST \/hook {2}subscription billing .* type=paid\n {2}first$/m,
  );
  await api.untilStatus('billing', { acked: 1 });
  assert.equal((await healthy.run.ended('SIGINT')).code, 0);

  const broken = await cli.receiver('--status 401', healthy.port);
  await cli.text('publish orders second');
  await api.untilStatus('billing', { deadLettersWaiting: 1 });
  await cli.refuses(4, 'dead-letters billing', /subscriptions create NAME --topic \S+orders-dead/);
  await cli.text('subscriptions create graveyard --topic orders-dead');
  await api.untilStatus('billing', { deadLettered: 1 }, { timeout: 30_000 });
  const status = await cli.text('status billing');
  assert.match(status, /Every recent attempt got HTTP 401/);
  assert.match(status, / 3 +HTTP 401 .* dead letter +penstock receive was told to fail$/m);
  assert.match(await cli.text('status'), /\n\nbilling: Every recent attempt got HTTP 401\. .*\n$/);
  assert.match(await cli.text('dead-letters billing'), /^\d+ +\S+Z +3 +HTTP 401 +second$/m);
  await broken.run.ended('SIGTERM');

  const mended = await cli.receiver('--json', healthy.port);
  assert.match(await cli.text('redrive billing'), /^Sent 1 dead letter back/);
  await api.untilStatus('billing', { acked: 2, backlog: 0 }, { timeout: 30_000 });
  await mended.run.untilPrinted(/"text":"second"/);
  assert.deepEqual(await cli.json('dead-letters billing'), []);

  await api.put('subscriptions/archive', { topic: 'projects/default/topics/orders-dead' });
  await cli.refuses(4, 'dead-letters billing', /among \S+archive, \S+graveyard$/m);
  await cli.refuses(4, 'redrive billing', /--dead-letter-subscription/);
});

test('every setting can be given, changed and cleared', async (t) => {
  const credentials = {
    key: { header: { name: 'X-Key', value: 'planted' }, granted_to: ['allUsers'] },
  };
  const oidc = { service_accounts: [{ email: '*', granted_to: ['allUsers'] }] };
  const { api, cli } = await start(t, { ...shop(), credentials, oidc });
  const flags = `--topic=orders --message-filter=attributes:type --enable-message-ordering
    --labels=team=pay,tier=1 --labels=tier=2 --push-endpoint=https://localhost:1/hook
    --ack-deadline=30 --min-retry-delay=2s --max-retry-delay=1m --dead-letter-topic=orders-dead
    --max-delivery-attempts=7 --retain-acked-messages --message-retention-duration=1d
    --expiration-period=2d --max-in-flight=8 --max-per-second=0.5 --on-status=422=dead_letter
    --keep-attempts=9 --push-no-wrapper-write-metadata --push-no-wrapper --push-method=PUT
    --push-content-type=text/xml --push-headers=Accept=a\\,b --allow-plaintext
    --push-http-version=1.1`;
  const [made] = await cli.json(`subscriptions create a%2Bb+c ${flags.split(/\s+/).join(' ')}`);
  const expected = {
    name: subscriptionName('a%2Bb+c'),
    topic: topicName('orders'),
    filter: 'attributes:type',
    enableMessageOrdering: true,
    labels: { team: 'pay', tier: '2' },
    pushConfig: { pushEndpoint: 'https://localhost:1/hook', noWrapper: { writeMetadata: true } },
    ackDeadlineSeconds: 30,
    retryPolicy: { minimumBackoff: '2s', maximumBackoff: '60s' },
    deadLetterPolicy: { deadLetterTopic: topicName('orders-dead'), maxDeliveryAttempts: 7 },
    retainAckedMessages: true,
    messageRetentionDuration: '86400s',
    expirationPolicy: { ttl: '172800s' },
    delivery: {
      maxInFlight: 8,
      maxPerSecond: 0.5,
      onStatus: { 422: 'dead_letter' },
      keepAttempts: 9,
      method: 'PUT',
      contentType: 'text/xml',
      headers: { Accept: 'a,b' },
      allowPlaintext: true,
      httpVersion: '1.1',
    },
    state: 'ACTIVE',
  };
  delete made.pushConfig.attributes;
  assert.deepEqual(made, expected);

  const [changed] = await cli.json(
    'subscriptions update a%2Bb+c --max-in-flight=4 --max-per-second= --update-labels=zone=a ' +
      '--remove-labels=tier --clear-retry-policy --no-retain-acked-messages --expiration-period=never',
  );
  delete expected.delivery.maxPerSecond;
  assert.deepEqual(changed.delivery, { ...expected.delivery, maxInFlight: 4 });
  assert.deepEqual(changed.labels, { team: 'pay', zone: 'a' });
  assert.deepEqual(changed.deadLetterPolicy, expected.deadLetterPolicy);
  assert(!changed.retryPolicy && !changed.retainAckedMessages && !changed.expirationPolicy?.ttl);
  assert.match(
    await cli.text('subscriptions describe a%2Bb+c'),
    /^delivery:\n {2}maxInFlight: 4$/m,
  );

  await cli.text(
    'subscriptions create plain --topic=orders --push-endpoint=https://localhost:1/ ' +
      '--push-format=cloudevents --credentials=key ' +
      '--push-auth-service-account=push@example.com --push-auth-token-audience=shop',
  );
  const plain = await api.get('subscriptions/plain');
  assert.deepEqual(plain.pushConfig.oidcToken, {
    serviceAccountEmail: 'push@example.com',
    audience: 'shop',
  });
  assert.deepEqual(plain.delivery, {
    format: 'cloudevents',
    credentials: ['key'],
  });
  await cli.text('subscriptions update plain --push-endpoint= --push-format= --credentials=');
  assert.match(await cli.text('subscriptions list'), /^plain +orders +- +\(pull\)$/m);

  await cli.text('topics create audit --message-retention-duration=90m --max-backlog-bytes=1MB');
  const [topic] = await cli.json('topics update audit --idempotency-window=1h --labels=a=b');
  assert.deepEqual(topic.delivery, { maxBacklogBytes: '1000000', idempotencyWindow: '3600s' });
  assert.match(await cli.text('topics list'), /^audit +1h30m +a=b$/m);
  await cli.text('topics delete audit --yes');
  await assert.rejects(api.get('topics/audit'), { code: 404 });
});

test('a refusal has its own exit code, and names the flag or the next step', async (t) => {
  const { cli } = await start(t, shop());
  const create = 'subscriptions create audit --topic orders';
  await cli.refuses(2, `${create} --min-retry-delay 5`, /--min-retry-delay needs a duration/);
  await cli.refuses(2, `${create} --ack-deadline 601`, /--ack-deadline: .*600/);
  await cli.refuses(2, `${create} --labels team`, /--labels needs KEY=VALUE/);
  await cli.refuses(2, 'redrive billing --message-ids=', /--message-ids is empty/);
  await cli.refuses(2, ['redrive', 'billing', '--message-filter', ' '], /filter is empty/);
  await cli.refuses(2, 'topics update orders --labels=a=1 --remove-labels=a', /clears/);
  await cli.refuses(2, 'topics describe a?b', /"a\?b": a resource's ID/);
  await cli.refuses(2, 'topics update orders', /give a setting/);
  await cli.refuses(2, 'topics update orders --max-backlog-bytes=1 --max-backlog-bytes=', /clears/);
  await cli.refuses(3, 'topics describe orders --project other', /"other".*topics list/);
  await cli.refuses(4, 'topics create orders', /already exists/);
  await cli.refuses(4, 'dead-letters billing', /no dead-letter topic/);
});

test('what loses messages is confirmed first, and refused with nobody to ask', async (t) => {
  const { api, cli } = await start(t, { topics: [{ name: 'orders' }] });
  await cli.text('subscriptions create audit --topic orders --retain-acked-messages');
  await api.publish('orders', ['one', 'two']);
  await cli.text('snapshots create before --subscription audit');
  assert.match(await cli.text('snapshots list'), /^before +orders +\S+Z$/m);

  await cli.refuses(7, 'seek audit --time now', /will not get the messages .*--yes/s);
  await cli.refuses(7, 'subscriptions delete audit', /\(2 now\).*--yes/s, { input: 'y\n' });
  await cli.exits(7, 'subscriptions delete audit', { terminal: true, input: '\n' });
  await cli.text('seek audit --time 1h');
  assert.equal((await api.status('audit')).backlog, 2);

  await cli.text('seek audit --time now --yes');
  assert.equal((await api.status('audit')).backlog, 0);
  await cli.refuses(7, 'seek audit --snapshot before', /--yes/);
  await cli.text('seek audit --snapshot before -y');
  assert.equal((await api.status('audit')).backlog, 2);

  assert.match(await cli.text('snapshots describe before'), /^topic: \S+orders$/m);
  await cli.text('snapshots delete before -y');
  await cli.text('subscriptions detach audit -y');
  assert((await api.get('subscriptions/audit')).detached);
  await cli.text('subscriptions delete audit', { terminal: true, input: 'y\n' });
  await cli.refuses(3, 'subscriptions delete audit', /not found/);
});

test('lists follow their pages, and status puts backlogs first', async (t) => {
  const idle = Array.from({ length: 1001 }, (_, i) => ({ name: `a-${i}`, topic: 'orders-dead' }));
  const { api, cli } = await start(t, shop({}, ...idle));
  await api.publish('orders', ['one']);
  await cli.text('pause billing');
  const rows = (await cli.text('status')).trimEnd().split('\n');
  assert.equal(rows.length, 1 + 1003);
  assert.match(rows[1], /^billing +1 .* paused$/);
  await cli.text('resume billing');
  assert(!(await api.status('billing')).paused);
  assert.equal((await cli.json('subscriptions list --limit 1002')).length, 1002);
});

test('--watch redraws a terminal, and outlasts an outage', async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const { gateway, cli } = await start(t, { ...shop(), listen: address });
  const watcher = cli.start('status --watch --interval 100ms', { terminal: true });
  await watcher.untilPrinted(/\[H.*billing +0 /s);
  await gateway.stop();
  await watcher.untilPrinted(/cannot reach/);
  await gateway.start();
  await gateway.api.publish('orders', ['one']);
  await watcher.untilPrinted(/billing +1 .* subscribers/);
});

test("payloads and replies cannot command the terminal, nor others' dead letters mix in", async (t) => {
  const hostile = '\x1b[2J\x07\r\u009b\u202eé';
  const settings = { ...deadLetterAfter(1), delivery: { keep_attempts: 5 } };
  const { gateway, api, endpoint, config } = await startShop(
    t,
    () => ({ status: 500, body: hostile }),
    settings,
  );
  config.subscriptions.push({ ...config.subscriptions[0], name: 'twin' });
  await gateway.reload(config);
  const cli = new Cli(t, gateway);
  const [id] = await api.publish('orders', [
    { data: hostile, attributes: { [hostile]: hostile }, orderingKey: hostile },
  ]);
  await api.untilStatus('dead-letters', { backlog: 2 });
  await until(async () => (await api.get('subscriptions/billing:attempts')).attempts);
  assert.equal(endpoint.requests, 2);

  const letters = await cli.exits(0, 'dead-letters billing --json');
  assert.equal(letters.objects.length, 1);
  assert.equal(letters.objects[0].message.orderingKey, hostile);
  const shown = [
    await cli.text('status billing'),
    await cli.text(`attempts billing --message-id ${id}`),
    await cli.text('peek dead-letters'),
    await cli.text('pull dead-letters'),
  ];
  for (const text of shown) assert.match(text, /\\x1b\[2J\\x07\\r\\u009b\\u202eé/);
  for (const text of [...shown, letters.stdout]) assert.doesNotMatch(text, /[^\n -~é]/);
});

test('a token comes from a variable or a file, over TLS with a private authority', async (t) => {
  const auth = { principals: [principal('ann', 'admin'), principal('bob', 'publisher')] };
  const { gateway, cli } = await start(t, { ...shop(), auth, tls: tlsSettings() });
  const server = { PENSTOCK_SERVER: `https://localhost:${gateway.port}/` };
  const env = { ...server, PENSTOCK_CA_FILE: trustedAuthority().caFile };
  const file = join(temporaryFolder(t), 'token');
  writeFileSync(file, `\ufeff${tokenOf('ann')}\r\n`);

  await cli.refuses(6, 'topics list', /https:\/\//);
  await cli.refuses(1, 'topics list', /--ca-file/, { env: server });
  await cli.refuses(5, 'topics list', /PENSTOCK_TOKEN/, { env });
  assert.match(await cli.text(`topics list --token-file ${file}`, { env }), /^orders /m);
  const bob = { env: { ...env, PENSTOCK_TOKEN: tokenOf('bob') } };
  await cli.text('publish orders hello', bob);
  await cli.exits(5, 'pause billing', bob);
  const mistaken = await cli.refuses(2, `status --token ${tokenOf('ann')}`, /--token-file/);
  assert.doesNotMatch(mistaken.stderr, /planted/);
});

test('a token goes in clear only to loopback, or when told to, and never by a proxy', async (t) => {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push([request.url, request.headers.authorization]);
    response.end('{"name": "x", "fieldOfALaterVersion": 1}');
  });
  const port = await listen(t, server);
  const cli = new Cli(t, { port });
  const env = { PENSTOCK_TOKEN: 'secret', http_proxy: `http://127.0.0.1:${port}`, no_proxy: '' };
  // 0.0.0.0 is no loopback address, yet leads to the server above.
  const command = `topics describe ${topicName('orders')} --server http://0.0.0.0:${port}`;
  await cli.refuses(2, command, /unencrypted.*--send-token-in-clear/, { env });
  assert.deepEqual(seen, []);
  assert.match(await cli.text(`${command} --send-token-in-clear`, { env }), /LaterVersion: 1/);
  assert.deepEqual(seen, [[`/v1/${topicName('orders')}`, 'Bearer secret']]);
});

test(
  'the address falls back to the emulator variable, then the default',
  onlyIsolated,
  async (t) => {
    const { cli } = await start(t, { ...shop(), listen: '127.0.0.1:8085' });
    assert.match(await cli.text('topics list', { env: { PENSTOCK_SERVER: '' } }), /^orders /m);
    const port = await freePort();
    const env = { PENSTOCK_SERVER: '', PUBSUB_EMULATOR_HOST: `127.0.0.1:${port}` };
    await cli.refuses(6, 'topics list', new RegExp(`reach \\S+:${port}.*penstock serve`, 's'), {
      env,
    });
  },
);

test('rotate-secret prints a new secret', async (t) => {
  const key = Buffer.alloc(32, 7).toString('base64');
  const credentials = {
    hook: { standard_webhooks: { master_key: key }, granted_to: ['allUsers'] },
  };
  const settings = { credentials };
  const { gateway } = await startShop(
    t,
    undefined,
    { delivery: { credentials: ['hook'] } },
    { settings },
  );
  assert.match(
    await new Cli(t, gateway).text('rotate-secret billing --overlap 1h'),
    /^whsec_\S+\n$/,
  );
});
