// What a gateway costs while it has nothing to do, and how soon it can serve.
import { setTimeout as sleep } from 'node:timers/promises';
import { MEGABYTE, memoryOf, until, withScope } from '../tests/e2e/support/index.js';
import { interleave, measure, PATIENCE } from './support/meter.js';
import { startBare } from './support/penstock.js';
import { expectAtMost, printTable } from './support/report.js';
import { startSink } from './support/sink.js';

export const summary = 'an empty gateway, and one with many idle push subscriptions';
export const defaults = { subscriptions: 10_000, seconds: 10, rounds: 3 };

const PER_TOPIC = 10;

/** Time for every subscription to find its owner, and be found empty. */
const SETTLING_MILLISECONDS = 3000;

/**
 * @param {number} count
 * @param {string} url
 */
function declare(count, url) {
  const topicOf = (/** @type {number} */ index) => `topic-${Math.floor(index / PER_TOPIC)}`;
  const subscriptions = Array.from({ length: count }, (_, index) => {
    return { name: `hook-${index}`, topic: topicOf(index), push_config: { push_endpoint: url } };
  });
  const topics = [...new Set(subscriptions.map(({ topic }) => topic))].map((name) => ({ name }));
  return { topics, subscriptions };
}

/**
 * @param {Record<string, unknown>} config
 * @param {number} seconds
 */
function idle(config, seconds) {
  return withScope(async (scope) => {
    const start = performance.now();
    const penstock = await startBare(scope, config);
    await until(
      async () => (await penstock.api.request('GET', '/readyz')).status === 200,
      PATIENCE,
    );
    const ready = performance.now() - start;

    await sleep(SETTLING_MILLISECONDS);
    const { cpu, redisMemory } = await measure(penstock, () => sleep(1000 * seconds, seconds));
    const memory = memoryOf(penstock.pid).resident / MEGABYTE;
    return { ready, percent: cpu / 1e4, memory, redisMemory };
  });
}

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { subscriptions, seconds, rounds }) {
  const declared = declare(subscriptions, (await startSink(scope)).url);
  const results = await interleave(rounds, {
    empty: () => idle({}, 1),
    crowded: () => idle(declared, seconds),
  });

  printTable(
    { ready: 'ms to ready', percent: '% of a core', memory: 'process MB', redisMemory: 'Redis MB' },
    results,
  );
  const { empty, crowded } = results;
  if (empty) {
    expectAtMost('MB, empty', empty.memory, 15);
    expectAtMost('ms to ready, with a new embedded Redis', empty.ready, 200);
  }
  if (crowded) {
    expectAtMost('% of a core, crowded, with Redis', crowded.percent, 1);
    expectAtMost('MB, crowded, with Redis', crowded.memory + crowded.redisMemory, 100);
  }
}
