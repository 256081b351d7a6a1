// Says why a call failed.
import { ApiError } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { time } from '../lib/format.js';

/** @type {Record<number, string>} by HTTP status */
const TITLES = {
  0: 'The gateway is not answering',
  401: 'A valid token is needed',
  403: 'Permission denied',
  404: 'Not found',
  503: 'The gateway cannot serve this now',
};

/** @param {Error} error */
function titleOf(error) {
  if (!(error instanceof ApiError)) return undefined;
  const isRedisAway = error.code === 503 && error.message.includes('Redis');
  return isRedisAway ? 'The gateway cannot reach Redis' : TITLES[error.code];
}

/** @type {(error: Error, note?: string) => Node} */
export const trouble = (error, note) =>
  h(
    'div',
    { class: 'trouble', role: 'alert', 'data-key': 'trouble' },
    h('strong', {}, titleOf(error) ?? 'That did not work'),
    h('p', {}, error.message),
    note && h('p', { class: 'muted' }, note),
  );

/** @param {import('../lib/live.js').Live<unknown>} live */
export function liveTrouble({ error, loaded }) {
  const isPassing = error instanceof ApiError && (error.code === 0 || error.code >= 500);
  const notes = [isPassing && 'Trying again.', loaded && `What follows is from ${time(loaded)}.`];
  return error && trouble(error, notes.filter(Boolean).join(' '));
}
