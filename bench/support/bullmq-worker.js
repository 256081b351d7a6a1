// The peer of push delivery: POSTs each job's payload as it is, with no envelope to build.
// Usage: node bullmq-worker.js REDIS_SOCKET URL CA_FILE IN_FLIGHT
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { Worker } from 'bullmq';
import { Pool } from 'undici';

const SYSTEM_BUNDLE = '/etc/ssl/certs/ca-certificates.crt';

const [socket, url, caFile, inFlight] = process.argv.slice(2);
const { origin, pathname: path } = new URL(url);

// One context for all connections, or each would parse the bundle again.
const ca = [readFileSync(SYSTEM_BUNDLE), readFileSync(caFile)];
const connect = { secureContext: createSecureContext({ ca }) };
const pool = new Pool(origin, { connections: Number(inFlight), connect });

/** @param {import('bullmq').Job<string>} job */
async function post({ data }) {
  const { statusCode, body } = await pool.request({ method: 'POST', path, body: data });
  await body.dump();
  if (statusCode >= 300) throw new Error(`HTTP ${statusCode}`);
}

new Worker('orders', post, {
  connection: { path: socket, enableAutoPipelining: true },
  concurrency: Number(inFlight),
  removeOnComplete: { count: 0 },
});
