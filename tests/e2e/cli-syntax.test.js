// What the tables of commands and flags yield: parsing, help, completion and the man page.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Cli } from './support/cli.js';
import { configFile, repository, shop, startGateway } from './support/index.js';

const NO_GATEWAY = { port: 0 };

test('bad usage says what was probably meant', async (t) => {
  const cli = new Cli(t, NO_GATEWAY);
  const cases = {
    stauts: /did you mean "status"/,
    'topics lsit': /did you mean "list".*penstock topics --help/s,
    'topics publish orders': /did you mean "penstock publish"/,
    topics: /topics create/,
    'pull billing --auto-akc': /did you mean --auto-ack/,
    'pull billing --json=no': /--json takes no value/,
    'serve --json': /unknown option --json/,
    pause: /SUBSCRIPTION is missing/,
    'pause a b': /unexpected argument "b"/,
    'subscriptions create billing': /--topic is missing/,
    'receive --status 99': /from 200 to 599/,
    '\x1b[2J': /"\\x1b\[2J"/,
  };
  for (const [command, explanation] of Object.entries(cases)) {
    await cli.refuses(2, command, explanation);
  }
});

test('flags may come before the command, and help comes on request', async (t) => {
  const cli = new Cli(t, NO_GATEWAY);
  assert.match(await cli.text(`-c ${configFile(t, shop())} check`), /is valid: 2 topics/);
  assert.match(await cli.text('--version'), /^penstock \d/);
  assert.match(await cli.text('--help'), /^ {2}dead-letters +List/m);
  assert.match(await cli.text('help subscriptions create'), /^ {2}--push-endpoint URL +Where/m);
});

test('the generated files are fresh, and the man page is clean', async (t) => {
  const cli = new Cli(t, NO_GATEWAY);
  const files = {
    'man/penstock.1': 'manual',
    'completions/penstock.bash': 'completion bash',
    'completions/_penstock': 'completion zsh',
    'completions/penstock.fish': 'completion fish',
  };
  for (const [file, command] of Object.entries(files)) {
    const isFresh = readFileSync(join(repository, file), 'utf8') === (await cli.text(command));
    assert(isFresh, `run: penstock ${command} > ${file}`);
  }
  const page = join(repository, 'man/penstock.1');
  const { stdout, stderr } = spawnSync('man', ['--warnings', '-l', page], { encoding: 'utf8' });
  assert.equal(stderr, '');
  assert.match(stdout, /--dead-letter-topic/);
});

test('bash completes commands, flags, choices and names', async (t) => {
  const cli = new Cli(t, await startGateway(t, shop()));
  const shell = `source '${join(repository, 'completions/penstock.bash')}'
    COMP_LINE="penstock $2" COMP_POINT=999 _penstock "$1"; echo "\${COMPREPLY[*]}"`;
  const cases = {
    s: 'serve subscriptions snapshots status seek',
    'topics de': 'describe delete',
    'pull billing --a': '--auto-ack',
    '--json pause ': 'billing dead-letters',
    'subscriptions create x --topic=orders-': 'orders-dead',
    'subscriptions update x --push-format ': 'cloudevents passthrough',
  };
  for (const [line, expected] of Object.entries(cases)) {
    assert.equal(await cli.text([line], { shell }), `${expected}\n`);
  }
});
