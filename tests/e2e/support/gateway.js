// The real binary, run from a configuration. A sanitizer's report or an unclean exit is an error.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Api, PROJECT } from './api.js';
import { trustedAuthority } from './certificates.js';
import { Child, cpuSecondsOf, memoryOf } from './child.js';
import { defer, temporaryFolder } from './scope.js';
import { until } from './until.js';

export const repository = fileURLToPath(new URL('../../..', import.meta.url));
export const binary = resolve(process.env.PENSTOCK_BINARY ?? join(repository, 'build/penstock'));
export const optimisedBinary = resolve(process.env.PENSTOCK_OPTIMISED_BINARY ?? binary);

/**
 * YAML text is used as it is. An object is laid over defaults that suit a test.
 * @typedef {string | Record<string, unknown>} Config
 * @typedef {{binary?: string, env?: NodeJS.ProcessEnv, wrapper?: string[]}} Options
 *   `wrapper` is a command that replaces itself with the gateway, such as prlimit.
 */

/**
 * @param {string} file
 * @param {Config} config
 */
function writeConfig(file, config) {
  if (typeof config === 'string') return writeFileSync(file, config);
  const defaults = {
    listen: '127.0.0.1:0',
    data_dir: 'data',
    project: PROJECT,
    workers: 2,
    shutdown_grace: '1s',
    egress: { ca_file: trustedAuthority().caFile },
  };
  writeFileSync(file, JSON.stringify({ ...defaults, ...config }, null, 2));
}

/**
 * Writes penstock.yaml in a new folder, and returns its path.
 * @param {import('./scope.js').Scope} scope
 * @param {Config} config
 */
export function configFile(scope, config) {
  const file = join(temporaryFolder(scope), 'penstock.yaml');
  writeConfig(file, config);
  return file;
}

/** @param {Child} child */
function assertNoSanitizerReport(child) {
  const output = child.output.join('\n');
  const report = /^==\d+==|: runtime error: |^WARNING: ThreadSanitizer/m;
  assert(!report.test(output), `a sanitizer reported:\n${output}`);
}

/**
 * Runs a command of the binary that ends by itself.
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export async function runPenstock(args, env) {
  const child = new Child([binary, ...args], { env });
  const { code } = await child.ended();
  assertNoSanitizerReport(child);
  return { code, output: child.output.join('\n') };
}

/**
 * The tests' passwords are "s3cret", which no refusal may show.
 * @param {import('./scope.js').Scope} scope
 * @param {Config} config
 * @param {RegExp} reason
 */
export async function assertWillNotStart(scope, config, reason) {
  const { code, output } = await runPenstock(['serve', '--config', configFile(scope, config)]);
  assert.equal(code, 1);
  assert.match(output, reason);
  assert.doesNotMatch(output, /s3cret/);
}

export class Gateway {
  /** @type {any[]} the log of the latest run */
  logs = [];
  pid = 0;
  port = 0;
  api = new Api('');
  /** @type {Child | undefined} */
  child;

  /**
   * Does not start it yet.
   * @param {import('./scope.js').Scope} scope
   * @param {string | undefined} file its configuration
   * @param {Options} [options]
   */
  constructor(scope, file, options = {}) {
    this.file = file;
    this.options = options;
    defer(scope, () => this.stop());
  }

  /** Starts it, again if it has ended, and waits until it serves. `port` and `api` are new. */
  async start() {
    const { binary: program = binary, env, wrapper = [] } = this.options;
    const args = this.file ? ['serve', '--config', this.file] : ['serve'];
    this.logs = [];
    this.child = new Child([...wrapper, program, ...args], {
      env,
      onLine: (line) => line.startsWith('{') && this.logs.push(JSON.parse(line)),
    });
    this.pid = this.child.pid;
    this.port = (await this.untilLogged('listening')).port;
    this.api = new Api(`http://127.0.0.1:${this.port}`);
    return this;
  }

  /** @param {NodeJS.Signals} [signal] */
  async stop(signal = 'SIGTERM') {
    await this.#end(signal, { code: 0, signal: null });
  }

  async kill() {
    await this.#end('SIGKILL', { code: null, signal: 'SIGKILL' });
  }

  /**
   * @param {NodeJS.Signals} signal
   * @param {import('./child.js').Exit} expected
   */
  async #end(signal, expected) {
    const { child } = this;
    if (!child) return;
    this.child = undefined;
    const exit = await child.end(signal);
    assertNoSanitizerReport(child);
    const lastWords = child.output.slice(-20).join('\n');
    assert.deepEqual(exit, expected, `ended with ${exit.signal ?? exit.code}:\n${lastWords}`);
  }

  /**
   * Replaces the file, for the next start or reload.
   * @param {Config} config
   */
  configure(config) {
    assert(this.file);
    writeConfig(this.file, config);
  }

  /**
   * Replaces the file and sends SIGHUP. Throws the gateway's error if it refuses the file.
   * @param {Config} config
   */
  async reload(config) {
    const from = this.logs.length;
    this.configure(config);
    process.kill(this.pid, 'SIGHUP');
    const entry = await this.untilLogged(/^(configuration reloaded|reload failed)$/, from);
    if (entry.message === 'reload failed') throw new Error(entry.error);
  }

  /** @param {string | RegExp} message */
  logged(message, from = 0) {
    const matches = (/** @type {string} */ text) =>
      typeof message === 'string' ? text === message : message.test(text);
    return this.logs.slice(from).filter((entry) => matches(entry.message));
  }

  /** @param {string | RegExp} message */
  async untilLogged(message, from = 0) {
    const find = () => this.logged(message, from)[0];
    await until(() => find() ?? this.child?.exit, { timeout: 30_000 }).catch(() => {});
    return find() ?? assert.fail(`never logged "${message}":\n${this.child?.output.join('\n')}`);
  }

  /** @returns {number} that of the embedded Redis */
  get redisPid() {
    return this.logged('redis started').at(-1).pid;
  }

  memory() {
    return memoryOf(this.pid);
  }

  cpuSeconds() {
    return cpuSecondsOf(this.pid);
  }
}

/**
 * @param {import('./scope.js').Scope} scope
 * @param {Config} [config]
 * @param {Options} [options]
 */
export function startGateway(scope, config = {}, options = {}) {
  return new Gateway(scope, configFile(scope, config), options).start();
}
