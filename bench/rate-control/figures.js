// What a run achieved. Times are seconds into the run, and shares are percentages.
import { percentile } from '../../tests/e2e/support/index.js';
import { emptyTally, TICK } from './service.js';

/** @typedef {import('./play.js').Run} Run */

const STEP = TICK / 1000;

/**
 * @param {Run} run
 * @param {number} from
 * @param {number} to
 */
export function tally({ ticks }, from, to) {
  const sum = emptyTally();
  const fields = /** @type {(keyof typeof sum)[]} */ (Object.keys(sum));
  for (const tick of ticks.slice(Math.round(from / STEP), Math.round(to / STEP)))
    for (const field of fields) sum[field] += tick[field];
  return sum;
}

/**
 * The share of the slots' time that went to messages which were acked.
 * @param {Run} run
 * @param {number} slots
 */
export function goodput(run, slots, from = 10, to = run.seconds) {
  return (100 * tally(run, from, to).work) / 1000 / (to - from) / slots;
}

/**
 * The share of the slots' time that went to messages which hang.
 * @param {Run} run
 * @param {number} slots
 */
export function hanging(run, slots, from = 10, to = run.seconds) {
  const spans = run.hangs.map(
    (hang) => Math.min(hang.to / 1000, to) - Math.max(hang.from / 1000, from),
  );
  return (100 * spans.reduce((sum, span) => sum + Math.max(span, 0), 0)) / (to - from) / slots;
}

/** @param {Run} run */
export function refused(run, from = 0, to = run.seconds) {
  const { failures, posts } = tally(run, from, to);
  return (100 * failures) / posts;
}

/**
 * Of the time from arrival to ack in a queue, after the first 10 s, in milliseconds.
 * @param {Run} run
 */
export function p99(run) {
  const latencies = run.queued.filter(({ time }) => time >= 10_000).map(({ latency }) => latency);
  return percentile(latencies, 99);
}

/**
 * How long after `from` a span that meets `condition` has passed.
 * @param {Run} run
 * @param {number} from
 * @param {number} span
 * @param {(from: number, to: number) => boolean} condition
 */
function secondsUntil(run, from, span, condition) {
  for (let to = from + span; to <= run.seconds; to += STEP)
    if (condition(to - span, to)) return Math.round((to - from) / STEP) / (1 / STEP);
  return Infinity;
}

/**
 * @param {Run} run
 * @param {number} slots
 */
export function secondsToFill(run, slots, from = 0) {
  return secondsUntil(run, from, 2 * STEP, (...span) => goodput(run, slots, ...span) >= 80);
}

/**
 * Until a whole second has had 80% goodput, under 10% refused and under 3 times the latency.
 * @param {Run} run
 * @param {number} slots
 * @param {number} from
 */
export function secondsToSettle(run, slots, from) {
  return secondsUntil(run, from, 1, (...span) => {
    const { latency, work } = tally(run, ...span);
    return goodput(run, slots, ...span) >= 80 && refused(run, ...span) < 10 && latency < 3 * work;
  });
}
