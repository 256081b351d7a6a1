// The endpoints that the rate controller is held to, each with its targets.
import {
  goodput,
  hanging,
  p99,
  refused,
  secondsToFill,
  secondsToSettle,
  tally,
} from './figures.js';
import { HANGS, POISON } from './service.js';

/**
 * @typedef {import('./play.js').Run} Run
 * @typedef {import('./service.js').Phase} Phase
 * @typedef {(run: Run, clean: Run) => number} Figure `clean` is a run of the row CLEAN
 * @typedef {{label: string, figure: Figure, bound: number, atLeast?: boolean,
 *   everyRun?: boolean}} Target
 * @typedef {import('./play.js').Scenario & {name: string, load: number, targets: Target[]}} Row
 *   `load` is about how many POSTs a second it takes.
 */

/** @typedef {(bound: number, label: string, figure: Figure) => Target} MakeTarget */
/** @type {MakeTarget} */
const atLeast = (bound, label, figure) => ({ bound, label, figure, atLeast: true });
/** @type {MakeTarget} */
const atMost = (bound, label, figure) => ({ bound, label, figure });

const noDeadLetters = { ...atMost(0, 'dead letters', (run) => run.deadLetters), everyRun: true };
const noTimeouts = { ...atMost(0, 'timeouts', (run) => run.abandoned), everyRun: true };

const CAP = 200;
const roomy = { slots: Infinity, service: 50 };

/**
 * A row with a backlog that outlasts it.
 * @param {string} name
 * @param {Phase[]} phases
 * @param {Target[]} targets
 * @param {Partial<Row>} [more]
 * @returns {Row}
 */
function busy(name, phases, targets, more = {}) {
  const { seconds = 60, cap = Infinity } = more;
  const rateOf = (/** @type {Phase} */ { slots, growsTo = slots, service }) =>
    (1000 * Math.min(growsTo, cap)) / service;
  const capacity = phases.reduce((sum, phase, index) => {
    return sum + rateOf(phase) * ((phases[index + 1]?.from ?? seconds) - (phase.from ?? 0));
  }, 0);
  const backlog = Math.round(1.05 * capacity) + 2000;
  return { name, phases, targets, seconds, backlog, load: capacity / seconds, ...more };
}

/**
 * @param {number} slots
 * @param {Phase['excess']} excess
 * @param {number} mostRefused
 */
const limited = (slots, excess, mostRefused) =>
  busy(
    `${slots} slots, then ${excess}`.replace(/^1 slots/, '1 slot'),
    [{ slots, service: 50, excess }],
    [
      atLeast(95, '% goodput', (run) => goodput(run, slots)),
      atMost(mostRefused, '% refused', (run) => refused(run)),
      noDeadLetters,
    ],
  );

/**
 * @param {number} slots
 * @param {number} mostP99
 */
const queueing = (slots, mostP99) =>
  busy(
    `${slots} workers`.replace(/^1 workers/, '1 worker'),
    [{ slots, service: 50, excess: 'queue' }],
    [
      atLeast(97, '% goodput', (run) => goodput(run, slots)),
      atMost(mostP99, 'p99 / service time', (run) => p99(run) / 50),
      noTimeouts,
      noDeadLetters,
    ],
  );

/**
 * These take thousands of POSTs a second, so they run for half the time.
 * @param {string} name
 * @param {Partial<Phase>} phase
 * @param {Target[]} targets
 * @param {Partial<Row>} [more]
 */
const unlimited = (name, phase, targets, more) =>
  busy(name, [{ ...roomy, ...phase }], targets, { cap: CAP, seconds: 30, ...more });

export const CLEAN = unlimited('clean', {}, []);

const ofClean = (/** @type {number} */ bound) =>
  atLeast(bound, '% of a clean run', (run, clean) => 100 * (goodput(run, 1) / goodput(clean, 1)));

/**
 * @param {number} bound
 * @param {number} useful the share of the cap that the best sender would have on good messages
 */
const ofBest = (bound, useful = 1) =>
  atLeast(bound, '% of the best', (run) => goodput(run, CAP * useful));

/**
 * The lengths differ, since recovery depends on where the end falls between two probes.
 * @param {string} name
 * @param {Partial<Phase>} down
 * @param {number} end
 */
const outage = (name, down, end) =>
  busy(
    `outage, ${name}`,
    [roomy, { ...roomy, from: 3, slots: 0, ...down }, { ...roomy, from: end }],
    [
      // Those that made no connection show only as attempts used.
      atMost(350, 'POSTs', (run) => Math.max(tally(run, 3, end).posts, run.spentAttempts)),
      atMost(3.5, 's to 80% again', (run) => secondsToFill(run, CAP, end)),
      noDeadLetters,
    ],
    // POSTs that hang are counted once they have timed out and gone again.
    { cap: CAP, seconds: end + (down.excess === 'hang' ? 11 : 5), load: 4000 },
  );

/**
 * @param {string} name
 * @param {Phase} whole
 * @param {number} slots from 20 s to 40 s
 * @param {Target[]} targets
 */
const cut = (name, whole, slots, targets) =>
  busy(
    name,
    [whole, { ...whole, from: 20, slots }, { ...whole, from: 40 }],
    [atMost(2.5, 's to settle', (run) => secondsToSettle(run, slots, 20)), ...targets],
    { seconds: 50 },
  );

/**
 * @param {string} name
 * @param {number} count of poison messages
 * @param {number} at when the good one follows
 * @param {Target[]} targets
 * @returns {Row}
 */
function behindPoison(name, count, at, targets) {
  const published = [
    { at: 0, count, data: POISON },
    { at, count: 1 },
  ];
  return { name, phases: [roomy], cap: CAP, published, seconds: at + 11, load: 10, targets };
}

const goodOneWaits = (/** @type {number} */ bound) =>
  atMost(bound, 'ms that the good waits', (run) => Math.max(run.firstGood - run.confirmed, 0));

/** @type {Row[]} */
export const ROWS = [
  busy(
    'cold start',
    [{ slots: 200, service: 200 }],
    [
      atMost(3.5, 's to 80%', (run) => secondsToFill(run, 200)),
      atLeast(95, '% goodput', (run) => goodput(run, 200)),
      atMost(1, '% refused', (run) => refused(run)),
    ],
  ),
  limited(50, 429, 2),
  limited(50, 500, 2),
  limited(50, 'reset', 2),
  ...[4, 3, 2, 1].map((slots) => limited(slots, 429, 5)),
  queueing(8, 3),
  ...[4, 3, 2, 1].map((slots) => queueing(slots, 3.5)),
  CLEAN,
  unlimited('2% random errors', { errors: 0.02 }, [ofClean(95)]),
  unlimited('10% random errors', { errors: 0.1 }, [ofClean(87)]),
  unlimited('1% poison', {}, [ofClean(92)], { bad: [POISON, 0.01] }),
  unlimited('10% poison', {}, [ofBest(95, 0.9 / (0.9 + 0.1 * 5))], { bad: [POISON, 0.1] }),
  // Goodput swings for many minutes here, as the hanging messages come and go in waves. The best
  // sender has every slot on one kind or the other, and that shows in a short run.
  unlimited(
    '1% hang',
    {},
    [atLeast(95, '% of the best', (run) => goodput(run, CAP) + hanging(run, CAP))],
    {
      bad: [HANGS, 0.01],
      seconds: 70,
      backlog: 80_000,
      load: 600,
    },
  ),
  outage('no connection', { crashed: true }, 63),
  outage('503', { excess: 503 }, 63.7),
  outage('hanging', { excess: 'hang' }, 64.4),
  busy(
    'autoscaler',
    [{ slots: 10, growsTo: 320, service: 100, excess: 'queue' }],
    [atMost(16, 's to 80%', (run) => secondsToFill(run, 320))],
    { seconds: 20, load: 1000 },
  ),
  cut('50 slots cut to 12', { slots: 50, service: 50 }, 12, [
    atLeast(90, '% goodput while cut', (run) => goodput(run, 12, 20, 40)),
    atMost(8, '% refused while cut', (run) => refused(run, 20, 40)),
    atMost(1.5, 's to 80% again', (run) => secondsToFill(run, 50, 40)),
    noDeadLetters,
  ]),
  cut('8 workers cut to 2', { slots: 8, service: 50, excess: 'queue' }, 2, [
    atLeast(95, '% goodput while cut', (run) => goodput(run, 2, 20, 40)),
    atMost(3, 's to 80% again', (run) => secondsToFill(run, 8, 40)),
  ]),
  unlimited('lognormal latency', { sigma: 1.2 }, [ofBest(97)], { load: 2000 }),
  busy(
    '20 ms, then 200 ms',
    [
      { ...roomy, service: 20 },
      { ...roomy, from: 10, service: 200 },
    ],
    [ofBest(97)],
    { cap: CAP },
  ),
  {
    name: 'burst after a trickle',
    phases: [{ slots: 50, service: 50 }],
    published: [
      ...Array.from({ length: 300 }, (_, index) => ({ at: index / 5, count: 1 })),
      { at: 60, count: 10_000 },
    ],
    seconds: 62,
    load: 50,
    targets: [
      atMost(4, '% refused', (run) => refused(run, 60)),
      atLeast(75, '% goodput', (run) => goodput(run, 50, 60)),
    ],
  },
  behindPoison('lone poison', 1, 1, [
    goodOneWaits(50),
    atLeast(1, 'dead letters', (run) => run.deadLetters),
  ]),
  behindPoison('100 poison, a good one at once', 100, 0, [goodOneWaits(10_000)]),
  behindPoison('100 poison, a good one later', 100, 20, [goodOneWaits(10_000)]),
];
