// Callers that prove who they are, over REST and over gRPC with no client library in between.
import { createSign } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { PROJECT } from './api.js';
import { trustedAuthority } from './certificates.js';
import { defer } from './scope.js';

/** @typedef {{[field: number]: number | string | Buffer | Fields}} Fields */

export const tokenOf = (/** @type {string} */ name) => `planted-token-of-${name}`;
export const memberOf = (/** @type {string} */ name) => `user:${name}@example.com`;

/**
 * @param {string} name
 * @param {...string} roles without "roles/pubsub."
 */
export const principal = (name, ...roles) => ({
  name: memberOf(name),
  token: tokenOf(name),
  roles: roles.map((role) => `roles/pubsub.${role}`),
});

export const tlsSettings = ({ certFile, keyFile } = trustedAuthority().issue()) => ({
  cert_file: certFile,
  key_file: keyFile,
});

/**
 * @param {import('node:crypto').KeyObject} key
 * @param {object} claims
 */
export function signJwt(key, claims, header = { alg: 'RS256' }) {
  const parts = [header, claims].map((part) => Buffer.from(JSON.stringify(part)));
  const signed = parts.map((part) => part.toString('base64url')).join('.');
  return `${signed}.${createSign('sha256').update(signed).sign(key, 'base64url')}`;
}

/** @type {(value: number) => number[]} */
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(value >> 7)]);

/** @type {(fields: Fields) => Buffer} */
const encode = (fields) =>
  Buffer.concat(
    Object.entries(fields).map(([number, value]) => {
      const tag = Number(number) * 8;
      if (typeof value === 'number') return Buffer.from([...varint(tag), ...varint(value)]);
      const isRaw = typeof value === 'string' || Buffer.isBuffer(value);
      const bytes = isRaw ? Buffer.from(value) : encode(value);
      return Buffer.concat([Buffer.from([...varint(tag + 2), ...varint(bytes.length)]), bytes]);
    }),
  );

export class Callers {
  /** @type {string[]} every REST reply's body */
  replies = [];
  /** @type {http2.ClientHttp2Session | undefined} */
  #session;

  /**
   * @param {import('./scope.js').Scope} scope
   * @param {{port: number}} gateway
   */
  constructor(scope, { port }, scheme = 'https') {
    this.origin = `${scheme}://localhost:${port}`;
    this.module = scheme === 'https' ? https : http;
    this.options = { ca: trustedAuthority().ca, family: 4 };
    this.agent = new this.module.Agent({ keepAlive: true, ...this.options });
    defer(scope, () => {
      this.#session?.destroy();
      this.agent.destroy();
    });
  }

  /**
   * @param {string | undefined} token
   * @param {string} route such as "GET topics/orders"; a path with no leading "/" is in the project
   * @param {unknown} [body]
   * @param {http.OutgoingHttpHeaders} [headers]
   */
  async rest(token, route, body, headers = {}) {
    const [method, path] = route.split(' ');
    const request = this.module.request(this.origin, {
      method,
      path: path.startsWith('/') ? path : `/v1/projects/${PROJECT}/${path}`,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      agent: this.agent,
    });
    const [response] = await once(request.end(JSON.stringify(body)), 'response');
    const reply = await text(response);
    this.replies.push(reply);
    const content = reply.startsWith('{') ? JSON.parse(reply) : reply;
    return { status: response.statusCode, headers: response.headers, body: content };
  }

  /**
   * Sends one message and leaves the stream open. `status` gives gRPC's code.
   * @param {string | undefined} token
   * @param {string} path
   * @param {Fields} fields
   */
  open(token, path, fields) {
    this.#session ??= http2.connect(this.origin, this.options);
    const stream = this.#session.request({
      ':method': 'POST',
      ':path': path,
      'content-type': 'application/grpc',
      ...(token && { authorization: `Bearer ${token}` }),
    });
    const message = encode(fields);
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(message.length, 1);
    stream.resume().write(Buffer.concat([prefix, message]));
    /** @type {http2.IncomingHttpHeaders} */
    const headers = {};
    const keep = (/** @type {object} */ more) => Object.assign(headers, more);
    stream.on('response', keep).on('trailers', keep);
    return { stream, status: once(stream, 'end').then(() => Number(headers['grpc-status'])) };
  }

  /**
   * @param {string | undefined} token
   * @param {string} path
   * @param {Fields} fields
   */
  grpc(token, path, fields) {
    const { stream, status } = this.open(token, path, fields);
    stream.end();
    return status;
  }
}

/**
 * The entries that a gateway has written to standard output, each with its log's short name.
 * @param {{logs: any[]}} gateway
 */
export const auditEntries = ({ logs }) =>
  logs
    .filter((line) => line.protoPayload)
    .map((line) => ({ ...line, ...line.protoPayload, log: line.logName.split('%2F')[1] }));
