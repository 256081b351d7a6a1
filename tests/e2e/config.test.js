// The configuration file, as `penstock check` and `penstock serve` read it.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import {
  configFile,
  Gateway,
  onlyIsolated,
  PROJECT,
  runPenstock,
  shop,
  temporaryFolder,
  topicName,
} from './support/index.js';

const check = (t, yaml, env) => runPenstock(['check', '--config', configFile(t, yaml)], env);

const ORDERS = 'project: test\ntopics:\n  - name: orders\nsubscriptions:\n  - name: billing\n';

const MISTAKES = {
  'a typo': ['project: test\nworkerz: 2\n', /yaml:2: .*workerz.*workers/],
  'a typo in a resource': [
    `${ORDERS}    topic: orders\n    ack_deadline_second: 10\n`,
    /yaml:7: .*ack_deadline_second\b.*ack_deadline_seconds/,
  ],
  'a duplicate key': ['workers: 1\nproject: test\nworkers: 2\n', /yaml:3: .*workers/],
  'a word for a number': ['\nworkers: many\n', /yaml:2: .*workers.*(number|integer)/],
  'a bad duration': ['shutdown_grace: soon\n', /yaml:1: .*shutdown_grace.*duration/],
  'a value out of range': [
    `${ORDERS}    topic: orders\n    ack_deadline_seconds: 601\n`,
    /yaml:7: .*ack_deadline_seconds.*600/,
  ],
  'a variable that is not set': ['project: ${PENSTOCK_UNSET}\n', /yaml:1: .*PENSTOCK_UNSET/],
  'a file that is not there': ['project: ${file:absent.txt}\n', /yaml:1: .*absent\.txt/],
  'broken YAML': ['project: test\ntopics: ]\n', /yaml:2: /],
  'an address beyond loopback': ['listen: 0.0.0.0:8085\n', /yaml:1: .*loopback/],
};

for (const [mistake, [yaml, expected]] of Object.entries(MISTAKES)) {
  test(`check points at ${mistake}`, async (t) => {
    const { code, output } = await check(t, yaml);
    assert.equal(code, 1);
    assert.match(output, expected);
  });
}

test('check accepts a good file without creating anything', async (t) => {
  const file = configFile(t, shop());
  assert.equal((await runPenstock(['check', '--config', file])).code, 0);
  assert.deepEqual(readdirSync(dirname(file)), ['penstock.yaml']);
});

test('an error never quotes the value of a reference', async (t) => {
  const { code, output } = await check(t, 'workers: ${SECRET}\n', { SECRET: 'swordfish' });
  assert.equal(code, 1);
  assert.doesNotMatch(output, /swordfish/);
});

test('serve refuses a bad file', async (t) => {
  const { code, output } = await runPenstock(['serve', '--config', configFile(t, 'workerz: 2\n')]);
  assert.equal(code, 1);
  assert.match(output, /yaml:1: .*workerz/);
});

test('bad usage exits with 2', async () => {
  for (const args of [[], ['dance'], ['serve', '--loudly'], ['serve', '--config']]) {
    assert.equal((await runPenstock(args)).code, 2, args.join(' '));
  }
});

test('references, relative paths, anchors, merge keys and durations work', async (t) => {
  const file = configFile(
    t,
    `
listen: 127.0.0.1:0
data_dir: state
project: \${PROJECT_NAME}
topics:
  - name: orders
    labels:
      team: \${file:team.txt}
subscriptions:
  - &common
    name: billing
    topic: orders
    message_retention_duration: 2d
    retry_policy: {minimum_backoff: 250ms, maximum_backoff: 10m}
  - <<: *common
    name: shipping
    message_retention_duration: 30s
`,
  );
  writeFileSync(join(dirname(file), 'team.txt'), 'payments\n');
  const { api } = await new Gateway(t, file, { env: { PROJECT_NAME: PROJECT } }).start();

  assert(existsSync(join(dirname(file), 'state')));
  assert.deepEqual((await api.get('topics/orders')).labels, { team: 'payments' });
  assert.equal((await api.get('subscriptions/billing')).messageRetentionDuration, '172800s');
  const shipping = await api.get('subscriptions/shipping');
  assert.equal(shipping.topic, topicName('orders'));
  assert.equal(shipping.messageRetentionDuration, '30s');
  assert.deepEqual(shipping.retryPolicy, { minimumBackoff: '0.250s', maximumBackoff: '600s' });
});

test('with no file it serves on 127.0.0.1:8085', onlyIsolated, async (t) => {
  const env = { STATE_DIRECTORY: temporaryFolder(t) };
  const { port, api } = await new Gateway(t, undefined, { env }).start();
  assert.equal(port, 8085);
  assert.deepEqual(await api.get('topics'), {});
  assert.notDeepEqual(readdirSync(env.STATE_DIRECTORY), []);
});
