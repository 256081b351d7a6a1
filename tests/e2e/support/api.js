// A client of the REST API. A path that does not start with "/" is relative to the project.
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { until } from './until.js';

export const PROJECT = 'test';

/** @typedef {string | Buffer | {data?: string | Buffer, [field: string]: unknown}} Message */
/** @typedef {{status: number, headers: http.IncomingHttpHeaders, body: any}} Reply */

export const topicName = (/** @type {string} */ id) => `projects/${PROJECT}/topics/${id}`;
export const subscriptionName = (/** @type {string} */ id) =>
  `projects/${PROJECT}/subscriptions/${id}`;

/** "0", "1", "2" and so on, padded with spaces to `size`. */
export const numbered = (/** @type {number} */ count, size = 0) =>
  Array.from({ length: count }, (_, index) => String(index).padEnd(size));

/** @param {Message} message */
export function encodeMessage(message) {
  const fields =
    typeof message === 'string' || Buffer.isBuffer(message) ? { data: message } : message;
  return { ...fields, data: Buffer.from(fields.data ?? '').toString('base64') };
}

export class ApiError extends Error {
  /** @param {Reply} reply */
  constructor({ status, body }) {
    super(body?.error?.message ?? `HTTP ${status}`);
    this.code = status;
    this.status = body?.error?.status;
  }
}

export class Api {
  #agent = new http.Agent({ keepAlive: true });

  /** @param {string} origin */
  constructor(origin, project = PROJECT) {
    this.origin = origin;
    this.project = project;
  }

  /**
   * Gives the reply whatever its status. A string or Buffer is sent as it is, all else as JSON.
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   * @returns {Promise<Reply>}
   */
  async request(method, path, body) {
    /** @type {http.IncomingMessage} */
    const response = await new Promise((resolve, reject) => {
      const request = http.request(this.origin, {
        method,
        path: path.startsWith('/') ? path : `/v1/projects/${this.project}/${path}`,
        headers: { 'content-type': 'application/json' },
        agent: this.#agent,
        timeout: 60_000,
      });
      request.on('response', resolve).on('error', reject);
      request.on('timeout', () => request.destroy(new Error(`no reply to ${method} ${path}`)));
      request.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    });
    const { statusCode: status = 0, headers } = response;
    const text = (await buffer(response)).toString();
    const isJson = headers['content-type']?.startsWith('application/json');
    return { status, headers, body: isJson ? JSON.parse(text) : text };
  }

  /**
   * Gives the body of a 200, and throws an ApiError for anything else.
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   */
  async call(method, path, body) {
    const reply = await this.request(method, path, body);
    if (reply.status !== 200) throw new ApiError(reply);
    return reply.body;
  }

  get = (/** @type {string} */ path) => this.call('GET', path);
  delete = (/** @type {string} */ path) => this.call('DELETE', path);
  put = (/** @type {string} */ path, body = {}) => this.call('PUT', path, body);
  post = (/** @type {string} */ path, body = {}) => this.call('POST', path, body);
  patch = (/** @type {string} */ path, body = {}) => this.call('PATCH', path, body);

  /**
   * Follows a list to its end, and gives `field` of each page.
   * @param {string} path
   * @param {string} field
   * @param {number} pageSize
   */
  async pages(path, field, pageSize) {
    const pages = [];
    let token = '';
    do {
      const reply = await this.get(`${path}?pageSize=${pageSize}&pageToken=${token}`);
      pages.push(reply[field] ?? []);
      token = encodeURIComponent(reply.nextPageToken ?? '');
    } while (token);
    return pages;
  }

  /**
   * Publishes in as many calls as the limit of 1,000 messages takes.
   * @param {string} topic
   * @param {Message[]} messages
   * @returns {Promise<string[]>} their IDs
   */
  async publish(topic, messages) {
    const ids = [];
    for (let start = 0; start < messages.length; start += 1000) {
      const batch = messages.slice(start, start + 1000).map(encodeMessage);
      ids.push(...(await this.post(`topics/${topic}:publish`, { messages: batch })).messageIds);
    }
    return ids;
  }

  /**
   * What is ready now, each with its data as `text` too.
   * @param {string} subscription
   * @returns {Promise<any[]>}
   */
  async pull(subscription, maxMessages = 1000) {
    const request = { maxMessages, returnImmediately: true };
    const reply = await this.post(`subscriptions/${subscription}:pull`, request);
    return (reply.receivedMessages ?? []).map((/** @type {any} */ received) => ({
      ...received,
      text: Buffer.from(received.message.data ?? '', 'base64').toString(),
    }));
  }

  /**
   * Pulls until at least `count` messages have come.
   * @param {string} subscription
   * @param {number} count
   * @param {{timeout?: number}} [options]
   */
  async receive(subscription, count, options) {
    const received = /** @type {any[]} */ ([]);
    await until(async () => received.push(...(await this.pull(subscription))) >= count, options);
    return received;
  }

  /**
   * @param {string} subscription
   * @param {{ackId: string}[]} received
   */
  acknowledge(subscription, received) {
    const ackIds = received.map(({ ackId }) => ackId);
    return this.post(`subscriptions/${subscription}:acknowledge`, { ackIds });
  }

  /**
   * @param {string} subscription
   * @param {{ackId: string}[]} received
   * @param {number} ackDeadlineSeconds
   */
  modifyAckDeadline(subscription, received, ackDeadlineSeconds) {
    const request = { ackIds: received.map(({ ackId }) => ackId), ackDeadlineSeconds };
    return this.post(`subscriptions/${subscription}:modifyAckDeadline`, request);
  }

  /**
   * A subscription's status, with its counts as numbers and present even when 0.
   * @param {string} subscription
   */
  async status(subscription) {
    const status = await this.get(`subscriptions/${subscription}:status`);
    const counts = 'backlog backlogBytes inFlight deadLettersWaiting acked deadLettered expired';
    for (const field of counts.split(' ')) status[field] = Number(status[field] ?? 0);
    return status;
  }

  /**
   * Waits until the status has all the `expected` values, and returns it.
   * @param {string} subscription
   * @param {Record<string, unknown>} expected
   * @param {{timeout?: number}} [options]
   */
  async untilStatus(subscription, expected, options) {
    let status = /** @type {any} */ (undefined);
    const matches = async () => {
      status = await this.status(subscription);
      return Object.entries(expected).every(([field, value]) => status[field] === value);
    };
    await until(matches, options).catch((cause) => {
      throw new Error(`expected ${JSON.stringify(expected)} in ${JSON.stringify(status)}`, {
        cause,
      });
    });
    return status;
  }
}
