// Calls the gateway's REST API with the caller's token, which is kept for this tab alone.

const TOKEN_KEY = 'penstock-token';
const READ_TIMEOUT_MS = 10_000;
const PAGE_SIZE = 500;

let onUnauthenticated = () => {};

export class ApiError extends Error {
  /**
   * @param {number} code the HTTP status, or 0 if the gateway did not answer
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const hasToken = () => TOKEN_KEY in sessionStorage;
export const keepToken = (/** @type {string} */ token) => sessionStorage.setItem(TOKEN_KEY, token);
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

/** @param {() => void} listener */
export function whenUnauthenticated(listener) {
  onUnauthenticated = listener;
}

/**
 * @typedef {{verb?: string, query?: Record<string, string | number>, body?: object}} Details
 *   `verb` is a custom method, such as "status".
 * @param {string} method
 * @param {string} name of a resource or collection, such as projects/shop/topics
 * @param {Details} [details]
 * @returns {Promise<any>}
 */
async function call(method, name, { verb, query = {}, body } = {}) {
  const path = name.split('/').map(encodeURIComponent).join('/');
  const url = new URL(`../v1/${path}${verb ? `:${verb}` : ''}`, location.href);
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, String(value));
  const token = sessionStorage.getItem(TOKEN_KEY);

  const response = await fetch(url, {
    method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body: JSON.stringify(body),
    cache: 'no-store',
    // A seek or a redrive rightly takes long.
    signal: method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
  }).catch(() => undefined);
  const reply = await response?.json().catch(() => undefined);
  if (response?.ok && reply) return reply;

  if (response?.status === 401) {
    if (token === sessionStorage.getItem(TOKEN_KEY)) forgetToken();
    if (!hasToken()) onUnauthenticated();
  }
  if (response && reply?.error) throw new ApiError(response.status, reply.error.message);
  throw new ApiError(
    0,
    response && !response.ok
      ? `Something between here and the gateway answered with HTTP ${response.status}.`
      : `No reply came from ${location.host}.`,
  );
}

/** @type {(name: string, verb?: string, query?: Details['query']) => Promise<any>} */
export const get = (name, verb, query) => call('GET', name, { verb, query });

/** @type {(name: string, verb: string, body?: object) => Promise<any>} */
export const post = (name, verb, body = {}) => call('POST', name, { verb, body });

/** @type {(name: string, body: object) => Promise<any>} */
export const create = (name, body) => call('PUT', name, { body });

/**
 * Yields the replies of a list, asking for each only when the one before has been used.
 * @param {string} name
 * @param {string} [verb]
 */
export async function* pages(name, verb, pageSize = PAGE_SIZE) {
  let pageToken = '';
  do {
    const reply = await get(name, verb, { pageSize, pageToken });
    yield reply;
    pageToken = reply.nextPageToken;
  } while (pageToken);
}

/**
 * @param {string} name
 * @param {string} field of each reply, which holds the items
 * @returns {Promise<any[]>}
 */
export async function list(name, field) {
  const items = [];
  for await (const reply of pages(name)) items.push(...(reply[field] ?? []));
  return items;
}
