// Penstock as it is installed: by `cmake --install`, from the Debian package, and in the image.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import {
  Child,
  Gateway,
  onlyIsolated,
  optimisedBinary,
  pushTo,
  repository,
  runPenstock,
  startEndpoint,
  temporaryFolder,
  texts,
  topicName,
} from './support/index.js';

const build = dirname(optimisedBinary);
const INSTALLED = [
  'bin/penstock',
  'lib/systemd/system/penstock.service',
  'share/bash-completion/completions/penstock',
  'share/doc/penstock/docs/operations.md',
  'share/fish/vendor_completions.d/penstock.fish',
  'share/man/man1/penstock.1',
  'share/penstock/monitoring/alerts.yaml',
  'share/penstock/monitoring/dashboard.json',
  'share/penstock/penstock.yaml',
  'share/zsh/site-functions/_penstock',
];

const run = (program, ...args) => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' });

/** In a user namespace, root is an ordinary user already, and there is no other to become. */
const isRealRoot =
  process.getuid() === 0 && readFileSync('/proc/self/uid_map', 'utf8').includes('4294967295');
const asOrdinaryUser = isRealRoot
  ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups', '--pdeathsig=KILL']
  : [];

function sharedFolder(t) {
  const folder = temporaryFolder(t);
  chmodSync(folder, 0o777);
  return folder;
}

/** The shipped configuration has a fixed port, so this needs a network of its own. */
async function assertDelivers(t, prefix, config) {
  for (const file of INSTALLED) assert(existsSync(join(prefix, file)), `${file} is missing`);
  const home = sharedFolder(t);
  const { api } = await new Gateway(t, config, {
    binary: join(prefix, 'bin/penstock'),
    wrapper: [...asOrdinaryUser, 'env', '--chdir', home],
    env: { STATE_DIRECTORY: home },
  }).start();
  const endpoint = await startEndpoint(t, undefined, { plaintext: true });

  await api.put('topics/orders');
  await api.put('subscriptions/billing', { topic: topicName('orders'), ...pushTo(endpoint) });
  await api.publish('orders', ['hello']);

  assert.deepEqual(texts(await endpoint.received(1)), ['hello']);
}

test('cmake --install stays in its prefix, and what it installs delivers', onlyIsolated, (t) => {
  const root = sharedFolder(t);
  run('env', `DESTDIR=${root}`, 'cmake', '--install', build, '--prefix', '/opt');
  assert.deepEqual(readdirSync(root), ['opt']);
  return assertDelivers(t, join(root, 'opt'), join(root, 'opt/share/penstock/penstock.yaml'));
});

test('the Debian package names what it needs, and what it holds delivers', onlyIsolated, (t) => {
  const root = sharedFolder(t);
  run('cpack', '--config', join(build, 'CPackConfig.cmake'), '-B', root);
  const deb = join(root, readdirSync(root).filter((name) => name.endsWith('.deb'))[0]);

  const depends = run('dpkg-deb', '--field', deb, 'Depends');
  for (const name of ['ca-certificates', 'libcurl4', 'libssl3', 'redis-server'])
    assert(depends.includes(name), depends);
  assert.match(
    run('dpkg-deb', '--contents', deb),
    /^-rw------- root\/root .*\/etc\/penstock\/environment$/m,
  );

  const files = join(root, 'files');
  run('dpkg-deb', '--raw-extract', deb, files);
  assert.deepEqual(
    readFileSync(join(files, 'DEBIAN/conffiles'), 'utf8').trim().split('\n'),
    readdirSync(join(files, 'etc/penstock')).map((name) => `/etc/penstock/${name}`),
  );
  return assertDelivers(t, join(files, 'usr'), join(files, 'etc/penstock/penstock.yaml'));
});

test('the unit passes systemd-analyze, and is rated well hardened', async (t) => {
  const unit = join(temporaryFolder(t), 'penstock.service');
  const text = readFileSync(join(repository, 'systemd/penstock.service'), 'utf8');
  writeFileSync(unit, text.replaceAll(/^(Exec\w+)=penstock/gm, `$1=${optimisedBinary}`));

  const verify = new Child(['systemd-analyze', 'verify', '--man=no', unit]);
  assert.equal((await verify.ended()).code, 0);
  assert.deepEqual(verify.output, []);

  const rate = new Child(['systemd-analyze', 'security', '--offline=yes', '--threshold=20', unit]);
  assert.equal((await rate.ended()).code, 0, rate.output.join('\n'));
});

test("the image's configuration is refused until it has a token", async () => {
  const check = ['check', '--config', join(repository, 'packaging/docker/penstock.yaml')];
  for (const token of [undefined, '']) {
    const { code, output } = await runPenstock(check, { PENSTOCK_TOKEN: token });
    assert.equal(code, 1);
    assert.match(output, /token/i);
  }
  assert.equal((await runPenstock(check, { PENSTOCK_TOKEN: 'f'.repeat(64) })).code, 0);
});

test('the optimised build still tells GnuTLS not to set itself up', () => {
  assert.match(run('nm', '--dynamic', optimisedBinary), / T _gnutls_global_init_skip$/m);
});
