// A subscription's settings in words, and its totals.
import { h } from '../lib/dom.js';
import { count, duration, plural, secondsOf } from '../lib/format.js';
import { visible } from '../lib/payload.js';
import { card, facts, resourceLink, textBlock } from './controls.js';

const code = (/** @type {string} */ text) => text && h('code', {}, visible(text));
const span = (/** @type {string} */ text) => duration(secondsOf(text));

/** @param {any} subscription as the API gives it */
export function settingsCard(subscription) {
  const { pushConfig, retryPolicy: retry, deadLetterPolicy: dead, delivery } = subscription;
  const json = visible(JSON.stringify(subscription, null, 2));
  return card(
    'Settings',
    null,
    facts([
      ['Endpoint', code(pushConfig?.pushEndpoint) || 'None: subscribers pull'],
      ['Filter', code(subscription.filter)],
      ['Ack deadline', duration(subscription.ackDeadlineSeconds)],
      ['Retries', retry && `After ${span(retry.minimumBackoff)} to ${span(retry.maximumBackoff)}`],
      [
        'Dead letters',
        dead && [
          ['To ', resourceLink(dead.deadLetterTopic)],
          ` after ${plural(dead.maxDeliveryAttempts, 'attempt')}`,
        ],
      ],
      ['Retention', span(subscription.messageRetentionDuration)],
      ['Acked messages', subscription.retainAckedMessages && 'Kept for a seek'],
      ['Ordering', subscription.enableMessageOrdering && 'By key'],
      ['In flight', delivery?.maxInFlight && `At most ${count(delivery.maxInFlight)}`],
      ['Per second', delivery?.maxPerSecond && `At most ${delivery.maxPerSecond}`],
    ]),
    h('details', {}, h('summary', {}, 'All, as JSON'), textBlock(json)),
  );
}

/** @param {import('../lib/status.js').Status} status */
export const totalsCard = ({ acked, failed, deadLettered, expired }) =>
  card(
    'Totals',
    null,
    facts([
      ['Delivered', count(acked)],
      ['Failed attempts', count(failed)],
      ['Dead-lettered', count(deadLettered)],
      ['Expired', count(expired)],
    ]),
  );
