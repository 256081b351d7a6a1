import { Worker } from 'bullmq';
import { inFlight, post, redisOptions } from './poster.js';

new Worker('orders', (job) => post(job.data), {
  connection: redisOptions,
  concurrency: inFlight,
  removeOnComplete: { count: 0 },
});
