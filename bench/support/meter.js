// What a piece of work costs a server and its Redis, and rounds that share the machine's moods.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import {
  cpuSecondsOf,
  MEGABYTE,
  memoryOf,
  percentile,
  until,
} from '../../tests/e2e/support/index.js';

/** @typedef {import('../../tests/e2e/support/redis.js').RedisServer} RedisServer */
/** @typedef {{pid?: number, redis?: RedisServer, endsThreads?: boolean}} Side who is charged */
/** @typedef {Record<string, number>} Figures */

export const PATIENCE = { timeout: 120_000 };

/**
 * User and system time, with that of ended children. A process's total comes in steps of 10 ms,
 * so its threads' exact times are added up instead, unless they end and take theirs with them.
 * @param {number} pid
 * @param {boolean} [endsThreads]
 */
function chargedSeconds(pid, endsThreads) {
  const children = cpuSecondsOf(pid, { children: true });
  if (endsThreads) return children + cpuSecondsOf(pid);
  return readdirSync(`/proc/${pid}/task`)
    .map((thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')) / 1e9)
    .reduce((sum, seconds) => sum + seconds, children);
}

/**
 * A rewrite's CPU is added to Redis's only when the child that does it has ended.
 * @param {Side} side
 */
async function untilRewritten({ redis }) {
  await until(async () => !(await redis?.info('aof_rewrite_in_progress')), PATIENCE);
}

/**
 * CPU is in microseconds per message, and memory in megabytes at its peak.
 * @param {Side} side
 * @param {() => Promise<number>} work gives the number of messages
 */
export async function measure(side, work) {
  const pids = [side.pid, side.redis?.pid];
  const cpuSeconds = () => pids.map((pid) => (pid ? chargedSeconds(pid, side.endsThreads) : 0));

  await untilRewritten(side);
  for (const pid of pids) if (pid) writeFileSync(`/proc/${pid}/clear_refs`, '5'); // resets the peak
  const before = cpuSeconds();
  const start = performance.now();
  const count = await work();
  const rate = (1000 * count) / (performance.now() - start);
  await untilRewritten(side);

  const [ownCpu, redisCpu] = cpuSeconds().map((now, i) => (1e6 * (now - before[i])) / count);
  const [ownMemory, redisMemory] = pids.map((pid) => (pid ? memoryOf(pid).peak / MEGABYTE : 0));
  return { cpu: ownCpu + redisCpu, ownCpu, redisCpu, rate, ownMemory, redisMemory };
}

/**
 * Runs the trials in turn, `rounds` times over, and gives the medians of each one's figures.
 * @param {number} rounds
 * @param {Record<string, () => Promise<Figures>>} trials
 * @returns {Promise<Record<string, Figures>>}
 */
export async function interleave(rounds, trials) {
  const entries = Object.entries(trials).map(([name, trial]) => {
    return { name, trial, results: /** @type {Figures[]} */ ([]) };
  });
  for (let round = 0; round < rounds; round++) {
    for (const { trial, results } of entries) results.push(await trial());
  }
  return Object.fromEntries(entries.map(({ name, results }) => [name, medians(results)]));
}

/** @param {Figures[]} results */
function medians(results) {
  const valuesOf = (/** @type {string} */ figure) => results.map((result) => result[figure]);
  return Object.fromEntries(
    Object.keys(results[0]).map((figure) => [figure, percentile(valuesOf(figure), 50)]),
  );
}
