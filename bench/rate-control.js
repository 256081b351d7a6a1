// Holds the rate controller to its targets, through the real gateway and real sockets.
// Usage: node bench/rate-control.js [--runs 5] [--load 5000] [PATTERN]
//
// Each row whose name matches PATTERN is run that many times and judged on the median. Runs go side
// by side, a thread and a gateway each, while they add up to no more than `load` POSTs a second.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { percentile } from '../tests/e2e/support/index.js';
import { play } from './rate-control/play.js';
import { CLEAN, ROWS } from './rate-control/rows.js';

/**
 * @typedef {import('./rate-control/rows.js').Row} Row
 * @typedef {import('./rate-control/play.js').Run} Run
 */

/** Starting a gateway and filling its queue is the costly part, so starts are spaced out. */
const START_INTERVAL = 500;

/** What a thread, a gateway and a Redis cost by themselves, in POSTs a second. */
const OVERHEAD = 50;

/**
 * @param {Row[]} rows
 * @param {number} times
 * @param {number} mostLoad
 */
async function playAll(rows, times, mostLoad) {
  const runs = new Map(rows.map((row) => [row, /** @type {Run[]} */ ([])]));
  const waiting = rows.flatMap((row) => Array.from({ length: times }, () => row));
  waiting.sort((a, b) => b.seconds - a.seconds);
  let load = 0;
  const start = async (/** @type {Row} */ row) => {
    load += row.load + OVERHEAD;
    const worker = new Worker(new URL(import.meta.url), { workerData: ROWS.indexOf(row) });
    const [run] = await once(worker, 'message');
    runs.get(row)?.push(run);
    load -= row.load + OVERHEAD;
  };
  const started = [];
  while (waiting.length > 0) {
    const next = waiting.findIndex((row) => load < 1 || load + row.load <= mostLoad);
    if (next >= 0) started.push(start(waiting.splice(next, 1)[0]));
    await sleep(START_INTERVAL);
  }
  await Promise.all(started);
  return runs;
}

/**
 * Prints a line, and returns whether the target is met.
 * @param {string} name
 * @param {import('./rate-control/rows.js').Target} target
 * @param {number[]} figures
 */
function judge(name, { label, bound, atLeast, everyRun }, figures) {
  const median = percentile(figures, 50);
  const worst = atLeast ? Math.min(...figures) : Math.max(...figures);
  const judged = everyRun ? worst : median;
  const met = atLeast ? judged >= bound : judged <= bound;
  const columns = [
    name.padEnd(31),
    label.padEnd(23),
    `${atLeast ? '>=' : '<='} ${bound}`.padEnd(9),
    `median ${Number(median.toFixed(2))}`.padEnd(15),
    `worst ${Number(worst.toFixed(2))}`,
  ];
  console.log(columns.join(' ') + (met ? '' : ' MISSED'));
  return met;
}

async function main() {
  const { values, positionals } = parseArgs({
    options: { runs: { type: 'string', default: '5' }, load: { type: 'string', default: '5000' } },
    allowPositionals: true,
  });
  const [times, mostLoad] = [Number(values.runs), Number(values.load)];
  const chosen = ROWS.filter(({ name }) => new RegExp(positionals[0] ?? '').test(name));
  if (!(times >= 1 && mostLoad > 0)) throw new Error('--runs and --load must be positive numbers');
  if (chosen.length === 0) throw new Error(`no row matches ${positionals[0]}`);
  const needsClean = chosen.some(({ targets }) => targets.some(({ figure }) => figure.length > 1));
  const rows = ROWS.filter((row) => chosen.includes(row) || (row === CLEAN && needsClean));

  const runs = await playAll(rows, times, mostLoad);

  const clean = runs.get(CLEAN) ?? [];
  for (const [{ name, targets }, played] of runs) {
    for (const target of targets) {
      const figures = played.map((run, index) => target.figure(run, clean[index]));
      if (!judge(name, target, figures)) process.exitCode = 1;
    }
  }
}

if (isMainThread) await main();
else parentPort?.postMessage(await play(ROWS[workerData]));
