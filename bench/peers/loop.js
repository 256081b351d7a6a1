// A minimal Node.js loop over Redis Streams, with undici.
import { Redis } from 'ioredis';
import { defer, until } from '../../tests/e2e/support/index.js';
import { inCalls, payload } from '../support/messages.js';
import { PATIENCE } from '../support/meter.js';
import { startPeerRedis, startWorker } from './node.js';

/** @type {import('../support/pusher.js').StartPusher} */
export async function loopPusher(scope, route) {
  const redis = await startPeerRedis(scope);
  const client = new Redis({ path: redis.socket, enableAutoPipelining: true });
  defer(scope, () => client.disconnect());
  await client.xgroup('CREATE', 'orders', 'workers', '0', 'MKSTREAM');
  const worker = startWorker(scope, 'loop-worker.js', redis, route);

  /** @param {string[]} payloads */
  const publish = (payloads) =>
    Promise.all(payloads.map((data) => client.xadd('orders', '*', 'data', data)));
  return {
    pid: worker.pid,
    redis,
    publish,
    async fillPaused(count, bytes) {
      await until(() => redis.info('blocked_clients'));
      worker.process.kill('SIGSTOP');
      await inCalls({ count, perCall: 1000, parallel: 2 }, (numbers) =>
        publish(numbers.map((number) => payload(number, bytes))),
      );
    },
    resume: async () => worker.process.kill('SIGCONT'),
    untilEmpty: () => until(async () => (await client.xlen('orders')) === 0, PATIENCE),
  };
}
