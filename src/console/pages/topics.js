// A project's topics, each with how its subscriptions are doing.
import { publish } from '../dialogs/publish.js';
import { newTopic } from '../dialogs/topic.js';
import { list } from '../lib/api.js';
import { count, plural } from '../lib/format.js';
import { Live } from '../lib/live.js';
import { idOf } from '../lib/route.js';
import { startSurvey, surveyPeriod } from '../lib/survey.js';
import { badge, button, emptyState, heading, resourceLink } from '../parts/controls.js';
import { Listing } from '../parts/listing.js';
import { liveTrouble } from '../parts/trouble.js';

/** @typedef {{name: string}} Topic */

/** @type {import('../parts/controls.js').Column[]} */
const COLUMNS = [
  ['Topic', 'name'],
  ['Worst subscription', 'tight'],
  ['Subscriptions', 'number optional'],
  ['Backlog', 'number optional'],
  ['Action', 'number'],
];

/** @param {import('../lib/page.js').Page} page */
export function topicsPage(page) {
  const { project } = page.route;
  const survey = startSurvey(page);
  /** @type {Live<Topic[]>} */
  const topics = new Live(
    page,
    () => list(`projects/${project}/topics`, 'topics'),
    () => 5 * surveyPeriod(topics.value),
  );

  /** @param {Topic} topic */
  function cells({ name }) {
    const statuses = survey.value?.filter(({ topic }) => topic === name);
    return [
      resourceLink(name),
      statuses?.[0] && badge(statuses[0].health),
      statuses && count(statuses.length),
      statuses && count(statuses.reduce((sum, { backlog }) => sum + backlog, 0)),
      button('Publish', () => publish(name, survey.refresh), {
        'aria-label': `Publish to ${idOf(name)}`,
      }),
    ];
  }
  const text = (/** @type {Topic} */ { name }) => idOf(name);
  const listing = new Listing(page, { noun: 'topics', columns: COLUMNS, text, cells });

  return () => [
    heading(
      'Topics',
      topics.value ? `${plural(topics.value.length, 'topic')}.` : !topics.error && 'Loading…',
      button('New topic', () => newTopic(project), { class: 'primary' }),
    ),
    liveTrouble(topics.error ? topics : survey),
    topics.value?.length === 0
      ? emptyState('No topics yet', 'A topic is where programs publish their messages.')
      : topics.value && listing.render(topics.value),
  ];
}
