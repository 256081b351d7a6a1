// The bar above every page.
import { chooseProject } from '../dialogs/project.js';
import { forgetToken, hasToken } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { link } from '../lib/route.js';
import { button } from './controls.js';

function signOut() {
  forgetToken();
  location.reload(); // drops all that was read with it
}

/** @param {import('../lib/route.js').Route} route */
export function masthead({ project, collection }) {
  const tab = (/** @type {string} */ title, target = title.toLowerCase()) =>
    h(
      'a',
      {
        href: link(`projects/${project}/${target}`),
        'aria-current': target === collection && 'page',
      },
      title,
    );
  return [
    h('span', { class: 'brand' }, h('img', { src: 'icon.svg', alt: '' }), 'Penstock'),
    project && h('nav', { 'aria-label': 'Sections' }, tab('Subscriptions'), tab('Topics')),
    h(
      'div',
      { class: 'actions' },
      project && button(`Project: ${project}`, chooseProject, { class: 'quiet' }),
      hasToken() && button('Sign out', signOut, { class: 'quiet' }),
    ),
  ];
}
