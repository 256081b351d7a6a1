// How the gateway proves itself to endpoints, and who may have it do so.
import assert from 'node:assert/strict';
import { createHmac, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { Webhook } from 'standardwebhooks';
import { auditEntries, Callers, memberOf, principal, tokenOf } from './support/callers.js';
import {
  Authority,
  backoff,
  configFile,
  deadLetterAfter,
  numbered,
  pushTo,
  runPenstock,
  shop,
  startEndpoint,
  startGateway,
  startShop,
  temporaryFolder,
  topicName,
  until,
} from './support/index.js';
import { bearerOf, formOf, rsaKey, startOauthServer } from './support/tokens.js';

const TOKEN_SECONDS = Number(process.env.PENSTOCK_TOKEN_SECONDS ?? 2);
const ACCOUNT = { service_account_email: 'push@shop.example.com' };

const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;
const using = (...credentials) => ({ delivery: { credentials } });

function startWith(t, script, credentials, billing = {}) {
  const fields = { ...using(...Object.keys(credentials)), ...billing };
  return startShop(t, script, fields, { settings: { credentials } });
}

async function deliver(gateway, endpoint) {
  const count = endpoint.requests;
  await gateway.api.publish('orders', ['next']);
  return (await endpoint.received(count + 1))[count];
}

function storedBytes(gateway) {
  const folder = join(dirname(gateway.file), 'data');
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  const files = paths.filter((path) => statSync(path).isFile());
  return files.map((path) => readFileSync(path, 'latin1')).join('');
}

describe('credentials', { concurrency: 3 }, () => {
  test('short-lived OAuth2 tokens are renewed before they expire', async (t) => {
    const { server, settings, accepts } = await startOauthServer(t, TOKEN_SECONDS);
    const oauth2 = { ...settings, scopes: ['a', 'b:c'], parameters: { audience: 'x y' } };
    const script = (delivery) => (accepts(delivery) ? 204 : 401);
    const { api, endpoint } = await startWith(t, script, { partner: { oauth2 } });
    const lifetimes = TOKEN_SECONDS > 2 ? 6 : 2;
    let sent = 0;
    for (const end = Date.now() + 1000 * TOKEN_SECONDS * lifetimes; Date.now() < end; sent += 5)
      await Promise.all([api.publish('orders', numbered(5)), sleep(50)]);

    await api.untilStatus('billing', { acked: sent });
    assert.equal(endpoint.requests, sent);
    assert(server.requests >= lifetimes && server.requests <= 3 * lifetimes, `${server.requests}`);
    const [request] = server.deliveries;
    assert.equal(request.headers.authorization, `Basic ${btoa('shop:p%26ss%20word')}`);
    assert.deepEqual(formOf(request), {
      grant_type: 'client_credentials',
      scope: 'a b:c',
      audience: 'x y',
    });
  });

  test('a hundred 401s at once cause one fetch', async (t) => {
    const { server, settings, accepts, expiries } = await startOauthServer(t);
    const held = [];
    const endpoint = await startEndpoint(t, () => new Promise((resolve) => held.push(resolve)));
    const fields = { ...pushTo(endpoint), ...using('partner'), ...backoff('0.1s') };
    const { api } = await startGateway(t, {
      ...shop({}, ...numbered(100).map((number) => ({ name: `hook-${number}`, ...fields }))),
      workers: 1,
      credentials: { partner: { oauth2: { ...settings, secret_in_body: true } } },
    });
    await api.publish('orders', ['hello']);
    await endpoint.received(100);
    expiries.clear();
    endpoint.script = (delivery) => (accepts(delivery) ? 204 : 401);
    for (const answer of held) answer(401);

    assert((await endpoint.received(200)).slice(100).every(accepts));
    assert.equal(server.requests, 2);
    assert.equal(formOf(server.deliveries[0]).client_secret, 'p&ss word');
  });

  test('without a token messages wait, use no attempt, and say why', async (t) => {
    const { server, settings, issue } = await startOauthServer(t);
    const asked = [];
    server.script = () => new Promise((resolve) => asked.push(resolve));
    const credentials = { partner: { oauth2: settings } };
    const { api, endpoint, gateway } = await startWith(t, undefined, credentials, {
      ...deadLetterAfter(1),
    });
    const untilSummary = (pattern) =>
      until(async () => pattern.test((await api.status('billing')).summary));
    await api.publish('orders', numbered(3));
    await untilSummary(/partner: a token is being fetched/);

    const body = '{"error":"invalid_client","error_description":"p&ss word is wrong"}';
    server.script = () => ({ status: 401, body });
    (await until(() => asked[0]))({ status: 401, body });
    await untilSummary(/partner: the token server gave no token \(HTTP 401, invalid_client\)/);
    assert.equal((await api.status('billing')).limitedBy, 'CREDENTIALS');
    assert.equal(endpoint.requests, 0);

    server.script = issue;
    const attempts = (await endpoint.received(3)).map(({ attempt }) => attempt);
    assert.deepEqual(attempts, [1, 1, 1]);
    assert.doesNotMatch(gateway.child.output.join('\n'), /ss word/);
  });

  test('credentials combine, and an echo of them is recorded nowhere', async (t) => {
    const secret = newSecret();
    const credentials = {
      login: { basic: { username: 'shop', password: 'hunter2' } },
      key: { header: { name: 'X-Api-Key', value: 'planted-api-key' } },
      hmac: { standard_webhooks: { secrets: [secret] } },
    };
    const echo = ({ headers }) => ({
      status: 403,
      body: `bad ${headers.authorization} hunter2 ${headers['x-api-key'].slice(0, 11)}… ${secret}`,
    });
    const { api, endpoint, gateway } = await startWith(t, echo, credentials, {
      delivery: { credentials: Object.keys(credentials), keep_attempts: 10 },
    });
    const { headers, body } = await deliver(gateway, endpoint);
    assert.equal(headers.authorization, `Basic ${btoa('shop:hunter2')}`);
    assert.equal(headers['x-api-key'], 'planted-api-key');
    new Webhook(secret).verify(body, headers);

    const [failure] = await until(async () => (await api.status('billing')).recentFailures);
    assert.match(failure.reply, /^bad Basic \*+ \*+ \*+… whsec_\*+$/);
    const { attempts } = await api.get('subscriptions/billing:attempts');
    assert.equal(attempts[0].reply, failure.reply);
    const shown = JSON.stringify(await api.get('subscriptions/billing'));
    const everything = shown + gateway.child.output.join('\n') + storedBytes(gateway);
    assert.match(everything, /bad Basic/);
    for (const text of ['hunter2', btoa('shop:hunter2'), 'planted-api', secret.slice(6)])
      assert(!everything.includes(text), text);
  });

  test('a signature covers the exact bytes, under an ID that outlasts retries', async (t) => {
    const secrets = [newSecret(), newSecret()];
    const endpoint = await startEndpoint(t, () => (endpoint.requests === 1 ? 500 : 204));
    const push_config = { push_endpoint: endpoint.url, no_wrapper: {} };
    const { api } = await startGateway(t, {
      ...shop({ push_config, ...using('hmac'), ...backoff('0.05s') }),
      credentials: { hmac: { standard_webhooks: { secrets } } },
    });
    const odd = Buffer.from('{ "n" :\t12345678901234567890123 ,\r\n"é":1.0e0 }  ');
    await api.publish('orders', [odd]);
    const [first, retry] = await endpoint.received(2);
    assert.deepEqual(retry.body, odd);
    assert.equal(retry.headers['webhook-id'], first.headers['webhook-id']);
    for (const secret of secrets) new Webhook(secret).verify(retry.body, retry.headers);

    // That library reads a body as UTF-8, so it cannot judge one that is not.
    const binary = randomBytes(100_000);
    await api.publish('orders', [binary]);
    const { headers, body } = (await endpoint.received(3))[2];
    const signature = createHmac('sha256', Buffer.from(secrets[0].slice(6), 'base64'))
      .update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.`)
      .update(binary);
    assert.deepEqual(body, binary);
    assert.equal(headers['webhook-signature'].split(' ')[0], `v1,${signature.digest('base64')}`);
    assert.notEqual(headers['webhook-id'], first.headers['webhook-id']);
  });

  test('credentials follow a reload, and one that is gone stops its messages', async (t) => {
    const endpoint = await startEndpoint(t);
    const config = (token) => ({
      ...shop(),
      credentials: token && { key: { bearer: { token }, granted_to: ['allUsers'] } },
    });
    const gateway = await startGateway(t, config('first'));
    const subscription = { topic: topicName('orders'), ...pushTo(endpoint), ...using('key') };
    await gateway.api.put('subscriptions/partner', subscription);
    assert.equal(bearerOf(await deliver(gateway, endpoint)), 'first');

    await gateway.reload(config(undefined));
    await gateway.api.publish('orders', ['held']);
    const { summary } = await gateway.api.untilStatus('partner', { limitedBy: 'CREDENTIALS' });
    assert.match(summary, /credentials\[0\] is not among the configuration's credentials/);

    await gateway.reload(config('second'));
    assert.equal(bearerOf((await endpoint.received(2))[1]), 'second');
  });

  test('mutual TLS presents its certificate, and trusts only its own authority', async (t) => {
    const authority = new Authority(temporaryFolder(t));
    const certificate = { ...authority.issue(), ca: authority.ca, requestCert: true };
    const names = [];
    const note = (_, { socket }) => names.push(socket.getPeerCertificate().subjectaltname) && 204;
    const [endpoint, stranger] = [
      await startEndpoint(t, note, { certificate }),
      await startEndpoint(t),
    ];
    const config = ({ certFile, keyFile }) => ({
      ...shop(
        { ...pushTo(endpoint), ...using('bank') },
        { name: 'without', ...pushTo(endpoint) },
        { name: 'stranger', ...pushTo(stranger), ...using('bank') },
      ),
      credentials: {
        bank: { mutual_tls: { cert_file: certFile, key_file: keyFile, ca_file: authority.caFile } },
      },
    });
    const gateway = await startGateway(t, config(authority.issue('DNS:old')));
    await deliver(gateway, endpoint);
    await gateway.reload(config(authority.issue('DNS:new')));
    await deliver(gateway, endpoint);
    assert.deepEqual(names, ['DNS:old', 'DNS:new']);
    for (const name of ['without', 'stranger']) {
      const [failure] = await until(async () => (await gateway.api.status(name)).recentFailures);
      assert.match(failure.error, /bad certificate/);
    }
  });

  test("oidc_token has Pub/Sub's claims, under a key that lasts and can be rotated", async (t) => {
    const endpoint = await startEndpoint(t);
    const url = `${endpoint.url}/push`;
    const config = shop({ push_config: { push_endpoint: url, oidc_token: ACCOUNT } });
    const gateway = await startGateway(t, config);
    const verify = async (token) => {
      const keys = createLocalJWKSet(await gateway.api.get('/.well-known/jwks.json'));
      return jwtVerify(token, keys, { audience: url, issuer: 'https://accounts.google.com' });
    };
    const first = bearerOf(await deliver(gateway, endpoint));
    assert.equal(bearerOf(await deliver(gateway, endpoint)), first);
    await gateway.stop();
    await gateway.start();
    const { payload, protectedHeader } = await verify(first);
    assert.equal(payload.email, ACCOUNT.service_account_email);
    assert.equal(payload.email_verified, true);
    assert.match(payload.sub, /^\d{21}$/);
    assert.equal(payload.azp, payload.sub);
    assert.equal(payload.exp - payload.iat, 3600);
    assert.equal(statSync(join(dirname(gateway.file), 'data/oidc-key.pem')).mode & 0o777, 0o600);

    const { file } = rsaKey(t);
    await gateway.reload({ ...config, oidc: { key_files: [file, 'data/oidc-key.pem'] } });
    const second = bearerOf(await deliver(gateway, endpoint));
    const kids = [(await verify(second)).protectedHeader.kid, protectedHeader.kid];
    assert.deepEqual(Object.keys(await gateway.api.get('/oauth2/v1/certs')), kids);
    await verify(first);

    await gateway.reload({ ...config, oidc: { key_files: [file] } });
    await assert.rejects(verify(first), { code: 'ERR_JWKS_NO_MATCHING_KEY' });
  });

  test('a caller can neither borrow nor redirect what it was not granted', async (t) => {
    const granted_to = [memberOf('owner')];
    const gateway = await startGateway(t, {
      topics: [{ name: 'orders' }],
      auth: { principals: [principal('owner', 'editor'), principal('other', 'admin')] },
      egress: { allow: ['127.0.0.1'] },
      credentials: { hmac: { standard_webhooks: { master_key: newSecret() }, granted_to } },
      oidc: { service_accounts: [{ email: ACCOUNT.service_account_email, granted_to }] },
    });
    const callers = new Callers(t, gateway, 'http');
    const statusOf = async (name, ...call) => (await callers.rest(tokenOf(name), ...call)).status;
    const { url } = await startEndpoint(t);
    const topic = topicName('orders');
    const push = (path, oidc_token) => ({ push_config: { push_endpoint: url + path, oidc_token } });
    const patch = (subscription, updateMask) => ({ subscription, updateMask });

    const borrowers = { signed: { ...push('/'), ...using('hmac') }, oidc: push('/', ACCOUNT) };
    for (const [id, fields] of Object.entries(borrowers)) {
      const path = `subscriptions/${id}`;
      const redirect = patch(push('/elsewhere'), 'pushConfig.pushEndpoint');
      const reshape = patch({ delivery: { format: 'passthrough' } }, 'delivery.format');
      const slow = patch({ delivery: { max_in_flight: 1 } }, 'delivery.maxInFlight');
      assert.equal(await statusOf('other', `PUT ${path}`, { topic, ...fields }), 403);
      assert.equal(await statusOf('owner', `PUT ${path}`, { topic, ...fields }), 200);
      assert.equal(await statusOf('other', `PATCH ${path}`, redirect), 403);
      assert.equal(await statusOf('other', `PATCH ${path}`, reshape), 403);
      const strip = patch(push('/elsewhere'), 'pushConfig,delivery');
      assert.equal(await statusOf('other', `PATCH ${path}`, strip), 403);
      assert.equal(await statusOf('other', `PATCH ${path}`, slow), 200);
      assert.equal(await statusOf('owner', `PATCH ${path}`, redirect), 200);
    }
    const unlisted = push('/', { service_account_email: 'root@shop.example.com' });
    const inline = { topic, delivery: { headers: { Authorization: 'inline-secret' } } };
    for (const [name, route, body, status] of [
      ['owner', 'PUT subscriptions/inline', inline, 400],
      ['other', 'POST subscriptions/signed:modifyPushConfig', push('/mine'), 403],
      ['other', 'POST subscriptions/signed:rotateSecret', {}, 403],
      ['owner', 'POST subscriptions/oidc:rotateSecret', {}, 400],
      ['owner', 'POST subscriptions/oidc:modifyPushConfig', unlisted, 403],
      ['owner', 'PUT subscriptions/typo', { topic, ...using('hmak') }, 403],
    ])
      assert.equal(await statusOf(name, route, body), status, route);
    assert.equal((await callers.rest(undefined, 'GET /oauth2/v1/certs')).status, 200);

    const { secret } = (
      await callers.rest(tokenOf('owner'), 'POST subscriptions/signed:rotateSecret', {})
    ).body;
    await until(
      () =>
        auditEntries(gateway).filter((entry) => /RotateSecret/.test(entry.methodName)).length === 3,
    );
    const recorded = gateway.child.output.join('\n') + storedBytes(gateway);
    for (const text of ['inline-secret', secret.slice(6)]) assert(!recorded.includes(text), text);
  });

  test('a file is refused for what could not be honoured or kept secret', async (t) => {
    const url = 'https://localhost/';
    const only = (credential) => ({ credentials: { it: credential } });
    const bearer = { bearer: { token: 'planted' } };
    const oauth2 = { token_url: 'http://auth.invalid/', client_id: 'a', client_secret: 'planted' };
    const oidc = { push_config: { push_endpoint: url, oidc_token: ACCOUNT } };
    const refusals = [
      [shop({ delivery: { headers: { 'X-Key': 'a ${SECRET}' } } }), /X-Key would be stored/],
      [shop(using('${SECRET}')), /credentials\[0\] is not among/],
      [{ ...shop({ ...oidc, ...using('it') }), ...only(bearer) }, /sets Authorization/],
      [{ ...shop(oidc), redis: { url: 'redis://127.0.0.1:1' } }, /set oidc.key_files/],
      [{ oidc: { key_files: [rsaKey(t, 1024).file] } }, /key_files\[0\]: .* 2048/],
      [only({ ...bearer, oauth2 }), /exactly one of/],
      [only({ ...bearer, granted_to: ['user:nobody'] }), /granted_to\[0\]/],
      [only({ bearer: { token: 'planted\nX: 1' } }), /control character/],
      [only({ oauth2 }), /token_url must be an https/],
      [only({ standard_webhooks: { secrets: ['planted'] } }), /24 to 64 bytes/],
      [only({ google_id_token: { key_file: 'penstock.yaml' } }), /JSON key of a service account/],
      [only({ mutual_tls: { cert_file: 'penstock.yaml', key_file: 'penstock.yaml' } }), /PEM/],
    ];
    for (const [config, reason] of refusals) {
      const args = ['check', '--config', configFile(t, config)];
      const { code, output } = await runPenstock(args, { SECRET: 'planted' });
      assert.notEqual(code, 0);
      assert.match(output, reason);
      assert.doesNotMatch(output, /planted/);
    }
  });
});
