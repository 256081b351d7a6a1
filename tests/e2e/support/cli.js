// The command line, run as a person or a script would run it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { binary } from './gateway.js';
import { defer } from './scope.js';
import { until } from './until.js';

/**
 * `shell` is a bash command in which "$@" stands for the program and its arguments.
 * @typedef {{input?: string | Buffer, env?: NodeJS.ProcessEnv, terminal?: boolean, shell?: string}} Options
 */

const quote = (/** @type {string} */ word) => `'${word.replaceAll("'", "'\\''")}'`;

const ownEnvironment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(PENS|PUBSUB)/.test(name)));

/** One run. On a terminal, all that it prints is in `stdout`. */
class Run {
  stdout = '';
  stderr = '';
  /** @type {number | string | undefined} its exit code, or the signal that ended it */
  code;

  /**
   * @param {string[]} args
   * @param {Options} options
   */
  constructor(args, { env, terminal, shell }) {
    let command = [binary, ...args];
    if (shell) command = ['bash', '-o', 'pipefail', '-c', shell, '-', ...command];
    if (terminal) command = ['script', '-qec', `exec ${command.map(quote).join(' ')}`, '/dev/null'];
    this.process = spawn('setpriv', ['--pdeathsig', 'KILL', ...command], {
      env: { ...ownEnvironment(), SHELL: '/bin/sh', ...env },
    });
    this.process.stdin.on('error', () => {}); // it may end without reading all
    this.process.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.process.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.process.on('close', (code, signal) => (this.code = code ?? signal ?? undefined));
  }

  /** @returns {any[]} the whole lines of `stdout`, as JSON */
  get objects() {
    return this.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  /** @param {RegExp} pattern */
  untilPrinted(pattern) {
    return until(() => (this.stdout + this.stderr).match(pattern)).catch(() =>
      assert.fail(`never printed ${pattern}:\n${this.stdout}${this.stderr}`),
    );
  }

  /** @param {NodeJS.Signals} [signal] to send first */
  async ended(signal) {
    if (signal) this.process.kill(signal);
    await until(() => this.code !== undefined, { timeout: 60_000 });
    assert.doesNotMatch(this.stdout + this.stderr, /^==\d+==|: runtime error: /m);
    return this;
  }
}

/** A command is its words, or a string of them with spaces between. */
export class Cli {
  /**
   * @param {import('./scope.js').Scope} scope
   * @param {{port: number}} gateway which every command calls, unless it says otherwise
   */
  constructor(scope, gateway) {
    this.scope = scope;
    this.gateway = gateway;
  }

  /**
   * Leaves its standard input open.
   * @param {string | string[]} command
   * @param {Options} [options]
   */
  start(command, options = {}) {
    const env = { PENSTOCK_SERVER: `127.0.0.1:${this.gateway.port}`, ...options.env };
    const args = typeof command === 'string' ? command.split(' ') : command;
    const run = new Run(args, { ...options, env });
    defer(this.scope, () => run.ended('SIGKILL'));
    return run;
  }

  /**
   * @param {number} code the exit code that it must have
   * @param {string | string[]} command
   * @param {Options} [options]
   */
  async exits(code, command, options = {}) {
    const run = this.start(command, options);
    run.process.stdin.end(options.input);
    await run.ended();
    assert.equal(run.code, code, `${command} ended with ${run.code}:\n${run.stdout}${run.stderr}`);
    return run;
  }

  /**
   * It must succeed. Gives what it printed.
   * @param {string | string[]} command
   * @param {Options} [options]
   */
  async text(command, options) {
    return (await this.exits(0, command, options)).stdout;
  }

  /** @param {string} command */
  async json(command) {
    return (await this.exits(0, `${command} --json`)).objects;
  }

  /**
   * @param {number} code
   * @param {string | string[]} command
   * @param {RegExp} explanation
   * @param {Options} [options]
   */
  async refuses(code, command, explanation, options) {
    const run = await this.exits(code, command, options);
    assert.match(run.stderr, explanation);
    return run;
  }

  /** Starts `penstock receive`, on a free port unless one is given. */
  async receiver(flags = '', port = 0) {
    const run = this.start(`receive --listen 127.0.0.1:${port} ${flags}`.trim());
    const [url, bound] = await run.untilPrinted(/http:\S+:(\d+)\//);
    return { run, url, port: Number(bound) };
  }
}
