// HTTP/2 to endpoints that behave: the choice of version, headers, limits and flow control.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import http2 from 'node:http2';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pushOnce, startHttp2Endpoint, startStreamEndpoint } from './support/http2.js';
import {
  ackAfter,
  assertSameMembers,
  Authority,
  Child,
  defer,
  freePort,
  listen,
  numbered,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  temporaryFolder,
  texts,
  trustedAuthority,
  until,
} from './support/index.js';

const raw = ({ url }) => ({ push_endpoint: url, no_wrapper: { write_metadata: true } });

async function startNginx(t, directives) {
  const [folder, port] = [temporaryFolder(t), await freePort()];
  const { certFile, keyFile } = trustedAuthority().issue();
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid pid; events {}
    http {
      ${paths.map((name) => `${name}_temp_path .;`).join(' ')}
      log_format brief '$server_protocol $connection $http_x_goog_pubsub_message_id';
      access_log access.log brief;
      server {
        listen 127.0.0.1:${port} ssl http2;
        ssl_certificate ${certFile}; ssl_certificate_key ${keyFile};
        ${directives}
        return 204;
      }
    }`,
  );
  const nginx = new Child(['nginx', '-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  defer(t, () => nginx.end('SIGTERM'));
  const listens = (resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy()));
    socket.on('error', () => resolve(nginx.exit));
  };
  await until(() => new Promise(listens));
  assert(!nginx.exit, nginx.output.join('\n'));
  const lines = () => readFileSync(join(folder, 'access.log'), 'utf8').trim().split('\n');
  return { url: `https://127.0.0.1:${port}`, requests: () => lines().map((l) => l.split(' ')) };
}

describe('HTTP/2 to endpoints', { concurrency: 3 }, () => {
  test('the version is negotiated unless it is pinned', async (t) => {
    const both = { http2: { allowHTTP1: true } };
    const lacks = /lacks HTTP\/2, which delivery.http_version demands/;
    const cases = [
      [both, '', '2.0'],
      [both, '1.1', '1.1'],
      [both, 2, '2.0'],
      [{}, '', '1.1'],
      [{}, '2', lacks],
      [{ certificate: { ...trustedAuthority().issue(), ALPNProtocols: [] } }, '2', lacks],
      [{ plaintext: true }, '', '1.1'],
      [{ plaintext: true }, '2', lacks],
      [{ plaintext: true, http2: {} }, '2', '2.0'],
    ];
    const endpoints = await Promise.all(cases.map(([how]) => startEndpoint(t, undefined, how)));
    const subscriptions = cases.map(([, version], i) => ({
      name: `case-${i}`,
      ...pushTo(endpoints[i]),
      delivery: { http_version: version },
    }));
    const { api } = await startGateway(t, shop({}, ...subscriptions));

    await api.publish('orders', ['a']);

    for (const [i, [, , expected]] of cases.entries()) {
      if (expected === lacks) {
        const [failure] = await until(async () => (await api.status(`case-${i}`)).recentFailures);
        assert.match(failure.error, lacks);
        assert.equal(endpoints[i].requests, 0);
      } else {
        assert.equal((await endpoints[i].received(1))[0].version, expected);
      }
    }
  });

  test('a change of the pinned version is followed', async (t) => {
    const endpoint = await startHttp2Endpoint(t, undefined, { allowHTTP1: true });
    const gateway = await startGateway(t, shop(pushTo(endpoint)));
    await gateway.api.publish('orders', ['a']);
    await endpoint.received(1);
    await gateway.reload(shop({ ...pushTo(endpoint), delivery: { http_version: 1.1 } }));
    await until(async () => {
      await gateway.api.publish('orders', ['b']);
      return endpoint.deliveries.at(-1).version === '1.1';
    });
    assert.equal(endpoint.deliveries[0].version, '2.0');
  });

  test('one connection carries many POSTs, with a client certificate', async (t) => {
    const authority = new Authority(temporaryFolder(t));
    const endpoint = await startEndpoint(t, ackAfter(20), {
      certificate: { ...authority.issue(), ca: authority.ca, requestCert: true },
      http2: {},
    });
    const { certFile, keyFile } = authority.issue();
    const mutual = { cert_file: certFile, key_file: keyFile, ca_file: authority.caFile };
    const { deliver } = await pushOnce(
      t,
      endpoint,
      { delivery: { credentials: ['bank'], max_in_flight: 100 } },
      { credentials: { bank: { mutual_tls: mutual } } },
    );
    await deliver(numbered(300));
    assertSameMembers(texts(endpoint.deliveries), numbered(300));
    assert.equal(endpoint.connections, 1);
    assert(endpoint.peakInFlight >= 4);
  });

  test('more connections are opened to keep within the limit on streams', async (t) => {
    const endpoint = await startHttp2Endpoint(t, ackAfter(20), {
      settings: { maxConcurrentStreams: 2 },
      maxSessionRejectedStreams: 0,
    });
    const { deliver } = await pushOnce(t, endpoint, { delivery: { max_in_flight: 10 } });
    await deliver(numbered(200));
    assert.equal(endpoint.requests, 200);
    assert(endpoint.peakInFlight > 2);
    assert(endpoint.connections <= 5, `${endpoint.connections} connections`);
  });

  test('bodies of every size arrive whole through a small window', async (t) => {
    const endpoint = await startHttp2Endpoint(t, undefined, {
      settings: { initialWindowSize: 10_000 },
    });
    const sizes = [0, 1, 10_000, 16_384, 16_385, 65_535, 65_536, 300_000, 2_000_000];
    const bodies = sizes.map((size) => randomBytes(size));
    const { deliver } = await pushOnce(t, endpoint, { push_config: raw(endpoint) });
    await deliver(bodies.map((data, index) => ({ data, attributes: { index: `${index}` } })));
    for (const { headers, body } of endpoint.deliveries) {
      assert(body.equals(bodies[headers.index]));
      assert.equal(headers['content-length'], `${body.length}`);
    }
  });

  test('headers suit HTTP/2, and none that may be secret is indexed', async (t) => {
    let seen;
    const endpoint = await startStreamEndpoint(t, (stream, headers) => {
      seen = headers;
      stream.resume().respond({ ':status': 204 });
    });
    const { deliver } = await pushOnce(
      t,
      endpoint,
      { push_config: raw({ url: `${endpoint.url}/in?key=k` }), delivery: { credentials: ['key'] } },
      { credentials: { key: { header: { name: 'X-Api-Key', value: 'hunter2hunter2' } } } },
    );
    const forbidden = { Connection: 'close', TE: 'gzip', Upgrade: 'h3', ':path': '/', Host: 'a' };
    await deliver([{ data: 'a', attributes: { ...forbidden, 'X-Padded': ' a b\t', Empty: '' } }]);

    assert.equal(seen[':path'], '/in?key=k');
    assert.equal(seen[':authority'], new URL(endpoint.url).host);
    assert.equal(seen['x-api-key'], 'hunter2hunter2');
    assert.equal(seen['x-padded'], 'a b');
    assert.equal(seen.empty, '');
    for (const name of ['connection', 'te', 'upgrade', 'host']) assert(!(name in seen), name);
    for (const name of [':path', 'x-api-key', 'x-padded'])
      assert(seen[http2.sensitiveHeaders].includes(name), name);
  });

  test('an https proxy tunnels it', async (t) => {
    const endpoint = await startHttp2Endpoint(t, () => ({ status: 200, body: 'x'.repeat(40_000) }));
    const proxy = https.createServer(trustedAuthority().issue()).on('connect', (_, near) => {
      const far = connect(Number(new URL(endpoint.url).port), '127.0.0.1');
      for (const socket of [near, far]) socket.on('error', () => {});
      near.write('HTTP/1.1 200 OK\r\n\r\n');
      near
        .on('close', () => far.destroy())
        .pipe(far)
        .pipe(near);
    });
    let tunnels = 0;
    proxy.on('connect', () => tunnels++);
    const egress = {
      ca_file: trustedAuthority().caFile,
      proxy: `https://127.0.0.1:${await listen(t, proxy)}`,
    };
    const { deliver } = await pushOnce(t, endpoint, {}, { egress });
    await deliver(numbered(40, 30_000));
    assert.equal(endpoint.deliveries[0].version, '2.0');
    assert.equal(tunnels, endpoint.connections);
  });

  test('nginx gets each message once, though it keeps ending connections', async (t) => {
    const nginx = await startNginx(t, 'keepalive_requests 50; http2_max_concurrent_streams 16;');
    const { deliver } = await pushOnce(t, nginx, { push_config: raw(nginx) });
    await deliver([...numbered(2000), ...numbered(120, 20_000)]);

    await until(() => nginx.requests().length >= 2120);
    const distinct = (column) => new Set(nginx.requests().map((request) => request[column]));
    assert.deepEqual([...distinct(0)], ['HTTP/2.0']);
    assert(distinct(1).size >= 2120 / 50);
    assert.equal(distinct(2).size, 2120);
    assert.equal(nginx.requests().length, 2120);
  });

  test('headers that nginx closes a connection over fail only their own message', async (t) => {
    const nginx = await startNginx(t, 'large_client_header_buffers 2 4k;');
    const { api } = await pushOnce(t, nginx, { push_config: raw(nginx) });
    const attributes = Object.fromEntries(numbered(20).map((n) => [`a${n}`, 'x'.repeat(1000)]));
    const messages = numbered(500).map((data, i) => (i % 100 === 50 ? { data, attributes } : data));
    await api.publish('orders', messages);
    await api.untilStatus('billing', { backlog: 0, acked: 495, deadLettered: 5 });
  });
});
