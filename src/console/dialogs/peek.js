// Shows the oldest messages that a subscription owes, and leaves them as they are.
import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { plural, time } from '../lib/format.js';
import { idOf } from '../lib/route.js';
import { emptyState } from '../parts/controls.js';
import { messageRow } from '../parts/message.js';
import { trouble } from '../parts/trouble.js';
import { openDialog } from './dialog.js';

const MOST_SHOWN = 20;

/** @param {any} peeked */
function row({ message, state, dueTime, failedAttempts, lastError }) {
  const place = dueTime ? `due at ${time(dueTime)}` : state.toLowerCase().replaceAll('_', ' ');
  const past = failedAttempts ? `; ${plural(failedAttempts, 'failure')}, last ${lastError}` : '';
  return messageRow(message, place + past);
}

/** @param {string} name of the subscription */
export async function peek(name) {
  const body = h('div', { class: 'card' }, emptyState('Loading…'));
  openDialog(`Oldest messages in ${idOf(name)}`, body);
  try {
    const { messages } = await get(name, 'peek', { pageSize: MOST_SHOWN });
    patch(body, messages?.map(row) ?? emptyState('Nothing is waiting'));
  } catch (error) {
    patch(body, trouble(/** @type {Error} */ (error)));
  }
}
