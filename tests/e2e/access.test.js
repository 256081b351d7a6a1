// TLS, credentials, waivers and the emulator.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import tls from 'node:tls';
import { Callers, principal, signJwt, tlsSettings, tokenOf } from './support/callers.js';
import { googleClient } from './support/google.js';
import {
  Child,
  binary,
  configFile,
  defer,
  onlyIsolated,
  runPenstock,
  shop,
  startEndpoint,
  startGateway,
  temporaryFolder,
  topicName,
  trustedAuthority,
  until,
} from './support/index.js';

const ROBOT = 'robot@test.iam.gserviceaccount.com';
const newKeys = (modulusLength = 2048) => generateKeyPairSync('rsa', { modulusLength });
const pemOf = (key) =>
  key.export({ type: key.type === 'public' ? 'spki' : 'pkcs8', format: 'pem' });
const { publicKey, privateKey } = newKeys();
const admin = tokenOf('admin');
const robot = {
  name: `serviceAccount:${ROBOT}`,
  public_keys: [pemOf(publicKey)],
  roles: ['roles/pubsub.admin'],
};
const auth = {
  principals: [principal('admin', 'admin'), robot],
  audiences: ['https://gateway.example'],
};
const secured = { tls: tlsSettings(), auth, ...shop() };

async function handshake(t, { port }, options = {}) {
  const socket = tls.connect({ host: '127.0.0.1', port, ca: trustedAuthority().ca, ...options });
  defer(t, () => socket.destroy());
  await once(socket, 'secureConnect');
  return socket;
}

test('TLS and credentials', { concurrency: true }, async (t) => {
  const gateway = await startGateway(t, secured);
  const callers = new Callers(t, gateway);
  const cases = {
    async 'an unfinished handshake is cut, and a finished one is not'() {
      const finished = await handshake(t, gateway);
      const stalled = net.connect(gateway.port, '127.0.0.1').resume();
      stalled.write(Buffer.from([22, 3, 1]));
      await until(() => stalled.closed);
      finished.write('GET /healthz HTTP/1.1\r\n\r\n');
      assert.match(String(await once(finished, 'data')), /200 OK/);
    },

    async 'ALPN prefers h2, and neither old TLS nor plain HTTP is served'() {
      const chosen = async (...ALPNProtocols) =>
        (await handshake(t, gateway, { ALPNProtocols })).alpnProtocol;
      assert.equal(await chosen('http/1.1', 'h2'), 'h2');
      assert.equal(await chosen('http/1.1'), 'http/1.1');
      const old = { minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'ALL:@SECLEVEL=0' };
      await assert.rejects(handshake(t, gateway, old), /alert protocol version/);
      await assert.rejects(gateway.api.get('/healthz'));
    },

    async 'a stranger gets only the health checks, and is refused before its body'() {
      for (const path of ['/healthz', '/readyz'])
        assert.equal((await callers.rest(undefined, `GET ${path}`)).status, 200);
      for (const path of ['/v1/projects', '/metrics']) {
        const { status, headers, body } = await callers.rest(undefined, `GET ${path}`);
        assert.deepEqual(
          [status, headers['www-authenticate'], body.error.status],
          [401, 'Bearer', 'UNAUTHENTICATED'],
        );
      }
      const socket = await handshake(t, gateway);
      socket.write('PUT /v1/projects/test/topics/big HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n');
      assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 401/);
      await once(socket, 'end');
      const headers = { host: 'localhost.', origin: 'https://page.example' };
      assert.equal((await callers.rest(admin, 'GET topics', undefined, headers)).status, 200);
    },

    async 'a large message crosses TLS both ways'() {
      const data = Buffer.alloc(5_000_000, 'penstock').toString('base64');
      await callers.rest(admin, 'POST topics/orders-dead:publish', { messages: [{ data }] });
      const { body } = await callers.rest(
        admin,
        'POST subscriptions/dead-letters:pull',
        { maxMessages: 1 },
        { connection: 'close' },
      );
      assert(body.receivedMessages[0].message.data === data);
    },

    async 'a JWT holds only if signed, current and meant for this service'() {
      const now = Math.floor(Date.now() / 1000);
      const good = {
        iss: ROBOT,
        sub: ROBOT,
        iat: now,
        exp: now + 3600,
        aud: 'https://pubsub.googleapis.com/',
      };
      const jwt = (change, key = privateKey, header = undefined) =>
        signJwt(key, { ...good, ...change }, header);
      const outcome = async (token) =>
        (await callers.rest(token, 'GET topics')).body.error?.message ?? 'accepted';
      const scope = 'https://www.googleapis.com/auth/pubsub';
      const [head, , signature] = jwt({}).split('.');
      for (const [token, expected] of [
        [jwt({}), /accepted/],
        [jwt({ aud: undefined, scope: `other ${scope}` }), /accepted/],
        [jwt({ aud: 'https://gateway.example/google.pubsub.v1.Publisher' }), /accepted/],
        [jwt({ aud: 'https://gateway.example.org/', scope }), /its aud/],
        [jwt({ aud: undefined, scope: `${scope}lite` }), /its aud/],
        [jwt({ iat: now - 3700, exp: now - 100 }), /expired/],
        [jwt({ iat: now + 600 }), /not valid yet/],
        [jwt({ exp: 1e30 }), /more than an hour/],
        [jwt({ exp: undefined }), /iat and exp/],
        [jwt({ sub: 'admin@example.com' }), /its sub/],
        [jwt({ iss: 'other', sub: 'other' }), /neither/],
        [jwt({}, newKeys().privateKey), /neither/],
        [jwt({}, privateKey, { alg: 'none' }), /neither/],
        [`${head}.${jwt({ iat: now - 1 }).split('.')[1]}.${signature}`, /neither/],
        [jwt({}).replace(/[^.]*$/, ''), /neither/],
        ['..', /neither/],
        ['W10.W10.W10', /neither/],
      ])
        assert.match(await outcome(token), expected);

      const seconds = Math.floor(Date.now() / 1000);
      const fading = jwt({ iat: seconds - 100, exp: seconds - 56 });
      assert.equal(await outcome(fading), 'accepted');
      await until(async () => /expired/.test(await outcome(fading)));
    },
  };
  await Promise.all(Object.entries(cases).map(([name, body]) => t.test(name, body)));
});

test("Google's client works over TLS, with a token and with a key", onlyIsolated, async (t) => {
  process.env.GRPC_DEFAULT_SSL_ROOTS_FILE_PATH = trustedAuthority().caFile;
  const gateway = await startGateway(t, secured);
  const connect = (options) =>
    googleClient(t, gateway, {
      apiEndpoint: `localhost:${gateway.port}`,
      emulatorMode: false,
      ...options,
    });
  const { OAuth2Client } = await import('google-auth-library');
  function bearing(token) {
    const authClient = new OAuth2Client();
    authClient.setCredentials({ access_token: token });
    return { authClient };
  }

  const credentials = { client_email: ROBOT, private_key: pemOf(privateKey) };
  for (const [name, options] of Object.entries({ token: bearing(admin), key: { credentials } })) {
    const [topic] = await (await connect(options)).createTopic(name);
    const [subscription] = await topic.createSubscription(name);
    const data = Buffer.alloc(2_000_000, name);
    await topic.publishMessage({ data });
    const [message] = await once(subscription, 'message');
    message.ack();
    await subscription.close();
    assert(data.equals(message.data));

    const bindings = [{ role: 'roles/pubsub.viewer', members: ['allAuthenticatedUsers'] }];
    const [{ etag }] = await topic.iam.getPolicy();
    assert.deepEqual(
      (await topic.iam.setPolicy({ etag, bindings }))[0].bindings[0].members,
      bindings[0].members,
    );
    await assert.rejects(topic.iam.setPolicy({ etag, bindings }), { code: 10 });
    assert.deepEqual((await topic.iam.testPermissions(['pubsub.topics.get']))[0], {
      'pubsub.topics.get': true,
    });
  }
  await assert.rejects((await connect(bearing('wrong'))).getTopics(), { code: 16 });
});

test('a reload brings a new certificate, and a bad one changes nothing', async (t) => {
  const gateway = await startGateway(t, secured);
  const served = () =>
    Promise.all(
      [1, 2].map(async () => (await handshake(t, gateway)).getPeerCertificate().subjectaltname),
    );
  const before = await handshake(t, gateway);
  const renewed = tlsSettings(trustedAuthority().issue('IP:127.0.0.1,DNS:renewed'));
  await gateway.reload({ ...secured, tls: renewed });

  const mismatched = { ...renewed, key_file: secured.tls.key_file };
  await assert.rejects(gateway.reload({ ...secured, tls: mismatched }), /tls.key_file must hold/);
  await assert.rejects(
    gateway.reload({ ...secured, tls: undefined }),
    /tls is set needs a restart/,
  );
  await assert.rejects(
    gateway.reload({ ...secured, auth: undefined }),
    /auth is set needs a restart/,
  );
  for (const names of await served()) assert.match(names, /renewed/);
  before.write('GET /healthz HTTP/1.1\r\n\r\n');
  assert.match(String(await once(before, 'data')), /200 OK/);
});

test('settings that would leave a door open are refused by their cause', async (t) => {
  const listen = '0.0.0.0:0';
  const only = (...principals) => ({ auth: { principals } });
  const user = principal('user', 'viewer');
  const cases = [
    [{ listen, tls: secured.tls }, /set `auth`, or list it in `waive`/],
    [{ listen, auth }, /set `tls`, or list it in `waive`/],
    [{ listen, waive: ['tls'] }, /set `auth`/],
    [{ waive: ['all'] }, /must be auth or tls/],
    [{ auth, waive: ['auth'] }, /also sets/],
    [{ auth: {} }, /auth.principals must list/],
    [only({ ...user, token: 'planted' }), /token must be 16/],
    [only({ ...user, token: undefined }), /needs a token/],
    [only(user, { ...user, name: 'user:twin' }), /same as an earlier token/],
    [only({ ...user, roles: ['roles/owner'] }), /roles\[0\] must be/],
    [only({ ...robot, public_keys: [pemOf(privateKey)] }), /public_keys\[0\] must be/],
    [only({ ...robot, public_keys: [pemOf(newKeys(1024).publicKey)] }), /2048 bits/],
    [{ auth }, /auth cannot be set with --emulator/, '--emulator'],
    [{}, /need --emulator/, '--project=test'],
  ];
  await Promise.all(
    cases.map(async ([config, cause, ...flags]) => {
      const { code, output } = await runPenstock(['check', '-c', configFile(t, config), ...flags]);
      assert.notEqual(code, 0);
      assert.match(output, cause);
      assert.doesNotMatch(output, /planted|BEGIN/);
    }),
  );
});

test('waivers open the port to other hosts, and not to web pages', onlyIsolated, async (t) => {
  const open = await startGateway(t, { listen: '0.0.0.0:0', waive: ['auth', 'tls'] });
  const status = async (headers) =>
    (await new Callers(t, open, 'http').rest(undefined, 'GET topics', undefined, headers)).status;
  assert.equal(await status({ host: 'gateway.example', origin: 'https://gateway.example' }), 200);
  assert.equal(await status({ origin: 'https://page.example' }), 403);
  assert.equal(open.logged(/authentication is waived/).length, 1);

  const proxied = new Callers(
    t,
    await startGateway(t, { listen: '0.0.0.0:0', auth, waive: ['tls'] }),
    'http',
  );
  assert.equal((await proxied.rest(undefined, 'GET topics')).status, 401);
  assert.equal((await proxied.rest(admin, 'GET topics')).status, 200);
});

test('--emulator takes any Host and plain HTTP, and leaves no data', onlyIsolated, async (t) => {
  const folder = temporaryFolder(t);
  const endpoint = await startEndpoint(t, () => 204, { plaintext: true });
  const flags = ['--emulator', '--host-port=0.0.0.0:0', '--project=test'];
  const file = configFile(t, 'topics: [{name: orders}]');
  const child = new Child([binary, 'serve', ...flags, '--config', file], {
    env: { TMPDIR: folder },
  });
  defer(t, () => child.end('SIGKILL'));
  const started = await until(() => child.output.find((line) => line.includes('"listening"')));
  assert.match(child.output.join('\n'), /running as an emulator/);
  await until(() => child.output.some((line) => line.includes('Server started')));
  assert.equal((await fetch(`http://127.0.0.1:${JSON.parse(started).port}/`)).status, 200);
  const callers = new Callers(t, JSON.parse(started), 'http');
  const call = async (route, body) =>
    (await callers.rest(undefined, route, body, { host: 'pubsub:8085' })).body;

  const pushing = (pushEndpoint, topic) => ({
    topic: topicName(topic),
    pushConfig: { pushEndpoint },
  });
  await call('PUT topics/quiet');
  const created = await call('PUT subscriptions/private', pushing('http://10.1.2.3/hook', 'quiet'));
  assert.equal(created.delivery.allowPlaintext, true);
  const oidcToken = { serviceAccountEmail: 'any@example.com' };
  const signed = { pushConfig: { pushEndpoint: endpoint.url, oidcToken } };
  assert.deepEqual(await call('POST subscriptions/private:modifyPushConfig', signed), {});
  assert.equal((await call('GET /.well-known/jwks.json')).keys.length, 1);
  await call('PUT subscriptions/local', pushing(endpoint.url, 'orders'));
  await call('POST topics/orders:publish', { messages: [{ data: 'YQ==' }] });
  assert.equal((await endpoint.received(1))[0].text, 'a');

  assert.equal(readdirSync(folder).length, 1);
  assert.deepEqual(await child.end('SIGTERM'), { code: 0, signal: null });
  assert.deepEqual(readdirSync(folder), []);
});
