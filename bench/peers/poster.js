// A worker's arguments, and its POST: the payload as it is, with no envelope to build.
// Usage: node WORKER REDIS_SOCKET URL CA_FILE IN_FLIGHT
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { Pool } from 'undici';

const SYSTEM_BUNDLE = '/etc/ssl/certs/ca-certificates.crt';

const [socket, url, caFile, connections] = process.argv.slice(2);
const { origin, pathname: path } = new URL(url);

export const redisOptions = { path: socket, enableAutoPipelining: true };
export const inFlight = Number(connections);

// One context for all connections, or each would parse the bundle again.
const ca = [readFileSync(SYSTEM_BUNDLE), readFileSync(caFile)];
const connect = { secureContext: createSecureContext({ ca }) };
const pool = new Pool(origin, { connections: inFlight, connect, keepAliveTimeout: 60_000 });

/** @param {string | Buffer} payload */
export async function post(payload) {
  const { statusCode, body } = await pool.request({ method: 'POST', path, body: payload });
  await body.dump();
  if (statusCode >= 300) throw new Error(`HTTP ${statusCode}`);
}
