// A push endpoint that answers as its script says and records what it was sent.
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { trustedAuthority } from './certificates.js';
import { listen } from './network.js';
import { until } from './until.js';

/**
 * A script that returns nothing leaves `response` open, to hang or to write to it by itself.
 * @typedef {number | {status: number, headers?: http.OutgoingHttpHeaders, body?: string}} Answer
 * @typedef {(delivery: Delivery, response: http.ServerResponse) =>
 *   Answer | void | Promise<Answer | void>} Script
 */

/** @type {Script} */
export const hang = () => {};

/** @type {Script} */
export const hangUp = (delivery, response) => void response.destroy();

/**
 * @param {number} milliseconds
 * @returns {Script}
 */
export const ackAfter = (milliseconds) => () => sleep(milliseconds, 204);

/**
 * Gives each message `answer` the first time that it comes, and 204 from then on.
 * @param {Answer} answer
 * @returns {Script}
 */
export function firstAttemptGets(answer) {
  const seen = new Set();
  return ({ id }) => (seen.size < seen.add(id).size ? answer : 204);
}

export class Delivery {
  time = performance.now();
  #envelope = /** @type {any} */ (undefined);

  /**
   * @param {http.IncomingMessage} request
   * @param {Buffer} body
   */
  constructor(request, body) {
    this.version = request.httpVersion;
    this.method = request.method;
    this.path = request.url;
    this.headers = request.headers;
    this.body = body;
  }

  get envelope() {
    return (this.#envelope ??= JSON.parse(this.body.toString()));
  }

  /** @returns {string} */
  get id() {
    return this.envelope.message.messageId;
  }

  /** @returns {number | undefined} */
  get attempt() {
    return this.envelope.deliveryAttempt;
  }

  get data() {
    return Buffer.from(this.envelope.message.data ?? '', 'base64');
  }

  get text() {
    return this.data.toString();
  }
}

export class Endpoint {
  url = '';
  /** @type {import('node:net').Server | undefined} */
  server;
  /** @type {Delivery[]} */
  deliveries = [];
  requests = 0;
  connections = 0;
  inFlight = 0;
  peakInFlight = 0;

  /**
   * @param {Script} script may be replaced at any time
   * @param {boolean} record
   */
  constructor(script, record) {
    this.script = script;
    this.record = record;
  }

  /**
   * Waits for at least `count` requests, and returns all that are recorded.
   * @param {number} count
   * @param {{timeout?: number}} [options]
   */
  async received(count, options) {
    await until(() => this.requests >= count, options).catch(() => {
      throw new Error(`the endpoint got ${this.requests} requests, not ${count}`);
    });
    return this.deliveries;
  }

  /** @param {string} text */
  deliveriesOf(text) {
    return this.deliveries.filter((delivery) => delivery.text === text);
  }

  /**
   * @param {Delivery} delivery
   * @param {http.ServerResponse} response
   */
  async answer(delivery, response) {
    this.requests++;
    if (this.record) this.deliveries.push(delivery);
    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight);
    // Counted out before the answer is written, since the next request may follow at once.
    let open = true;
    const finish = () => {
      if (open) this.inFlight--;
      open = false;
    };
    response.on('close', finish);

    const answer = await this.script(delivery, response);
    if (answer) finish();
    if (typeof answer === 'number') response.writeHead(answer).end();
    else if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
  }
}

/**
 * @typedef {{plaintext?: boolean, certificate?: import('./certificates.js').Certificate,
 *   http2?: http2.SecureServerOptions, port?: number, record?: boolean}} EndpointOptions
 */

/**
 * @param {EndpointOptions} options
 * @returns {import('node:net').Server}
 */
function createServer({ plaintext, certificate, http2: settings }) {
  const tls = plaintext ? undefined : (certificate ?? trustedAuthority().issue());
  if (settings)
    return tls ? http2.createSecureServer({ ...tls, ...settings }) : http2.createServer(settings);
  const server = tls ? https.createServer(tls) : http.createServer();
  server.keepAliveTimeout = 0;
  return server;
}

/**
 * Serves HTTP/1.1 over TLS, with a certificate that gateways under test trust, unless told otherwise.
 * @param {import('./scope.js').Scope} scope
 * @param {Script} [script]
 * @param {EndpointOptions} [options]
 */
export async function startEndpoint(scope, script = () => 204, options = {}) {
  const { plaintext, port, record = true } = options;
  const endpoint = new Endpoint(script, record);
  const server = (endpoint.server = createServer(options));
  server.on('connection', () => endpoint.connections++);
  server.on('request', (request, response) => {
    const chunks = /** @type {Buffer[]} */ ([]);
    request.on('data', (/** @type {Buffer} */ chunk) => chunks.push(chunk));
    request.on('end', () =>
      endpoint.answer(new Delivery(request, Buffer.concat(chunks)), response),
    );
  });
  endpoint.url = `${plaintext ? 'http' : 'https'}://127.0.0.1:${await listen(scope, server, port)}`;
  return endpoint;
}
