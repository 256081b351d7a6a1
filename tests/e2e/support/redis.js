// A real redis-server, and just enough of a client to look inside it.
import { Child } from './child.js';
import { freePort } from './network.js';
import { callRedis } from './resp.js';
import { defer, temporaryFolder } from './scope.js';
import { until } from './until.js';

export const DURABLE = { appendonly: 'yes', appendfsync: 'always', save: '' };

export class RedisServer {
  pid = 0;
  /** @type {NodeJS.ProcessEnv | undefined} for the next start */
  env;
  /** @type {Child | undefined} */
  #child;
  #isFrozen = false;

  /**
   * @param {string} folder
   * @param {number} port
   * @param {Record<string, string | number>} settings
   */
  constructor(folder, port, settings) {
    this.port = port;
    this.url = `redis://127.0.0.1:${port}`;
    this.socket = `${folder}/redis.sock`;
    /** @type {Record<string, string | number>} */
    this.settings = { dir: folder, bind: '127.0.0.1', port, unixsocket: this.socket, ...settings };
  }

  arguments() {
    return Object.entries(this.settings).flatMap(([key, value]) => [`--${key}`, `${value}`]);
  }

  /** Whether it runs and is not frozen, so that call() will be answered. */
  get isAwake() {
    return Boolean(this.#child && !this.#child.exit && !this.#isFrozen);
  }

  /** Starts it, again if it has ended, with the same port and data. */
  async start() {
    const command = ['redis-server', ...this.arguments()];
    const child = (this.#child = new Child(command, { env: this.env }));
    this.pid = child.pid;
    this.#isFrozen = false;
    await until(() => {
      if (child.exit) throw new Error(`redis-server ended:\n${child.output.join('\n')}`);
      return child.output.some((line) => /ready to accept connections|\+monitor/i.test(line));
    });
    return this;
  }

  async stop() {
    await this.#child?.end('SIGTERM');
  }

  async kill() {
    await this.#child?.end('SIGKILL');
  }

  freeze() {
    this.#isFrozen = true;
    process.kill(this.pid, 'SIGSTOP');
  }

  thaw() {
    this.#isFrozen = false;
    process.kill(this.pid, 'SIGCONT');
  }

  /**
   * Runs one command and gives its reply. An error reply throws.
   * @param {...(string | number)} words
   */
  call(...words) {
    const password = this.settings.requirepass;
    return callRedis(this.socket, password ? [['AUTH', password], words] : [words]);
  }

  /** @param {string} field a number in INFO, such as used_memory */
  async info(field) {
    return Number((await this.call('INFO', 'everything')).match(`\n${field}:(.*)`)[1]);
  }

  /** @returns {Promise<string[]>} */
  payloadKeys() {
    return this.call('KEYS', 'penstock:*:payload:*');
  }
}

/**
 * As durable as the gateway demands, unless `settings` (those of redis.conf) say otherwise.
 * @param {import('./scope.js').Scope} scope
 * @param {Record<string, string | number>} [settings]
 */
export async function startRedis(scope, settings = {}) {
  const port = await freePort();
  const redis = new RedisServer(temporaryFolder(scope), port, { ...DURABLE, ...settings });
  defer(scope, () => redis.kill());
  return redis.start();
}
