// The health of every subscription in a project, or of one topic's, worst first.
import { publish } from '../dialogs/publish.js';
import { newSubscription } from '../dialogs/subscription.js';
import { newTopic } from '../dialogs/topic.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, duration, plural } from '../lib/format.js';
import { Live } from '../lib/live.js';
import { fullName, idOf } from '../lib/route.js';
import { HEALTHS } from '../lib/status.js';
import { startSurvey, surveyPeriod } from '../lib/survey.js';
import { sparkline } from '../parts/charts.js';
import { badge, button, emptyState, heading, resourceLink } from '../parts/controls.js';
import { Listing } from '../parts/listing.js';
import { liveTrouble } from '../parts/trouble.js';

/**
 * @typedef {import('../lib/status.js').Status} Status
 * @typedef {import('../lib/status.js').Health} Health
 */

const FORM = {
  noun: 'subscriptions',
  /** @type {import('../parts/controls.js').Column[]} */
  columns: [
    ['Health', 'tight'],
    ['Subscription', 'name'],
    ['Topic', 'optional secondary'],
    ['Delivered', 'number optional'],
    ['Backlog', 'number'],
    ['Oldest', 'number optional'],
  ],
  text: (/** @type {Status} */ { name, topic, health, reason }) =>
    `${idOf(name)} ${idOf(topic)} ${health} ${reason}`,
  cells: (/** @type {Status} */ { name, topic, health, reason, backlog, oldestAge }) => [
    badge(health),
    [resourceLink(name), h('p', { class: 'muted' }, reason)],
    resourceLink(topic),
    sparkline(name),
    h('span', { class: !backlog && 'muted' }, count(backlog)),
    backlog ? duration(oldestAge) : h('span', { class: 'muted' }, '–'),
  ],
};

/** @type {(statuses: Status[], chosen: Health | '', choose: (health: Health | '') => void) => Node} */
const tiles = (statuses, chosen, choose) =>
  h(
    'div',
    { class: 'tiles', role: 'group', 'aria-label': 'Show only' },
    HEALTHS.map((health) => {
      const total = statuses.filter((status) => status.health === health).length;
      const props = {
        class: total > 0 ? health : 'none',
        'aria-pressed': `${health === chosen}`,
        onclick: () => choose(health === chosen ? '' : health),
      };
      return h('button', props, badge(health), ' ', h('b', {}, count(total)));
    }),
  );

/** @param {Status[]} statuses */
function summary(statuses) {
  const owed = statuses.reduce((sum, { backlog }) => sum + backlog, 0);
  const period = duration(surveyPeriod(statuses) / 1000);
  return `${plural(statuses.length, 'subscription')}, ${plural(owed, 'message')} owed. Updated every ${period}.`;
}

/** @type {(project: string, topic: string) => Node} */
const noSubscriptions = (project, topic) =>
  topic
    ? emptyState(
        'Nothing in this project subscribes to this topic',
        'A subscription gets only what is published after it is made.',
      )
    : emptyState(
        'No subscriptions yet',
        'Programs publish to a topic, and each of its subscriptions delivers a copy.',
        button('Start with a topic', () => newTopic(project)),
      );

/** @param {import('../lib/page.js').Page} page */
export function subscriptionsPage(page) {
  const { project, id } = page.route;
  const topic = id && fullName(project, 'topics', id);
  const existence = topic ? new Live(page, () => get(topic)) : undefined;
  const survey = startSurvey(page);
  const listing = new Listing(page, FORM);
  /** @type {Health | ''} */
  let chosen = '';

  /** @param {Health | ''} health */
  function choose(health) {
    chosen = health;
    listing.turnTo(0);
  }

  /** @param {Status[]} statuses */
  const body = (statuses) => [
    tiles(statuses, chosen, choose),
    listing.render(chosen ? statuses.filter(({ health }) => health === chosen) : statuses),
  ];

  return () => {
    const statuses = survey.value?.filter((status) => !topic || status.topic === topic);
    return [
      heading(
        id || 'Subscriptions',
        [topic && 'Topic. ', statuses ? summary(statuses) : !survey.error && 'Loading…'],
        topic && button('Publish', () => publish(topic, survey.refresh)),
        button('New subscription', () => newSubscription(project, topic), { class: 'primary' }),
      ),
      liveTrouble(existence?.error ? existence : survey),
      statuses && (statuses.length > 0 ? body(statuses) : noSubscriptions(project, topic)),
    ];
  };
}
