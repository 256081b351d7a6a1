// The latest POSTs that failed, grouped by what the endpoint said.
import { duration, plural, secondsOf, time } from '../lib/format.js';
import { visible } from '../lib/payload.js';
import { card, emptyState, entry, table, textBlock } from './controls.js';

/** @typedef {import('../lib/status.js').Attempt} Attempt */

/** @type {import('./controls.js').Column[]} */
const COLUMNS = [
  ['Time', 'tight muted'],
  ['Message'],
  ['Attempt', 'number optional'],
  ['Took', 'number optional'],
  ['Then', 'tight optional'],
];

const keyOf = (/** @type {Attempt} */ { status, error, reply }) => [status, error, reply].join();

/** @param {Attempt} attempt */
const row = ({ time: moment, messageId, deliveryAttempt, latency, result }) => ({
  key: `${moment} ${messageId}`,
  cells: [
    time(moment),
    messageId,
    deliveryAttempt,
    duration(secondsOf(latency)),
    result.replace('_', ' '),
  ],
});

/** @param {Attempt[]} alike newest first */
function group(alike) {
  const [{ time: moment, status, error = '', reply = '' }] = alike;
  const title = status ? `HTTP ${status}` : visible(error);
  const note = plural(alike.length, 'attempt');
  return entry(
    { key: keyOf(alike[0]), moment, title, preview: visible(reply), note },
    reply && textBlock(visible(reply)),
    table(COLUMNS, alike.map(row)),
  );
}

/** @param {Attempt[]} failures newest first */
export const failuresCard = (failures) =>
  card(
    'Recent failures',
    null,
    [...new Set(failures.map(keyOf))].map((key) =>
      group(failures.filter((each) => keyOf(each) === key)),
    ),
    failures.length === 0 &&
      emptyState('No failures', 'Requests that the endpoint refuses or misses appear here.'),
  );
