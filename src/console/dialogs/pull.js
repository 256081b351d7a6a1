// Pulls messages as a subscriber would, and then acknowledges them or gives them back.
import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { duration, plural } from '../lib/format.js';
import { idOf } from '../lib/route.js';
import { messageRow } from '../parts/message.js';
import { field, openDialog, showFailure } from './dialog.js';

/** @typedef {{ackId: string, message: import('../parts/message.js').Message}} Received */

const READING_SECONDS = 600;

/** @type {(name: string, received: Received[], done: () => void) => Promise<void>} */
async function review(name, received, done) {
  const ackIds = received.map(({ ackId }) => ackId);
  const holdFor = (/** @type {number} */ ackDeadlineSeconds) =>
    post(name, 'modifyAckDeadline', { ackIds, ackDeadlineSeconds });
  await holdFor(READING_SECONDS);

  /** @type {Promise<unknown> | undefined} */
  let acknowledging;
  const content = [
    h('p', {}, `They are yours for ${duration(READING_SECONDS)}. Cancel gives them back.`),
    h(
      'div',
      { class: 'card' },
      received.map(({ message }) => messageRow(message)),
    ),
  ];
  const dialog = openDialog(`Pulled ${plural(received.length, 'message')}`, content, {
    label: 'Acknowledge and remove',
    isDangerous: true,
    async run() {
      await (acknowledging = post(name, 'acknowledge', { ackIds }));
      return `Acknowledged ${plural(ackIds.length, 'message')}.`;
    },
  });
  dialog.addEventListener('close', () =>
    (acknowledging?.catch(() => holdFor(0)) ?? holdFor(0)).then(done, (error) =>
      showFailure('Give the messages back', error),
    ),
  );
}

/** @type {(name: string, done: () => void) => void} */
export function pull(name, done) {
  const limit = field(
    'At most',
    h('input', { name: 'limit', type: 'number', min: 1, max: 100, value: 10, required: true }),
    'A message that you give back has used one delivery attempt. Peek uses none.',
  );
  const dialog = openDialog(`Pull from ${idOf(name)}`, limit, {
    label: 'Pull',
    async run(values) {
      const request = { maxMessages: Number(values.limit), returnImmediately: true };
      const received = (await post(name, 'pull', request)).receivedMessages;
      if (!received) return 'No message is ready to be pulled.';
      dialog.close(); // first, so that the next dialog gives the focus back to the page
      await review(name, received, done);
    },
  });
}
