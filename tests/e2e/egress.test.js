// The egress guard and the proxy. Every endpoint here is a loopback listener of the test's own.
import assert from 'node:assert/strict';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { test } from 'node:test';
import {
  Authority,
  backoff,
  configFile,
  freePort,
  hangUp,
  listen,
  numbered,
  onlyIsolated,
  pushTo,
  runPenstock,
  shop,
  startEndpoint,
  startGateway,
  temporaryFolder,
  topicName,
  trustedAuthority,
  until,
} from './support/index.js';

const egress = (fields) => ({ egress: { ca_file: trustedAuthority().caFile, ...fields } });
const at = (host, { url }) => ({ url: url.replace('127.0.0.1', host) });
const portOf = ({ url }) => new URL(url).port;

/** Tunnels to 127.0.0.1 and ::1 alone, and refuses everything while `refusal` is set. */
async function startProxy(t, certificate) {
  const server = certificate ? https.createServer(certificate) : http.createServer();
  const proxy = { targets: [], authorizations: [], sockets: [], refusal: 0 };
  server.on('connect', (request, socket) => {
    proxy.targets.push(request.url);
    proxy.authorizations.push(request.headers['proxy-authorization']);
    proxy.sockets.push(socket);
    socket.on('error', () => {});
    const refuse = (status) => socket.end(`HTTP/1.1 ${status} No\r\nContent-Length: 0\r\n\r\n`);
    if (proxy.refusal) return refuse(proxy.refusal);
    const { hostname, port } = new URL(`http://${request.url}`);
    const onward = connect(port, hostname === '[::1]' ? '::1' : '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(onward).pipe(socket);
    });
    onward.on('error', () => refuse(502));
    socket.on('close', () => onward.destroy());
  });
  proxy.url = `${certificate ? 'https' : 'http'}://127.0.0.1:${await listen(t, server)}`;
  return proxy;
}

function subscribe(api, name, endpoint, fields) {
  const topic = topicName('orders');
  return api.put(`subscriptions/${name}`, { topic, ...pushTo(endpoint), ...fields });
}

async function firstFailure(api, name) {
  return (await until(async () => (await api.status(name)).recentFailures))[0];
}

for (const secure of [false, true]) {
  for (const plaintext of [false, true]) {
    const title = `an ${secure ? 'https' : 'http'} proxy tunnels ${plaintext ? 'HTTP' : 'HTTPS'}`;
    test(`${title} to the address that was judged`, async (t) => {
      const certificate = trustedAuthority().issue('DNS:localhost');
      const endpoint = await startEndpoint(t, undefined, { plaintext, certificate });
      const proxy = await startProxy(t, secure && trustedAuthority().issue());
      const settings = egress({ proxy: proxy.url.replace('//', '//ann:p%40ss@') });
      const env = { no_proxy: '*', NO_PROXY: '*' };
      const { api } = await startGateway(t, { ...shop(), ...settings }, { env });
      await subscribe(api, 'hook', at('localhost', endpoint), { delivery: { max_in_flight: 4 } });
      await api.publish('orders', numbered(200));

      const [{ headers }] = await endpoint.received(200);

      assert.deepEqual(new Set(proxy.targets), new Set([`127.0.0.1:${portOf(endpoint)}`]));
      assert.equal(proxy.targets.length, endpoint.connections);
      assert(endpoint.connections <= 4);
      assert.equal(proxy.authorizations[0], `Basic ${btoa('ann:p@ss')}`);
      assert.equal(headers['proxy-authorization'], undefined);
      assert.equal(headers.host, `localhost:${portOf(endpoint)}`);
      assert.equal((await api.status('hook')).recentFailures, undefined);
    });
  }
}

test("the proxy looks up the name of the file's endpoint", async (t) => {
  const [endpoint, proxy] = [await startEndpoint(t), await startProxy(t)];
  const config = { ...shop(pushTo(at('localhost', endpoint))), ...egress({ proxy: proxy.url }) };
  const { api } = await startGateway(t, config);
  await api.publish('orders', ['a']);
  await endpoint.received(1);
  assert.deepEqual(proxy.targets, [`localhost:${portOf(endpoint)}`]);
});

test("a client certificate and its authority are the endpoint's, not the proxy's", async (t) => {
  const authority = new Authority(temporaryFolder(t));
  const certificate = { ...authority.issue(), ca: authority.ca, requestCert: true };
  const endpoint = await startEndpoint(t, undefined, { certificate });
  const proxy = await startProxy(t, {
    ...trustedAuthority().issue(),
    requestCert: true,
    rejectUnauthorized: false,
  });
  const { certFile, keyFile } = authority.issue();
  const { api } = await startGateway(t, {
    ...shop({ ...pushTo(endpoint), delivery: { credentials: ['bank'] } }),
    ...egress({ proxy: proxy.url }),
    credentials: {
      bank: { mutual_tls: { cert_file: certFile, key_file: keyFile, ca_file: authority.caFile } },
    },
  });
  await api.publish('orders', ['hello']);
  await endpoint.received(1);
  assert.deepEqual(proxy.sockets[0].getPeerCertificate(), {});
});

test('the certificate must match the name, not the address given to the proxy', async (t) => {
  const certificate = trustedAuthority().issue('IP:127.0.0.1');
  const endpoint = await startEndpoint(t, undefined, { certificate });
  const proxy = await startProxy(t);
  const { api } = await startGateway(t, { ...shop(), ...egress({ proxy: proxy.url }) });
  await subscribe(api, 'hook', at('localhost', endpoint));
  await api.publish('orders', ['a']);
  assert.match((await firstFailure(api, 'hook')).error, /^bad certificate: hostname mismatch/);
  assert.equal(endpoint.requests, 0);
});

test('a tunnel that closes is made again, and a POST is not silently repeated', async (t) => {
  const [endpoint, proxy] = [await startEndpoint(t), await startProxy(t)];
  const { api } = await startGateway(t, { ...shop(), ...egress({ proxy: proxy.url }) });
  await subscribe(api, 'hook', at('localhost', endpoint), backoff('600s'));
  await api.publish('orders', ['a']);
  await endpoint.received(1);
  await until(async () => !(await api.status('hook')).inFlight);
  proxy.sockets[0].end();
  await api.publish('orders', ['b']);
  await endpoint.received(2);

  endpoint.script = hangUp;
  await api.publish('orders', ['c']);

  assert.match((await firstFailure(api, 'hook')).error, /^connection reset/);
  assert.equal(endpoint.deliveriesOf('c').length, 1);
});

test("a proxy's refusal is its own, after every address has been tried", async (t) => {
  const [endpoint, proxy] = [await startEndpoint(t), await startProxy(t)];
  proxy.refusal = 407;
  const settings = egress({ proxy: proxy.url.replace('//', '//ann:hunter2@') });
  const gateway = await startGateway(t, { ...shop(), ...settings, log_level: 'debug' });
  const { api } = gateway;
  await subscribe(api, 'hook', at('localhost', endpoint), {
    delivery: { on_status: { 407: 'ack' } },
  });
  await api.publish('orders', ['a']);

  assert.equal((await firstFailure(api, 'hook')).error, 'egress.proxy failed: HTTP 407');
  const port = portOf(endpoint);
  assert.deepEqual(proxy.targets.slice(0, 2).sort(), [`127.0.0.1:${port}`, `[::1]:${port}`]);
  proxy.refusal = 0;
  await endpoint.received(1);
  assert.doesNotMatch(JSON.stringify([gateway.logs, await api.status('hook')]), /hunter2/);
});

test('a proxy that is down or not trusted is not gone around', async (t) => {
  const endpoint = await startEndpoint(t);
  const untrusted = await startProxy(t, new Authority(temporaryFolder(t)).issue());
  for (const [proxy, reason] of [
    [`http://127.0.0.1:${await freePort()}`, /^egress.proxy failed: connection refused/],
    [untrusted.url, /^egress.proxy failed: bad certificate: unable to/],
  ]) {
    const { api } = await startGateway(t, { ...shop(), ...egress({ proxy }) });
    await subscribe(api, 'hook', endpoint);
    await api.publish('orders', ['a']);
    assert.match((await firstFailure(api, 'hook')).error, reason);
  }
  assert.equal(endpoint.connections, 0);
});

// The gateway takes a proxy with any name but `localhost` to be on another machine.
test('loopback is dialled directly when the proxy is elsewhere', onlyIsolated, async (t) => {
  const [endpoint, proxy] = [await startEndpoint(t), await startProxy(t)];
  const settings = egress({ proxy: at('proxy.localhost', proxy).url });
  const { api } = await startGateway(t, { ...shop(), ...settings });
  await subscribe(api, 'literal', endpoint);
  await subscribe(api, 'named', at('hook.localhost', endpoint));
  await api.publish('orders', ['a']);

  await endpoint.received(1);
  assert.match((await firstFailure(api, 'named')).error, /^forbidden: the name leads to loopback/);
  assert.deepEqual(proxy.targets, []);
});

test('bad settings are refused without being repeated', async (t) => {
  for (const [fields, words] of [
    [{ allow: ['10.0.0.0/8', 'hunter2'] }, /egress.allow\[1\] must be an IP address/],
    [{ proxy: 'socks5://ann:hunter2@localhost:1080' }, /egress.proxy must be/],
    [{ proxy: 'http://ann:hunter2@localhost' }, /egress.proxy must be/],
    [{ proxy: 'http://localhost:3128/hunter2' }, /egress.proxy must be/],
  ]) {
    const { code, output } = await runPenstock([
      'check',
      '--config',
      configFile(t, egress(fields)),
    ]);
    assert.notEqual(code, 0);
    assert.match(output, words);
    assert.doesNotMatch(output, /hunter2/);
  }
});
