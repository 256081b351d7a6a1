// The gateway as a service: health, logs, signals and systemd.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  Api,
  assertBetween,
  assertSameMembers,
  Child,
  configFile,
  deadLetterAfter,
  defer,
  freePort,
  Gateway,
  hang,
  isRunning,
  numbered,
  runPenstock,
  shop,
  startGateway,
  startRedis,
  startShop,
  temporaryFolder,
  texts,
  throughout,
  until,
} from './support/index.js';

test('it is healthy and ready, and every line of its log is structured', async (t) => {
  const gateway = await startGateway(t, shop());
  const { child, api } = gateway;
  assert.equal((await api.request('GET', '/healthz')).status, 200);
  assert.equal((await api.request('GET', '/readyz')).status, 200);

  await gateway.stop('SIGINT');

  for (const entry of child.output.map((line) => JSON.parse(line))) {
    const isAudit = Boolean(entry.protoPayload);
    assertBetween(Date.now() - Date.parse(isAudit ? entry.timestamp : entry.time), 0, 60_000);
    assert(entry.severity && (isAudit || entry.message));
  }
});

test('a port that is taken is an error', async (t) => {
  const { port } = await startGateway(t);
  const file = configFile(t, { listen: `127.0.0.1:${port}` });
  const { code, output } = await runPenstock(['serve', '--config', file]);
  assert.equal(code, 1);
  assert.match(output, /in use/);
});

test('SIGTERM stops intake, finishes the POSTs in flight and takes Redis along', async (t) => {
  let answer;
  const answered = new Promise((resolve) => (answer = resolve));
  const billing = { delivery: { max_in_flight: 2 } };
  const settings = { shutdown_grace: '20s' };
  const { api, endpoint, gateway } = await startShop(t, () => answered, billing, { settings });
  const { redisPid } = gateway;
  await api.publish('orders', numbered(10));
  await endpoint.received(2);

  const stopped = gateway.stop();
  await until(() => api.get('/readyz').then(() => false, Boolean));
  await assert.rejects(api.publish('orders', ['too late']));
  answer(204);
  await stopped;

  assert.equal(endpoint.requests, 2);
  assert(!isRunning(redisPid));
  await gateway.start();
  await gateway.api.untilStatus('billing', { backlog: 0 });
  assertSameMembers(texts(endpoint.deliveries), numbered(10));
});

test('a POST that outlasts the grace is released without using an attempt', async (t) => {
  const settings = { shutdown_grace: '500ms' };
  const { api, endpoint, gateway } = await startShop(t, hang, deadLetterAfter(1), { settings });
  await api.publish('orders', ['slow']);
  const [first] = await endpoint.received(1);

  await gateway.stop();
  assertBetween(performance.now() - first.time, 500, 4000);

  endpoint.script = () => 204;
  await gateway.start();
  const [, second] = await endpoint.received(2, { timeout: 2000 });
  assert.equal(second.attempt, 1);
});

test('a log that cannot be written makes nothing arrive twice', async (t) => {
  const settings = { log_level: 'debug' };
  const { api, endpoint, gateway } = await startShop(t, undefined, {}, { settings });
  gateway.child.process.stderr.destroy();
  process.kill(gateway.pid, 'SIGHUP'); // so that there is certainly something to log
  await api.publish('orders', numbered(200));

  await api.untilStatus('billing', { acked: 200, backlog: 0 });

  assertSameMembers(texts(endpoint.deliveries), numbered(200));
});

test('systemd is told of readiness, reloads and stopping', async (t) => {
  // Node.js has no Unix datagram sockets, and every Debian system has Perl.
  const printDatagrams = `$| = 1;
    my $socket = IO::Socket::UNIX->new(Type => SOCK_DGRAM, Local => shift) or die $!;
    print "bound\\n";
    print "$_\\n" while defined $socket->recv($_, 4096);`;
  const socket = join(temporaryFolder(t), 'notify');
  const systemd = new Child(['perl', '-MIO::Socket::UNIX', '-e', printDatagrams, socket]);
  defer(t, () => systemd.end('SIGKILL'));
  await until(() => systemd.output.includes('bound'));

  const gateway = await startGateway(t, {}, { env: { NOTIFY_SOCKET: socket } });
  await gateway.reload(shop());
  await gateway.stop();

  await until(() => systemd.output.includes('STOPPING=1'));
  assert.deepEqual(
    systemd.output.filter((line) => /^(READY|RELOADING|STOPPING)=/.test(line)),
    ['READY=1', 'RELOADING=1', 'READY=1', 'STOPPING=1'],
  );
});

test('a call made as soon as the port is open waits for the start', async (t) => {
  const [redis, port] = [await startRedis(t), await freePort()];
  const config = { ...shop(), listen: `127.0.0.1:${port}`, redis: { url: redis.url } };
  process.kill(redis.pid, 'SIGSTOP');
  const started = new Gateway(t, configFile(t, config)).start();
  await until(() => once(connect(port, '127.0.0.1').end(), 'connect').catch(() => false));

  let outcome;
  const call = new Api(`http://127.0.0.1:${port}`).publish('orders', ['early']);
  call.then(
    (ids) => (outcome = ids),
    (error) => (outcome = error),
  );
  await throughout(200, () => assert.equal(outcome, undefined));
  process.kill(redis.pid, 'SIGCONT');
  assert.equal((await call).length, 1);
  await started;
});
