// The statuses of all of a project's subscriptions, worst first, kept fresh within a budget.
import { pages } from './api.js';
import { record } from './history.js';
import { Live } from './live.js';
import { readStatus, worstFirst } from './status.js';

/** @typedef {import('./status.js').Status} Status */

const SHORTEST_PERIOD_MS = 2000;
const ITEMS_PER_SECOND = 500;

/** Shown at once by the next page, while that reads its own. */
let latest = { project: '', value: /** @type {Status[]} */ ([]), loaded: new Date() };

/** @param {unknown[]} [items] gives the milliseconds to rest after reading them all */
export const surveyPeriod = (items = []) =>
  Math.max(SHORTEST_PERIOD_MS, (1000 * items.length) / ITEMS_PER_SECOND);

/** @param {import('./page.js').Page} page */
async function readAll(page) {
  const { project } = page.route;
  const statuses = [];
  for await (const reply of pages(`projects/${project}/subscriptions`, 'status')) {
    if (!page.isOpen) return [];
    const batch = (reply.statuses ?? []).map(readStatus);
    record(batch);
    statuses.push(...batch);
  }
  latest = { project, value: statuses.sort(worstFirst), loaded: new Date() };
  return latest.value;
}

/** @param {import('./page.js').Page} page */
export function startSurvey(page) {
  /** @type {Live<Status[]>} */
  const survey = new Live(
    page,
    () => readAll(page),
    () => surveyPeriod(survey.value),
  );
  const { project, ...known } = latest;
  return project === page.route.project ? Object.assign(survey, known) : survey;
}
