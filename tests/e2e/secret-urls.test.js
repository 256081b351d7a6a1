// A ${reference} in a declared endpoint: only the endpoint ever sees its value.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { decodeJwt } from 'jose';
import {
  backoff,
  configFile,
  deadLetterAfter,
  hangUp,
  pushTo,
  runPenstock,
  shop,
  startEndpoint,
  startGateway,
  startRedis,
  temporaryFolder,
  topicName,
  until,
} from './support/index.js';
import { bearerOf } from './support/tokens.js';

const SECRET = 'planted-0123456789';
const BILLING = 'subscriptions/billing';

const to = (url) => pushTo({ url });
const shownUrl = async (api) => (await api.get(BILLING)).pushConfig.pushEndpoint;
const update = (api, updateMask, subscription) =>
  api.call('PATCH', BILLING, { updateMask, subscription });

async function deliver(api, endpoint, message = 'next') {
  const count = endpoint.requests;
  await api.publish('orders', [message]);
  return (await endpoint.received(count + 1))[count];
}

function bytesUnder(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  const files = paths.filter((path) => statSync(path).isFile());
  return files.map((path) => readFileSync(path, 'latin1')).join('');
}

describe('secret URLs', { concurrency: 3 }, () => {
  test('the value is in no reply, log or stored byte, though the endpoint echoes it', async (t) => {
    const endpoint = await startEndpoint(t, ({ path }) => ({ status: 404, body: `no ${path}` }));
    const redis = await startRedis(t);
    const urls = { billing: `${endpoint.url}/hook?token=\${TOKEN}`, whole: '${URL}' };
    const failing = { ...backoff('10ms'), ...deadLetterAfter(2) };
    const config = shop(
      { ...to(urls.billing), ...failing, delivery: { keep_attempts: 5 } },
      { name: 'whole', pushConfig: { pushEndpoint: urls.whole }, ...failing },
    );
    const env = { TOKEN: SECRET, URL: `${endpoint.url}/services/${SECRET}` };
    const gateway = await startGateway(t, { ...config, redis: { url: redis.url } }, { env });
    const { api } = gateway;
    await api.publish('orders', ['one']);

    const seen = [await api.receive('dead-letters', 2), await api.get('subscriptions')];
    assert.deepEqual(
      new Set(endpoint.deliveries.map(({ path }) => path)),
      new Set([`/hook?token=${SECRET}`, `/services/${SECRET}`]),
    );
    for (const [name, url] of Object.entries(urls)) {
      const { pushConfig, delivery } = await api.get(`subscriptions/${name}`);
      assert.equal(pushConfig.pushEndpoint, url);
      assert.deepEqual(delivery, name === 'billing' ? { keepAttempts: 5 } : undefined);
      const isReported = (status) => JSON.stringify(status).includes('***') && status;
      seen.push(await until(() => api.status(name).then(isReported)));
    }
    seen.push(await api.get(`${BILLING}:attempts`));
    await gateway.stop();
    assert.match(JSON.stringify(seen), /no \/hook\?token=\*{18}/);
    assert.doesNotMatch(JSON.stringify([seen, gateway.logs]), /planted/);
    assert.match(JSON.stringify(gateway.logs), /"pushEndpoint":"\(reference\)"/);
    assert.match(bytesUnder(redis.settings.dir), /token=\$\{TOKEN\}/);
    assert.doesNotMatch(bytesUnder(redis.settings.dir), /planted/);
  });

  test('the audience and a replayed path follow the value, and the value a reload', async (t) => {
    const [first, second] = [await startEndpoint(t), await startEndpoint(t)];
    const file = join(temporaryFolder(t), 'url');
    const oidc_token = { service_account_email: 'push@shop.example.com' };
    const config = shop({
      push_config: { push_endpoint: `\${file:${file}}`, oidc_token },
      delivery: { format: 'passthrough' },
    });
    writeFileSync(file, `${first.url}/old?key=1\r\n`);
    const gateway = await startGateway(t, config);
    const message = { data: 'next', attributes: { 'penstock-http-path': '/cart' } };
    const before = await deliver(gateway.api, first, message);
    assert.equal(before.path, '/old/cart?key=1');
    assert.equal(decodeJwt(bearerOf(before)).aud, `${first.url}/old?key=1`);

    writeFileSync(file, `${second.url}/new?key=2`);
    await gateway.reload(config);
    const after = await deliver(gateway.api, second, message);
    assert.equal(after.path, '/new/cart?key=2');
    assert.equal(decodeJwt(bearerOf(after)).aud, `${second.url}/new?key=2`);
  });

  test('what the file no longer has waits, and the API cannot obtain a value', async (t) => {
    const endpoint = await startEndpoint(t);
    const url = `${endpoint.url}/?token=\${TOKEN}`;
    const declared = shop({ ...to(url), ...deadLetterAfter(1) });
    const without = { topics: declared.topics };
    const gateway = await startGateway(t, declared, { env: { TOKEN: SECRET } });
    const { api } = gateway;
    await gateway.reload(without);
    await api.publish('orders', ['held']);
    const status = await api.untilStatus('billing', { limitedBy: 'CREDENTIALS', backlog: 1 });
    assert.match(JSON.stringify(status), /declares no endpoint that is written the same way/);
    assert.equal(await shownUrl(api), url);

    // The endpoint is declared again, under another name.
    await gateway.reload({
      ...without,
      subscriptions: [{ name: 'renamed', topic: 'orders-dead', ...to(url) }],
    });
    await api.untilStatus('billing', { acked: 1, deadLettered: 0 });
    const [held] = endpoint.deliveries;
    assert.deepEqual([held.path, held.attempt], [`/?token=${SECRET}`, 1]);

    const pushConfig = { pushEndpoint: url };
    const forged = { pushConfig: { pushEndpoint: endpoint.url }, delivery: { credentials: [url] } };
    await assert.rejects(update(api, 'labels', { labels: { a: 'b' } }), /Replace it/);
    await assert.rejects(update(api, 'pushConfig', { pushConfig }), /Replace it/);
    await assert.rejects(update(api, 'pushConfig,delivery', forged), /credential's name/);
    await assert.rejects(
      api.call('PUT', 'subscriptions/forged', { topic: topicName('orders'), ...forged }),
      /credential's name/,
    );
    await update(api, 'pushConfig', { pushConfig: {} });
    await update(api, 'pushConfig', { pushConfig });
    assert.equal(decodeURI((await deliver(api, endpoint)).path), '/?token=${TOKEN}');
  });

  test('a URL that was stored expanded is rewritten, and other fields stay expanded', async (t) => {
    const endpoint = await startEndpoint(t);
    const redis = await startRedis(t);
    const config = (token) => ({
      ...shop(
        { ...to(`${endpoint.url}/?token=${token}`), labels: { team: '${TEAM}' } },
        { name: 'escaped', topic: 'orders-dead', ...to(`${endpoint.url}/$\${TOKEN}`) },
      ),
      redis: { url: redis.url },
    });
    const gateway = await startGateway(t, config(SECRET), { env: { TOKEN: SECRET, TEAM: 'pay' } });
    const stored = () => redis.call('HVALS', 'penstock:{catalog}:resources').then(String);
    assert.match(await stored(), /planted/);
    await gateway.stop();

    gateway.configure(config('${TOKEN}'));
    const { api } = await gateway.start();
    assert.doesNotMatch(await stored(), /planted/);
    assert.equal((await deliver(api, endpoint)).path, `/?token=${SECRET}`);
    assert.deepEqual((await api.get(BILLING)).labels, { team: 'pay' });
    const { pushConfig } = await api.get('subscriptions/escaped');
    assert.equal(pushConfig.pushEndpoint, `${endpoint.url}/\${TOKEN}`);
  });

  test('plain http:// is judged by the value', async (t) => {
    const endpoint = await startEndpoint(t, undefined, { plaintext: true });
    const { api } = await startGateway(t, shop(to('${URL}')), { env: { URL: endpoint.url } });
    assert.equal((await deliver(api, endpoint)).text, 'next');

    const check = (fields) =>
      runPenstock(['check', '--config', configFile(t, shop({ ...to('${URL}'), ...fields }))], {
        URL: 'http://planted.invalid/',
      });
    assert.match((await check({})).output, /or set delivery.allow_plaintext/);
    assert.equal((await check({ delivery: { allow_plaintext: true } })).code, 0);
  });

  test('advice does not mistake the reference for a client certificate', async (t) => {
    const endpoint = await startEndpoint(t, hangUp);
    const config = shop({ ...to('${URL}'), ...backoff('10ms') });
    const { api } = await startGateway(t, config, { env: { URL: endpoint.url } });
    await api.publish('orders', ['one']);
    const advice = await until(async () => (await api.status('billing')).advice);
    assert.match(advice, /Check push_endpoint/);
  });

  test('a bad value is refused without being shown', async (t) => {
    const args = ['check', '--config', configFile(t, shop(to('${URL}')))];
    for (const [URL, reason] of [
      ['planted', /must start with https/],
      ['https://user:planted@localhost/', /user or a password/],
      ['https://localhost:planted/', /not a valid URL/],
      ['https://localhost/planted-é', /must be ASCII/],
      [`https://localhost/${'planted'.repeat(300)}`, /longer than/],
    ]) {
      const { code, output } = await runPenstock(args, { URL });
      assert.notEqual(code, 0);
      assert.match(output, /subscriptions\[0\].push_config.push_endpoint/);
      assert.match(output, reason);
      assert.doesNotMatch(output, /planted/);
    }
  });
});
