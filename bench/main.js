// Runs the benchmarks that the command line names, or all of them.
import { parseArgs } from 'node:util';
import { withScope } from '../tests/e2e/support/index.js';
import * as backlog from './backlog.js';
import * as bulk from './bulk.js';
import * as drain from './drain.js';
import * as filters from './filters.js';
import * as idle from './idle.js';
import * as latency from './latency.js';
import * as publish from './publish.js';
import * as sizes from './sizes.js';
import * as stream from './stream.js';
import { focus } from './support/meter.js';

/**
 * @typedef {object} Benchmark
 * @property {string} summary
 * @property {Record<string, number>} defaults each can be set by the flag of its name
 * @property {(scope: import('../tests/e2e/support/scope.js').Scope, sizes: any) => Promise<void>} run
 */

/** @type {Record<string, Benchmark>} */
const BENCHMARKS = { drain, publish, filters, latency, idle, sizes, backlog, stream, bulk };

const USAGE = [
  'Usage: bench/run [NAME...] [--FLAG NUMBER...] [--only PATTERN] [--profile FILE]',
  '',
  '--only     runs just the rows whose names match',
  '--profile  has perf record the last piece of work that is measured',
  ...Object.entries(BENCHMARKS).flatMap(([name, { summary, defaults }]) => {
    const flags = Object.entries(defaults).map(([flag, value]) => `--${flag} ${value}`);
    return ['', `${name.padEnd(9)}${summary}`, `${''.padEnd(9)}${flags.join(' ')}`];
  }),
].join('\n');

function readCommandLine() {
  const flagsOf = (/** @type {string} */ name) => Object.keys(BENCHMARKS[name].defaults);
  const all = Object.keys(BENCHMARKS);
  /** @type {Record<string, {type: 'string'}>} */
  const options = Object.fromEntries(
    [...all.flatMap(flagsOf), 'only', 'profile'].map((flag) => [flag, { type: 'string' }]),
  );
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const { only = '', profile, ...numbers } = values;

  const names = positionals.length > 0 ? positionals : all;
  const unknown = names.find((name) => !all.includes(name));
  if (unknown) throw new Error(`There is no benchmark "${unknown}".`);

  const settings = Object.entries(numbers).map(([flag, text]) => {
    if (!names.flatMap(flagsOf).includes(flag)) throw new Error(`None of these takes --${flag}.`);
    if (!/^[1-9]\d*$/.test(`${text}`)) throw new Error(`--${flag} takes a whole number from 1.`);
    return [flag, Number(text)];
  });
  Object.assign(focus, { only: new RegExp(only, 'i'), profile });
  return { names, settings: Object.fromEntries(settings) };
}

if (process.argv.includes('--help')) {
  console.log(USAGE);
  process.exit(0);
}

let commandLine;
try {
  commandLine = readCommandLine();
} catch (error) {
  console.error(`${/** @type {Error} */ (error).message}\n\n${USAGE}`);
  process.exit(2);
}

for (const name of commandLine.names) {
  const { summary, defaults, run } = BENCHMARKS[name];
  console.log(`\n== ${name}: ${summary}`);
  await withScope((scope) => run(scope, { ...defaults, ...commandLine.settings }));
}
