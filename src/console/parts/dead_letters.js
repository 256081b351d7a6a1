// What a subscription gave up on, and why.
import { confirmRedrive } from '../dialogs/redrive.js';
import { newSubscription } from '../dialogs/subscription.js';
import { DeadLetterSearch } from '../lib/dead_letter_search.js';
import { h } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { Live } from '../lib/live.js';
import { idOf, projectOf } from '../lib/route.js';
import { button, card, emptyState, resourceLink } from './controls.js';
import { messageRow } from './message.js';
import { liveTrouble } from './trouble.js';

/** @typedef {import('../lib/dead_letter_search.js').Found} Found */

const PERIOD_MS = 4000;
const TITLE = 'Dead letters';

export class DeadLetters {
  #name;
  #search;
  #found;

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {string} name of the subscription
   */
  constructor(page, name) {
    this.#name = name;
    this.#search = new DeadLetterSearch(name);
    this.#found = new Live(
      page,
      () => this.#search.run(),
      () => PERIOD_MS,
    );
  }

  /** @param {string} [topic] the subscription's dead-letter topic */
  follow(topic = '') {
    if (topic === this.#search.topic) return;
    this.#search.topic = topic;
    this.#found.value = undefined;
    this.#found.refresh();
  }

  /** @type {(found: Found, messageId?: string) => void} */
  #redrive = ({ holder }, messageId) =>
    confirmRedrive({ name: this.#name, holder, messageId }, this.#found.refresh);

  /** @param {Found} found */
  #holderChoice({ holders, holder }) {
    if (holders.length === 1) return resourceLink(holder);
    const choose = (/** @type {any} */ event) => {
      this.#search.holder = event.target.value;
      this.#found.refresh();
    };
    return h(
      'select',
      { 'aria-label': 'Subscription that holds the dead letters', oninput: choose },
      holders.map((name) => h('option', { value: name, selected: name === holder }, idOf(name))),
    );
  }

  /** @param {Found} found */
  #letters(found) {
    const { letters, isAll } = found;
    const rows = letters.map(({ message, cause, attempts }) =>
      messageRow(
        message,
        `${cause}, after ${plural(attempts, 'attempt')}`,
        button('Redrive this one', () => this.#redrive(found, message.messageId)),
      ),
    );
    const extent = isAll ? 'Held in ' : `The oldest ${count(rows.length)} of those held in `;
    return [
      rows.length > 0
        ? rows
        : emptyState(isAll ? 'No dead letters' : 'None among the oldest that were searched'),
      h('footer', {}, rows.length > 0 ? extent : 'Looked in ', this.#holderChoice(found)),
    ];
  }

  #noHolder() {
    const { topic } = this.#search;
    return emptyState(
      `${idOf(topic)} has no subscription`,
      'Give it one, to hold dead letters where they can be read and sent back.',
      button('Create one', () => newSubscription(projectOf(topic), topic)),
    );
  }

  render() {
    if (!this.#search.topic) {
      const explanation = 'A message that keeps failing is retried until its retention ends.';
      return card(TITLE, null, emptyState('No dead-letter topic', explanation));
    }
    const found = this.#found.value;
    const mayHaveSome = found && (found.letters.length > 0 || !found.isAll);
    return card(
      TITLE,
      mayHaveSome && button('Redrive all', () => this.#redrive(found), { class: 'primary' }),
      liveTrouble(this.#found),
      found && (found.holder ? this.#letters(found) : this.#noHolder()),
    );
  }
}
