// Seeks a subscription, once its operator has read what that loses.
import { get, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { plural, time } from '../lib/format.js';
import { fullName, idOf, projectOf } from '../lib/route.js';
import { choice, field, openDialog } from './dialog.js';

/** @typedef {{request: object, effect: string}} Plan */

/** Later than any publish, whatever this computer's clock says. */
const END_OF_TIME = '2200-01-01T00:00:00Z';

/** @type {(name: string, values: import('./dialog.js').Values) => Plan} */
function plan(name, { target, moment, snapshot }) {
  if (target === 'end')
    return { request: { time: END_OF_TIME }, effect: 'All of them will be discarded.' };
  if (target === 'snapshot')
    return {
      request: { snapshot: fullName(projectOf(name), 'snapshots', snapshot.trim()) },
      effect: `Those that were acknowledged in the snapshot ${snapshot} will be discarded, and all else since then is delivered again.`,
    };
  return {
    request: { time: new Date(moment).toISOString() },
    effect: `Those published before ${time(moment)} will be discarded, and later ones that are still kept are delivered again.`,
  };
}

/** @type {(name: string, backlog: number, plan: Plan, done: () => void) => void} */
function confirmSeek(name, backlog, { request, effect }, done) {
  const content = [
    h('p', {}, `${idOf(name)} owes ${plural(backlog, 'message')}. ${effect}`),
    h('p', {}, 'Discarded messages are neither delivered nor dead-lettered.'),
  ];
  openDialog('Discard messages?', content, {
    label: 'Discard and seek',
    isDangerous: true,
    async run() {
      await post(name, 'seek', request);
      done();
      return `The seek of ${idOf(name)} is done.`;
    },
  });
}

/** @type {(name: string, done: () => void) => void} */
export function seek(name, done) {
  const moment = h('input', { name: 'moment', type: 'datetime-local', step: 1, required: true });
  const snapshot = h('input', { name: 'snapshot', required: true, disabled: true });
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    moment.disabled = target.value !== 'time';
    snapshot.disabled = target.value !== 'snapshot';
  }
  const radio = { type: 'radio', name: 'target', oninput };
  const content = [
    h(
      'fieldset',
      {},
      h('legend', {}, 'Go to'),
      choice('A time', { ...radio, value: 'time', checked: true }),
      choice('A snapshot', { ...radio, value: 'snapshot' }),
      choice('The end, skipping all that waits', { ...radio, value: 'end' }),
    ),
    field('Local time', moment, 'Acknowledged messages come back only if they were kept.'),
    field('Snapshot name', snapshot),
  ];
  const dialog = openDialog(`Seek ${idOf(name)}`, content, {
    label: 'Continue',
    async run(values) {
      const { backlog = 0 } = await get(name, 'status');
      if (!dialog.open) return;
      dialog.close(); // first, so that the next dialog gives the focus back to the page
      confirmSeek(name, Number(backlog), plan(name, values), done);
    },
  });
}
