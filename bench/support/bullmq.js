// A BullMQ queue, on a Redis with the embedded one's durability and tuning.
import { Queue } from 'bullmq';
import { defer, startRedis } from '../../tests/e2e/support/index.js';

const TUNING = {
  'auto-aof-rewrite-min-size': '128mb',
  rdbcompression: 'no',
  'latency-tracking': 'no',
};

/** @param {import('../../tests/e2e/support/scope.js').Scope} scope */
export async function startBullmq(scope) {
  const redis = await startRedis(scope, TUNING);
  const queue = new Queue('orders', {
    connection: { path: redis.socket },
    streams: { events: { maxLen: 100 } }, // nobody listens, and they cannot be turned off
  });
  defer(scope, () => queue.close());
  await queue.waitUntilReady();
  return { redis, queue };
}
