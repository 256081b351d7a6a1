// What the peers that are written for Node.js share.
import { fileURLToPath } from 'node:url';
import { Child, defer, startRedis, trustedAuthority } from '../../tests/e2e/support/index.js';

/** @typedef {import('../../tests/e2e/support/scope.js').Scope} Scope */

/**
 * With the embedded one's durability and tuning.
 * @param {Scope} scope
 */
export function startPeerRedis(scope) {
  return startRedis(scope, {
    'auto-aof-rewrite-min-size': '128mb',
    rdbcompression: 'no',
    'latency-tracking': 'no',
  });
}

/**
 * @param {Scope} scope
 * @param {string} file in this folder
 * @param {{socket: string}} redis
 * @param {import('../support/pusher.js').Route} route
 */
export function startWorker(scope, file, redis, { url, inFlight }) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const args = [redis.socket, url, trustedAuthority().caFile, `${inFlight}`];
  const worker = new Child([process.execPath, path, ...args], { onLine: console.error });
  defer(scope, () => worker.end('SIGKILL'));
  return worker;
}
