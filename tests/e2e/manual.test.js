// The commands of the README and the recipes, as a reader would type them. Their ports are fixed,
// so they need a network of their own.
import assert from 'node:assert/strict';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { Webhook } from 'standardwebhooks';
import {
  Api,
  binary,
  Child,
  defer,
  onlyIsolated,
  repository,
  startEndpoint,
  temporaryFolder,
  trustedAuthority,
  until,
} from './support/index.js';
import { startGoogleTokenServer } from './support/tokens.js';

const api = new Api('http://127.0.0.1:8085', 'shop');

/** A page's code blocks in one language, with its example addresses replaced. */
function blocksOf(page, language, replacements = {}) {
  let text = readFileSync(join(repository, page), 'utf8');
  for (const [example, real] of Object.entries(replacements)) {
    assert(text.includes(example), `${page} no longer has ${example}`);
    text = text.replaceAll(example, real);
  }
  const blocks = text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\`$`, 'gms'));
  return [...blocks].map(([, block]) => block);
}

/** Terminals in a new folder, whose example files trust the tests' endpoints. */
function openTerminals(t) {
  const folder = temporaryFolder(t);
  const examples = join(folder, 'conf/examples');
  const egress = { allow: ['127.0.0.1'], ca_file: trustedAuthority().caFile };
  cpSync(join(repository, 'conf/examples'), examples, { recursive: true });
  for (const file of readdirSync(examples)) {
    appendFileSync(join(examples, file), `egress: ${JSON.stringify(egress)}\n`);
  }

  const env = {
    PATH: `${dirname(binary)}:${process.env.PATH}`,
    XDG_STATE_HOME: folder,
    no_proxy: '*',
  };
  const start = (commands) => {
    const shell = new Child(['bash', '-ec', `cd "$0"\n${commands}`, folder], { env });
    defer(t, async () => {
      if (!shell.exit) process.kill(-shell.pid, 'SIGINT'); // Ctrl-C
      await shell.ended();
    });
    return shell;
  };
  const run = async (commands) => {
    const shell = start(commands);
    assert.equal((await shell.ended()).code, 0, shell.output.join('\n'));
    return shell.output.join('\n');
  };
  return { folder, start, run };
}

function untilShown(shell, pattern) {
  return until(() => {
    assert(!shell.exit, shell.output.join('\n'));
    return shell.output.find((line) => pattern.test(line));
  });
}

test('the README tells a story that happens', onlyIsolated, async (t) => {
  const { folder, start, run } = openTerminals(t);
  const [, serve, receive, publish, mend, ...rest] = blocksOf('README.md', 'sh');
  assert.deepEqual(rest, []);
  writeFileSync(join(folder, 'penstock.yaml'), blocksOf('README.md', 'yaml')[0]);

  await untilShown(start(serve), /"listening"/);
  const service = start(receive);
  await untilShown(service, /8080/);
  await run(publish);
  await api.untilStatus('billing', { deadLettered: 1 });

  const said = await run(mend);
  assert.match(said, /HTTP 500/);
  assert.match(said, /\{"id": 1\}/);
  await api.untilStatus('billing', { acked: 1 });
  await api.untilStatus('billing-dead', { backlog: 0 });
  assert.equal((await api.request('GET', '/console/')).status, 200);
});

test('the legacy recipe passes a form on', onlyIsolated, async (t) => {
  const { start, run } = openTerminals(t);
  const endpoint = await startEndpoint(t);
  const [serve, send, ...rest] = blocksOf('docs/recipes/legacy.md', 'sh', {
    'https://erp.internal': endpoint.url,
  });
  assert.deepEqual(rest, []);

  await untilShown(start(serve), /"listening"/);
  assert.match(await run(send), /\{"messageId":"\d+"\}/);
  const [{ path, body }] = await endpoint.received(1);
  assert.deepEqual([path, `${body}`], ['/api/orders?source=web', 'item=7&count=2']);
});

test('the functions recipe reaches all three', onlyIsolated, async (t) => {
  const { start } = openTerminals(t);
  const endpoint = await startEndpoint(t);
  const [serve, ...rest] = blocksOf('docs/recipes/functions.md', 'sh', {
    'https://functions.example': endpoint.url,
    '/etc/penstock/pusher.json': (await startGoogleTokenServer(t)).keyFile,
  });
  assert.deepEqual(rest, []);

  await untilShown(start(serve), /"listening"/);
  await api.publish('orders', ['{}']);
  const paths = (await endpoint.received(3)).map(({ path }) => path);
  assert.deepEqual(paths.sort(), ['/billing', '/receipts', '/shipping']);
});

test('the webhooks recipe sends an event that its secret verifies', onlyIsolated, async (t) => {
  const { start } = openTerminals(t);
  const endpoint = await startEndpoint(t);
  const [serve, ...calls] = blocksOf('docs/recipes/webhooks.md', 'sh', {
    'https://hooks.acme.example': endpoint.url,
  });
  const pause = 'until curl -fso /dev/null http://127.0.0.1:8085/readyz; do sleep 0.05; done';
  const shell = start([serve, pause, ...calls, 'echo; wait'].join('\n'));

  const [secret] = (await untilShown(shell, /whsec_/)).match(/whsec_[^"]+/);
  const [{ body, headers }] = await endpoint.received(1);
  assert.deepEqual(new Webhook(secret).verify(body, headers), { type: 'paid' });
});

test('every link in the manual leads to a file and a heading that exist', () => {
  const pagesIn = (folder) =>
    readdirSync(join(repository, folder))
      .filter((name) => name.endsWith('.md'))
      .map((name) => join(repository, folder, name));
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

  const broken = ['.', 'docs', 'docs/recipes'].flatMap(pagesIn).flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const file = path ? join(dirname(page), path) : page;
        return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  assert.deepEqual(broken, []);
});
