// docs/configuration.md against the protobuf messages that define the file's keys.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { repository } from './support/index.js';

/** Where the keys in the table under each heading belong. */
const TABLES = {
  Settings: '',
  Topic: 'topics.',
  Subscription: 'subscriptions.',
  Delivery: 'subscriptions.delivery.',
};

const read = (file) => readFileSync(join(repository, file), 'utf8');
const inCode = (text) => text.split('`').filter((_, index) => index % 2);
const wordsInCode = (text) => inCode(text).join(' ').split(/\W+/);

const schema = readdirSync(join(repository, 'src/config'))
  .filter((name) => name.endsWith('.proto'))
  .map((name) => read(`src/config/${name}`))
  .concat(read('src/model/resources.proto'))
  .join('\n');

/** Every key that can be written under a message, sections included. */
function keysOf(message, prefix = '') {
  if (message === 'NamedCredential') return keyAndBelow('CredentialSettings', `${prefix}NAME`, '');
  const body = schema.match(new RegExp(`^message ${message} {$(.*?)^}`, 'ms'))?.[1];
  if (!body) return [];
  return [...body.matchAll(/(\w+) (\w+) = \d+;(.*)/g)]
    .filter(([, , , comment]) => !comment.includes('output only'))
    .flatMap(([, type, name, comment]) => keyAndBelow(type, prefix + name, comment));
}

function keyAndBelow(type, path, comment) {
  const below = keysOf(type, `${path}.`);
  const isRefused =
    type === 'Unsupported' || comment.includes('refused') || path === 'subscriptions.detached';
  return [{ path, name: path.split('.').at(-1), isRefused, isSection: below.length > 0 }, ...below];
}

function sectionOf(heading) {
  const sections = read('docs/configuration.md').split(/^#+ /m);
  return sections.find((text) => text.startsWith(`${heading}\n`));
}

/** Each key in a row's first cell, where ".b" after "a.x" means "a.b". */
function rowsUnder(heading, prefix) {
  const lines = sectionOf(heading).match(/^\| `.*/gm);
  return lines.flatMap((line) => {
    const keys = inCode(line.split('|')[1].replaceAll('[]', ''));
    return keys.map((key) => ({
      path: prefix + (key.startsWith('.') ? keys[0].replace(/\.\w+$/, key) : key),
      line,
    }));
  });
}

/** A row may leave the keys below its own to its text, or to a page that it links to. */
function namedBy({ line }) {
  const pages = (line.match(/\w+\.md/g) ?? []).map((page) => read(`docs/${page}`));
  return [line, ...pages].flatMap(wordsInCode);
}

const keys = keysOf('Settings');
const rows = Object.entries(TABLES).flatMap(([heading, prefix]) => rowsUnder(heading, prefix));

test('the reference has every key of the configuration file', () => {
  const refused = wordsInCode(sectionOf('Refused settings'));
  const isDocumented = ({ path, name, isRefused }) =>
    isRefused
      ? refused.includes(name)
      : rows.some(
          (row) =>
            row.path === path || (path.startsWith(`${row.path}.`) && namedBy(row).includes(name)),
        );
  const missing = keys.filter((key) => !key.isSection && !isDocumented(key));
  assert.deepEqual(
    missing.map(({ path }) => path),
    [],
  );
});

test('every key in the reference exists, and is not refused', () => {
  const accepted = keys.filter(({ isRefused }) => !isRefused).map(({ path }) => path);
  assert.deepEqual(
    rows.map(({ path }) => path).filter((path) => !accepted.includes(path)),
    [],
  );
});
