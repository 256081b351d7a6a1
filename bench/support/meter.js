// What a piece of work costs a server and its Redis, and rounds that share the machine's moods.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import {
  Child,
  cpuSecondsOf,
  MEGABYTE,
  memoryOf,
  percentile,
  until,
} from '../../tests/e2e/support/index.js';

/** @typedef {import('../../tests/e2e/support/redis.js').RedisServer} RedisServer */
/** @typedef {{pid?: number, redis?: RedisServer, endsThreads?: boolean}} Side who is charged */
/** @typedef {Record<string, number>} Figures */
/** @typedef {() => Promise<Figures>} Trial */

export const PATIENCE = { timeout: 120_000 };

/** Narrows a run, for tuning. */
export const focus = { only: /(?:)/, profile: /** @type {string | undefined} */ (undefined) };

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

/** @param {(number | undefined)[]} pids */
function startProfile(pids) {
  if (!focus.profile) return undefined;
  const processes = pids.filter(Boolean).join();
  return new Child(['perf', 'record', '-g', '--output', focus.profile, '--pid', processes]);
}

/**
 * CPU is in microseconds per message, and memory in megabytes at its peak.
 * @param {Side} side
 * @param {() => Promise<number>} work gives the number of messages
 * @param {() => Promise<unknown>} [warmUp] which the work follows without a break
 */
export async function measure(side, work, warmUp) {
  const pids = [side.pid, side.redis?.pid];
  const cpuSeconds = () => pids.map((pid) => (pid ? chargedSeconds(pid, side.endsThreads) : 0));

  await untilRewritten(side);
  for (const pid of pids) if (pid) writeFileSync(`/proc/${pid}/clear_refs`, '5'); // resets the peak
  await warmUp?.();
  const profiler = startProfile(pids);
  const before = cpuSeconds();
  const start = performance.now();
  const count = await work();
  const rate = (1000 * count) / (performance.now() - start);
  await untilRewritten(side);

  const [ownCpu, redisCpu] = cpuSeconds().map((now, i) => (1e6 * (now - before[i])) / count);
  const [ownMemory, redisMemory] = pids.map((pid) => (pid ? memoryOf(pid).peak / MEGABYTE : 0));
  await profiler?.end('SIGINT');
  return { cpu: ownCpu + redisCpu, ownCpu, redisCpu, rate, ownMemory, redisMemory };
}

/**
 * @template T
 * @param {Record<string, T>} rows
 */
function inFocus(rows) {
  return Object.entries(rows).filter(([name]) => focus.only.test(name));
}

/**
 * Runs the trials in turn, `rounds` times over, and gives the medians of each one's figures.
 * @param {number} rounds
 * @param {Record<string, Trial>} trials
 * @returns {Promise<Record<string, Figures>>}
 */
export async function interleave(rounds, trials) {
  const entries = inFocus(trials).map(([name, trial]) => {
    return { name, trial, results: /** @type {Figures[]} */ ([]) };
  });
  for (let round = 0; round < rounds; round++) {
    for (const { name, trial, results } of entries) {
      console.error(`  ${name}, round ${round + 1}`);
      results.push(await trial());
    }
  }
  return Object.fromEntries(entries.map(({ name, results }) => [name, medians(results)]));
}

/**
 * Sets each row up, and interleaves the trials that they give.
 * @param {number} rounds
 * @param {Record<string, () => Promise<Trial>>} rows
 */
export async function compare(rounds, rows) {
  /** @type {Record<string, Trial>} */
  const trials = {};
  for (const [name, setUp] of inFocus(rows)) trials[name] = await setUp();
  return interleave(rounds, trials);
}

/** @param {Figures[]} results */
function medians(results) {
  const valuesOf = (/** @type {string} */ figure) => results.map((result) => result[figure]);
  return Object.fromEntries(
    Object.keys(results[0]).map((figure) => [figure, percentile(valuesOf(figure), 50)]),
  );
}
