// Shows the page that the address names, in the project that it names.
import { askForToken } from './dialogs/token.js';
import { whenUnauthenticated } from './lib/api.js';
import { byId, patch } from './lib/dom.js';
import { Page } from './lib/page.js';
import { parseRoute } from './lib/route.js';
import { subscriptionPage } from './pages/subscription.js';
import { subscriptionsPage } from './pages/subscriptions.js';
import { topicsPage } from './pages/topics.js';
import { welcomePage } from './pages/welcome.js';
import { masthead } from './parts/masthead.js';

/** @type {Page | undefined} */
let current;

/** @param {import('./lib/route.js').Route} route */
function choosePage({ project, collection, id }) {
  if (!project) return welcomePage;
  if (collection === 'topics') return id ? subscriptionsPage : topicsPage;
  return id ? subscriptionPage : subscriptionsPage;
}

function show() {
  const route = parseRoute(location.hash);
  document.title = [route.id, route.project, 'Penstock'].filter(Boolean).join(' · ');
  patch(byId('masthead'), masthead(route));
  current?.close();
  current = new Page(byId('page'), route, choosePage(route));
}

addEventListener('hashchange', () => {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
  show();
  byId('page').focus();
  scrollTo(0, 0);
});

addEventListener('keydown', (event) => {
  const search = document.querySelector('input[type=search]');
  if (event.key !== '/' || !(search instanceof HTMLElement)) return;
  if (document.activeElement?.closest('input, dialog')) return;
  event.preventDefault();
  search.focus();
});

whenUnauthenticated(() => askForToken(show));
show();
