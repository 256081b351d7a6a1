// The latest POSTs that failed, each with what the endpoint said.
import { h } from '../lib/dom.js';
import { duration, secondsOf, time } from '../lib/format.js';
import { visible } from '../lib/payload.js';
import { card, emptyState, table } from './controls.js';

/** @type {import('./controls.js').Column[]} */
const COLUMNS = [
  ['Time', 'tight muted'],
  ['Reply'],
  ['Message', 'tight muted optional'],
  ['Attempt', 'number optional'],
  ['Took', 'number optional'],
  ['Then', 'tight'],
];

/** @param {import('../lib/status.js').Attempt} attempt */
const row = ({
  time: moment,
  messageId,
  deliveryAttempt,
  status,
  error,
  latency,
  reply,
  result,
}) => ({
  key: `${moment} ${messageId}`,
  cells: [
    time(moment),
    [
      h('b', {}, status ? `HTTP ${status}` : visible(error ?? '')),
      reply && [' ', h('code', {}, visible(reply))],
    ],
    messageId,
    deliveryAttempt,
    duration(secondsOf(latency)),
    result.replace('_', ' '),
  ],
});

/** @param {import('../lib/status.js').Attempt[]} failures */
export const failuresCard = (failures) =>
  card(
    'Recent failures',
    null,
    failures.length > 0
      ? table(COLUMNS, failures.map(row))
      : emptyState('No failures', 'Requests that the endpoint refuses or misses appear here.'),
  );
