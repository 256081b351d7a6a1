// Draws docs/rate-control.svg: the window, as :status reports it, through one real run.
// Usage: node bench/rate-control-plot.js
import { writeFileSync } from 'node:fs';
import { play } from './rate-control/play.js';

const SECONDS = 50;
const PHASES = [
  { label: 'cold start', from: 0, slots: 50, service: 100 },
  { label: 'overload', from: 12, slots: 12, service: 100 },
  { label: 'capacity returns', from: 22, slots: 50, service: 100 },
  { label: 'outage', from: 32, slots: 0, service: 100, crashed: true },
  { label: 'recovery', from: 40, slots: 50, service: 100 },
];

const [WIDTH, HEIGHT] = [760, 300];
const [LEFT, RIGHT, TOP, BOTTOM] = [40, 740, 30, 240];
const [WINDOW, IN_FLIGHT, CAPACITY, GRID] = ['#0b5cad', '#cfe3f7', '#c2410c', '#e2e5e9'];

const { readings, deadLetters } = await play({
  phases: PHASES,
  seconds: SECONDS,
  backlog: 25_000,
  watched: true,
});

const highest = 20 * Math.ceil(Math.max(...readings.map(({ window }) => window)) / 20);
const x = (/** @type {number} */ time) => Math.round(LEFT + ((RIGHT - LEFT) * time) / SECONDS);
const y = (/** @type {number} */ count) => Math.round(BOTTOM - ((BOTTOM - TOP) * count) / highest);
const endOf = (/** @type {number} */ phase) => PHASES[phase + 1]?.from ?? SECONDS;

/** @type {(last: number, step: number) => number[]} */
const upTo = (last, step) => Array.from({ length: last / step + 1 }, (_, index) => index * step);

/** @type {(left: number, top: number, words: string | number, anchor?: string) => string} */
const text = (left, top, words, anchor = 'middle') =>
  `<text x="${left}" y="${top}" text-anchor="${anchor}">${words}</text>`;

/** @type {(path: string, colour: string, width?: number) => string} */
const line = (path, colour, width = 1) =>
  `<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}"/>`;

/**
 * A path that holds each value until the next.
 * @param {number[][]} points each a time and a value
 */
function steps(points) {
  const changes = points.filter(([, value], index) => value !== points[index - 1]?.[1]);
  const moves = changes.map(([time, value]) => `H${x(time)}V${y(value)}`);
  return `M${LEFT} ${BOTTOM}${moves.join('')}H${RIGHT}`;
}

/** @type {(left: number, colour: string, width: number, words: string) => string} */
const key = (left, colour, width, words) =>
  line(`M${left} ${HEIGHT - 18}h24`, colour, width) + text(left + 30, HEIGHT - 14, words, 'start');

const inFlight = steps(readings.map((reading) => [reading.time, reading.inFlight]));
const svg = [
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" width="${WIDTH}"`,
  `  font-family="sans-serif" font-size="13" fill="#24292f">`,
  `<title>The window through cold start, overload, outage and recovery</title>`,
  `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
  `<path d="${inFlight}V${BOTTOM}z" fill="${IN_FLIGHT}"/>`,
  ...upTo(highest, 20).map(
    (count) =>
      line(`M${LEFT} ${y(count)}H${RIGHT}`, GRID) + text(LEFT - 8, y(count) + 4, count, 'end'),
  ),
  ...upTo(SECONDS, 10).map((time) => text(x(time), BOTTOM + 18, `${time} s`)),
  ...PHASES.map(
    ({ label, from }, index) =>
      line(`M${x(from)} ${TOP - 22}V${BOTTOM}`, GRID) +
      text(x((from + endOf(index)) / 2), TOP - 9, label),
  ),
  line(steps(PHASES.map(({ from, slots }) => [from, slots])), CAPACITY, 1.5),
  line(steps(readings.map(({ time, window }) => [time, window])), WINDOW, 2),
  key(150, WINDOW, 2, 'window'),
  key(270, IN_FLIGHT, 12, 'POSTs in flight'),
  key(435, CAPACITY, 1.5, 'what the endpoint can take'),
  '</svg>\n',
];
writeFileSync(new URL('../docs/rate-control.svg', import.meta.url), svg.join('\n'));
console.log(`docs/rate-control.svg: ${readings.length} readings, ${deadLetters} dead letters`);
