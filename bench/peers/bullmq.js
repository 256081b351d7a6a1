// BullMQ, with a worker that posts through undici.
import { Queue } from 'bullmq';
import { defer, until } from '../../tests/e2e/support/index.js';
import { inCalls, payload } from '../support/messages.js';
import { PATIENCE } from '../support/meter.js';
import { startPeerRedis, startWorker } from './node.js';

/** @param {import('./node.js').Scope} scope */
export async function startBullmq(scope) {
  const redis = await startPeerRedis(scope);
  const queue = new Queue('orders', {
    connection: { path: redis.socket, enableAutoPipelining: true },
    streams: { events: { maxLen: 100 } }, // nobody listens, and they cannot be turned off
  });
  defer(scope, () => queue.close());
  await queue.waitUntilReady();

  /** @param {string[]} payloads */
  const publish = (payloads) =>
    payloads.length === 1
      ? queue.add('post', payloads[0])
      : queue.addBulk(payloads.map((data) => ({ name: 'post', data })));
  return { redis, queue, publish };
}

/** @type {import('../support/pusher.js').StartPusher} */
export async function bullmqPusher(scope, route) {
  const { redis, queue, publish } = await startBullmq(scope);
  return {
    pid: startWorker(scope, 'bullmq-worker.js', redis, route).pid,
    redis,
    publish,
    async fillPaused(count, bytes) {
      await queue.pause();
      await inCalls({ count, perCall: 1000, parallel: 2 }, (numbers) =>
        publish(numbers.map((number) => payload(number, bytes))),
      );
    },
    resume: () => queue.resume(),
    untilEmpty: () => until(async () => (await queue.getJobCountByTypes()) === 0, PATIENCE),
  };
}
