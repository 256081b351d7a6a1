// The small pieces that every page is made of.
import { byId, h } from '../lib/dom.js';
import { time } from '../lib/format.js';
import { idOf, link, projectOf } from '../lib/route.js';

/** @typedef {import('../lib/dom.js').Content} Content */

const ANNOUNCEMENT_MS = 6000;
let announcementTimer = 0;

/** @type {(label: string, onclick: () => unknown, props?: import('../lib/dom.js').Props) => Node} */
export const button = (label, onclick, props) =>
  h('button', { type: 'button', onclick, ...props }, label);

/** @param {import('../lib/status.js').Health} health */
export const badge = (health) =>
  h('span', { class: `badge ${health}` }, health[0].toUpperCase() + health.slice(1));

/** @param {string} name of a topic or subscription; that of a deleted topic leads nowhere */
export const resourceLink = (name) =>
  projectOf(name) ? h('a', { href: link(name) }, idOf(name)) : 'a deleted topic';

/** @type {(title: Content, subtitle: Content, ...actions: Content[]) => Node} */
export const heading = (title, subtitle, ...actions) =>
  h(
    'div',
    { class: 'heading', 'data-key': 'heading' },
    h('div', {}, h('h1', {}, title), h('p', {}, subtitle)),
    h('div', { class: 'actions' }, ...actions),
  );

/** @type {(title: string, actions: Content, ...content: Content[]) => Node} */
export const card = (title, actions, ...content) =>
  h(
    'section',
    { class: 'card', 'aria-label': title, 'data-key': title, tabindex: -1 },
    h('header', {}, h('h2', {}, title), h('div', { class: 'actions' }, actions)),
    ...content,
  );

/** @type {(title: string, explanation?: string, action?: Content) => Node} */
export const emptyState = (title, explanation, action) =>
  h(
    'div',
    { class: 'empty', 'data-key': 'empty' },
    h('strong', {}, title),
    explanation && h('p', {}, explanation),
    action,
  );

/**
 * A line that opens to show more.
 * @param {{key: string, moment: string, title?: string, preview: string, note?: string}} line
 * @param {...Content} content
 */
export const entry = ({ key, moment, title, preview, note }, ...content) =>
  h(
    'details',
    { class: 'entry', 'data-key': key },
    h(
      'summary',
      {},
      h('time', { class: 'muted' }, time(moment)),
      title && h('b', {}, title),
      h('code', {}, preview),
      note && h('span', {}, note),
    ),
    h('div', {}, ...content),
  );

/** @param {string} text which may be long enough to scroll */
export const textBlock = (text) => h('pre', { tabindex: 0 }, text);

/** @param {[term: string, value: Content][]} pairs those with no value are left out */
export const facts = (pairs) =>
  h(
    'dl',
    { class: 'facts' },
    pairs.map(([term, value]) => value && [h('dt', {}, term), h('dd', {}, value)]).flat(),
  );

/**
 * @typedef {[title: string, classes?: string]} Column
 * @param {Column[]} columns
 * @param {{key: string, cells: Content[]}[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map(([title, classes]) => h('th', { class: classes }, title));
  const body = rows.map(({ key, cells }) =>
    h(
      'tr',
      { 'data-key': key },
      cells.map((cell, index) => h('td', { class: columns[index][1] }, cell)),
    ),
  );
  return h('table', {}, h('thead', {}, h('tr', {}, titles)), h('tbody', {}, body));
}

/** @param {string} text says for a moment, to screen readers too, what an action did */
export function announce(text) {
  const region = byId('announcement');
  region.replaceChildren(h('p', {}, text));
  clearTimeout(announcementTimer);
  announcementTimer = window.setTimeout(() => region.replaceChildren(), ANNOUNCEMENT_MS);
}
