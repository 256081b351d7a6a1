// Sends dead letters back to the subscription that gave up on them.
import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { idOf } from '../lib/route.js';
import { field, openDialog } from './dialog.js';

/**
 * @param {{name: string, holder: string, messageId?: string}} letters all, if there is no ID
 * @param {() => void} done
 */
export function confirmRedrive({ name, holder, messageId }, done) {
  const subject = messageId ? 'It goes' : 'They go';
  const content = [
    h('p', {}, `${subject} from ${idOf(holder)} back to ${idOf(name)} alone, with fresh attempts.`),
    !messageId &&
      field(
        'Filter',
        h('input', { name: 'filter', placeholder: 'attributes.type = "paid"' }),
        'Leave it empty to send them all.',
      ),
  ];
  openDialog(messageId ? 'Redrive this dead letter' : 'Redrive dead letters', content, {
    label: 'Redrive',
    async run({ filter }) {
      const messageIds = messageId ? [messageId] : [];
      const request = { deadLetterSubscription: holder, filter, messageIds };
      const { redriven = 0 } = await post(name, 'redrive', request);
      done();
      return `Sent ${plural(Number(redriven), 'dead letter')} back to ${idOf(name)}.`;
    },
  });
}
