// A subscription's live charts. They share one cursor, which the pointer or the arrow keys move.
import { h } from '../lib/dom.js';
import { amount, duration, time } from '../lib/format.js';
import { historyOf } from '../lib/history.js';
import { peakOf, plot } from './plot.js';

/**
 * @typedef {import('../lib/history.js').Sample} Sample
 * @typedef {{title: string, format: (value: number) => string, isForPush?: boolean,
 *   lines: (import('./plot.js').Line & {label: string})[]}} Chart
 */

const SHORTEST_SPAN_MS = 30_000;

/** @type {Chart} */
const RATE = {
  title: 'Rate',
  format: (value) => `${amount(value)}/s`,
  lines: [
    { field: 'ackRate', label: 'delivered', tone: 'main' },
    { field: 'failureRate', label: 'failed', tone: 'failing' },
  ],
};

/** @type {Chart[]} */
const CHARTS = [
  RATE,
  {
    title: 'Window',
    format: amount,
    isForPush: true,
    lines: [
      { field: 'window', label: 'allowed', tone: 'main' },
      { field: 'inFlight', label: 'in flight', tone: 'second' },
    ],
  },
  {
    title: 'Latency',
    format: duration,
    isForPush: true,
    lines: [{ field: 'latency', label: 'per request', tone: 'main' }],
  },
  { title: 'Backlog', format: amount, lines: [{ field: 'backlog', label: 'owed', tone: 'main' }] },
];

/** @param {number} peak gives a round number that is no lower */
function roundUp(peak) {
  const unit = 10 ** Math.floor(Math.log10(peak || 1));
  return unit * ([1, 2, 4, 6, 8].find((factor) => factor * unit >= peak) ?? 10);
}

/** @param {Sample[]} samples */
function spanOf(samples) {
  const to = samples.at(-1)?.time ?? 0;
  return { from: Math.min(samples[0]?.time ?? 0, to - SHORTEST_SPAN_MS), to };
}

/** @param {string} name of a subscription, whose latest rate is shown beside its recent ones */
export function sparkline(name) {
  const samples = historyOf(name).slice(-30);
  const peak = peakOf(samples, RATE.lines);
  const lines = RATE.lines.filter((line) => peakOf(samples, [line]) > 0);
  const rate = samples.at(-1)?.ackRate;
  return h(
    'span',
    { class: 'sparkline' },
    peak > 0 && plot(samples, lines, { ...spanOf(samples), top: peak }),
    h('span', { class: !rate && 'muted' }, rate === undefined ? '–' : RATE.format(rate)),
  );
}

export class Charts {
  /** @type {number | undefined} the time of the sample that is being read */
  #cursor;
  #page;
  #name;

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {string} name of the subscription
   */
  constructor(page, name) {
    this.#page = page;
    this.#name = name;
  }

  /** @param {Sample} [sample] */
  #pointAt(sample) {
    if (this.#cursor === sample?.time) return;
    this.#cursor = sample?.time;
    this.#page.draw();
  }

  /** @param {PointerEvent & {currentTarget: Element}} event */
  #onPointer({ clientX, currentTarget }) {
    const samples = historyOf(this.#name);
    const { from, to } = spanOf(samples);
    const { left, width } = currentTarget.getBoundingClientRect();
    const moment = from + ((to - from) * (clientX - left)) / width;
    this.#pointAt(samples.find((sample) => sample.time >= moment));
  }

  /** @param {KeyboardEvent} event */
  #onKey({ key }) {
    const samples = historyOf(this.#name);
    const cursor = this.#cursor ?? Infinity;
    if (key === 'ArrowRight') this.#pointAt(samples.find((sample) => sample.time > cursor));
    if (key === 'ArrowLeft')
      this.#pointAt(samples.filter((sample) => sample.time < cursor).at(-1) ?? samples[0]);
  }

  /** @type {(chart: Chart, samples: Sample[]) => Node} */
  #chart = ({ title, format, lines }, samples) => {
    const pointed = samples.find((sample) => sample.time === this.#cursor);
    const sample = pointed ?? samples.at(-1);
    const frame = { ...spanOf(samples), top: roundUp(peakOf(samples, lines)) };
    const readings = lines.map(({ field, label, tone }) => {
      const value = sample?.[field];
      const reading = h('b', {}, value === undefined ? '–' : format(value));
      return h('span', { class: tone }, reading, ' ', h('small', {}, label));
    });
    const pointer = {
      onpointermove: (/** @type {any} */ event) => this.#onPointer(event),
      onpointerleave: () => this.#pointAt(),
    };
    return h(
      'figure',
      { class: 'card chart', 'aria-label': title },
      h('figcaption', {}, h('h2', {}, title), h('p', { class: 'readings' }, readings)),
      h('p', { class: 'axis' }, format(frame.top)),
      h('div', pointer, plot(samples, lines, { ...frame, cursor: pointed?.time })),
      h(
        'p',
        { class: 'axis' },
        h('span', {}, `${duration((frame.to - frame.from) / 1000)} ago`),
        h('span', {}, pointed ? `at ${time(pointed.time)}` : 'now'),
      ),
    );
  };

  /** @param {boolean} pushes */
  render(pushes) {
    const samples = historyOf(this.#name);
    return h(
      'div',
      {
        class: 'charts',
        role: 'group',
        'aria-label': 'Charts. The left and right arrow keys read earlier values.',
        tabindex: 0,
        onkeydown: (event) => this.#onKey(event),
        onblur: () => this.#pointAt(),
      },
      CHARTS.filter(({ isForPush }) => pushes || !isForPush).map((chart) =>
        this.#chart(chart, samples),
      ),
    );
  }
}
