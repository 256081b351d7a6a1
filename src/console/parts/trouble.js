// Says why a call failed.
import { ApiError } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { time } from '../lib/format.js';
import { isRefusal } from '../lib/live.js';
import { button } from './controls.js';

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

/** @type {(error: Error, ...more: import('../lib/dom.js').Content[]) => Node} */
export const trouble = (error, ...more) =>
  h(
    'div',
    { class: 'trouble', role: 'alert', 'data-key': 'trouble' },
    h('strong', {}, titleOf(error) ?? 'That did not work'),
    h('p', {}, error.message),
    ...more,
  );

/** @param {import('../lib/live.js').Live<unknown>} live */
export const liveTrouble = ({ error, loaded, refresh }) =>
  error &&
  trouble(
    error,
    h(
      'p',
      { class: 'muted' },
      !isRefusal(error) && 'Trying again. ',
      loaded && `What follows is from ${time(loaded)}.`,
    ),
    isRefusal(error) && button('Try again', refresh),
  );
