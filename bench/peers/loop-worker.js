// The least that delivers from Redis Streams: read ahead, post, and ack and delete in batches. It
// has no retries, no rate control and no recovery.
import { Redis } from 'ioredis';
import { inFlight, post, redisOptions } from './poster.js';

// In a pipeline, a read that blocks would hold back the reply to the one before it.
const reader = new Redis({ ...redisOptions, enableAutoPipelining: false });
const writer = new Redis(redisOptions);

/** @param {[id: Buffer, fields: Buffer[]][]} entries */
async function deliver(entries) {
  await Promise.all(entries.map(([, [, payload]]) => post(payload))); // the pool holds the cap
  const ids = entries.map(([id]) => id);
  await Promise.all([writer.xack('orders', 'workers', ...ids), writer.xdel('orders', ...ids)]);
}

async function work() {
  for (;;) {
    const from = ['GROUP', 'workers', 'worker', 'COUNT', inFlight, 'BLOCK', 0];
    /** @type {any} */
    const reply = await reader.callBuffer('XREADGROUP', ...from, 'STREAMS', 'orders', '>');
    await deliver(reply[0][1]);
  }
}

// While one batch is being read and another acked, a third keeps every connection busy.
await Promise.all([work(), work(), work()]);
