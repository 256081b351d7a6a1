// One subscription: how it is doing and why, and all that can be done to it.
import { showFailure } from '../dialogs/dialog.js';
import { peek } from '../dialogs/peek.js';
import { publish } from '../dialogs/publish.js';
import { pull } from '../dialogs/pull.js';
import { seek } from '../dialogs/seek.js';
import { get, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { time } from '../lib/format.js';
import { record } from '../lib/history.js';
import { Live } from '../lib/live.js';
import { fullName, idOf, projectOf } from '../lib/route.js';
import { readStatus } from '../lib/status.js';
import { Charts } from '../parts/charts.js';
import { announce, badge, button, heading, resourceLink } from '../parts/controls.js';
import { DeadLetters } from '../parts/dead_letters.js';
import { failuresCard } from '../parts/failures.js';
import { settingsCard, totalsCard } from '../parts/settings.js';
import { liveTrouble } from '../parts/trouble.js';

/** @typedef {import('../lib/status.js').Status} Status */

const PERIOD_MS = 1000;

/** @param {Status} status */
const diagnosis = ({ health, reason, summary, advice, nextAttempt }) =>
  h(
    'section',
    { class: `card diagnosis ${health}`, 'aria-label': 'Diagnosis' },
    h('h2', {}, badge(health), ' ', reason),
    h('p', {}, summary, nextAttempt && ` The next attempt is at ${time(nextAttempt)}.`),
    advice && h('p', { class: 'advice' }, h('b', {}, 'What to do'), ' ', advice),
  );

/** @type {(status: Status, refresh: () => void) => Promise<void>} */
async function togglePause({ name, isPaused }, refresh) {
  try {
    await post(name, isPaused ? 'resume' : 'pause');
    announce(`${isPaused ? 'Resumed' : 'Paused'} ${idOf(name)}.`);
    refresh();
  } catch (error) {
    showFailure(`${isPaused ? 'Resume' : 'Pause'} ${idOf(name)}`, /** @type {Error} */ (error));
  }
}

/** @type {(status: Status, refresh: () => void) => import('../lib/dom.js').Content} */
const actions = (status, refresh) => [
  projectOf(status.topic) && button('Publish', () => publish(status.topic, refresh)),
  button('Peek', () => peek(status.name)),
  !status.pushes && button('Pull', () => pull(status.name, refresh)),
  button('Seek', () => seek(status.name, refresh)),
  button(status.isPaused ? 'Resume' : 'Pause', () => togglePause(status, refresh), {
    class: status.isPaused && 'primary',
  }),
];

/** @param {string} name */
async function loadStatus(name) {
  const status = readStatus(await get(name, 'status'));
  record([status]);
  return status;
}

/** @param {import('../lib/page.js').Page} page */
export function subscriptionPage(page) {
  const { project, id } = page.route;
  const name = fullName(project, 'subscriptions', id);
  const charts = new Charts(page, name);
  const deadLetters = new DeadLetters(page, name);
  const liveStatus = new Live(
    page,
    () => loadStatus(name),
    () => PERIOD_MS,
  );
  const liveSettings = new Live(page, async () => {
    const settings = await get(name);
    deadLetters.follow(settings.deadLetterPolicy?.deadLetterTopic);
    return settings;
  });

  return () => {
    const status = liveStatus.value;
    const settings = liveSettings.value;
    const trouble = liveTrouble(liveStatus.error || settings ? liveStatus : liveSettings);
    if (!status || !settings) return [heading(id, !trouble && 'Loading…'), trouble];
    return [
      heading(
        id,
        [`${status.pushes ? 'Push' : 'Pull'} subscription of `, resourceLink(status.topic)],
        actions(status, liveStatus.refresh),
      ),
      trouble,
      diagnosis(status),
      charts.render(status.pushes),
      h(
        'div',
        { class: 'columns' },
        h('div', {}, status.pushes && failuresCard(status.failures), deadLetters.render()),
        h('div', {}, totalsCard(status), settingsCard(settings)),
      ),
    ];
  };
}
