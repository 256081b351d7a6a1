// Draws samples over time, stretched to whatever size the styles give.
import { svg } from '../lib/dom.js';

/**
 * @typedef {import('../lib/history.js').Sample} Sample
 * @typedef {{field: keyof Sample, tone: string}} Line
 * @typedef {{from: number, to: number, top: number, cursor?: number}} Frame
 */

const SIZE = 100;
const LONGEST_STEP_MS = 45_000; // beyond it, nobody was watching

/** @type {(samples: Sample[], lines: Line[]) => number} */
export const peakOf = (samples, lines) =>
  Math.max(0, ...lines.flatMap(({ field }) => samples.map((sample) => sample[field] ?? 0)));

/** @type {(frame: Frame, time: number) => string} */
const xOf = ({ from, to }, time) => ((SIZE * (time - from)) / (to - from)).toFixed(2);

/** @type {(samples: Sample[], field: keyof Sample) => Sample[][]} */
function unbrokenRuns(samples, field) {
  /** @type {Sample[][]} */
  const runs = [[]];
  samples.forEach((sample, index) => {
    const isAfterGap = index > 0 && sample.time - samples[index - 1].time > LONGEST_STEP_MS;
    if (isAfterGap || sample[field] === undefined) runs.push([]);
    if (sample[field] !== undefined) runs[runs.length - 1].push(sample);
  });
  return runs.filter((run) => run.length > 0);
}

/** @type {(samples: Sample[], line: Line, frame: Frame) => Node} */
function drawLine(samples, { field, tone }, frame) {
  const yOf = (/** @type {Sample} */ sample) => SIZE * (1 - (sample[field] ?? 0) / frame.top);
  let stroke = '';
  let area = '';
  for (const run of unbrokenRuns(samples, field)) {
    const points = run.map((sample) => `${xOf(frame, sample.time)},${yOf(sample).toFixed(1)}`);
    stroke += `M${points.join(' ')}h0`; // h0 makes a dot of a lone sample
    area += `M${points.join(' ')}V${SIZE}H${xOf(frame, run[0].time)}Z`;
  }
  return svg(
    'g',
    { class: tone },
    svg('path', { class: 'area', d: area }),
    svg('path', { class: 'line', d: stroke }),
  );
}

/** @type {(samples: Sample[], lines: Line[], frame: Frame) => Node} */
export function plot(samples, lines, frame) {
  const shown = samples.filter(({ time }) => time >= frame.from);
  return svg(
    'svg',
    { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    svg('path', { class: 'grid', d: `M0,0H${SIZE}M0,${SIZE / 2}H${SIZE}M0,${SIZE}H${SIZE}` }),
    lines.map((line) => drawLine(shown, line, frame)).reverse(),
    frame.cursor && svg('path', { class: 'cursor', d: `M${xOf(frame, frame.cursor)},0V${SIZE}` }),
  );
}
