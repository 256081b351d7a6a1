// A table with a search box, which puts one page of its rows in the document however many it has.
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { button, emptyState, table } from './controls.js';

const ROWS = 50;

/** @template {{name: string}} Item */
export class Listing {
  #query = '';
  #first = 0;
  #page;
  #form;

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {{noun: string, columns: import('./controls.js').Column[], text: (item: Item) => string,
   *   cells: (item: Item) => import('../lib/dom.js').Content[]}} form `text` is what is searched
   */
  constructor(page, form) {
    this.#page = page;
    this.#form = form;
  }

  /** @param {number} first the index of the first row to show */
  turnTo(first) {
    this.#first = first;
    this.#page.draw();
  }

  /** @param {Item[]} items */
  #matching(items) {
    const words = this.#query.toLowerCase().match(/\S+/g);
    if (!words) return items;
    return items.filter((item) => {
      const text = this.#form.text(item).toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  #search() {
    const label = `Search ${this.#form.noun}`;
    return h('input', {
      type: 'search',
      placeholder: label,
      'aria-label': label,
      'aria-keyshortcuts': '/',
      oninput: (event) => {
        this.#query = event.target.value;
        this.turnTo(0);
      },
    });
  }

  /** @param {number} total */
  #pager(total) {
    const end = Math.min(this.#first + ROWS, total);
    const range = `${count(this.#first + 1)}–${count(end)} of ${count(total)}`;
    // Not `disabled`, which would take the focus from a button as it reaches the last page.
    const turn = (/** @type {string} */ label, /** @type {number} */ to) => {
      const exists = to >= 0 && to < total;
      return button(label, () => exists && this.turnTo(to), { 'aria-disabled': `${!exists}` });
    };
    return h(
      'div',
      { class: 'actions' },
      h('span', { class: 'muted', role: 'status' }, total > ROWS ? range : `${count(total)} shown`),
      total > ROWS && [turn('Previous', this.#first - ROWS), turn('Next', this.#first + ROWS)],
    );
  }

  /** @param {Item[]} items */
  render(items) {
    const { noun, columns, cells } = this.#form;
    const matching = this.#matching(items);
    const lastPage = Math.max(Math.ceil(matching.length / ROWS) - 1, 0);
    this.#first = Math.min(this.#first, lastPage * ROWS);
    const rows = matching
      .slice(this.#first, this.#first + ROWS)
      .map((item) => ({ key: item.name, cells: cells(item) }));
    return h(
      'section',
      { class: 'card listing', 'aria-label': noun, tabindex: -1 },
      h('header', {}, this.#search(), this.#pager(matching.length)),
      rows.length > 0 ? table(columns, rows) : emptyState(`No ${noun} match`),
    );
  }
}
