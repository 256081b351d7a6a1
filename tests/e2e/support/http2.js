// A gateway whose "billing" pushes to an HTTP/2 endpoint, and dead-letters at the first failure.
import assert from 'node:assert/strict';
import { startEndpoint } from './endpoint.js';
import { startGateway } from './gateway.js';
import { deadLetterAfter, pushTo, shop } from './resources.js';
import { until } from './until.js';

/**
 * @param {import('./scope.js').Scope} scope
 * @param {{url: string}} endpoint
 * @param {Record<string, unknown>} [billing]
 * @param {Record<string, unknown>} [settings]
 */
export async function pushOnce(scope, endpoint, billing, settings) {
  const resources = shop({ ...pushTo(endpoint), ...deadLetterAfter(1), ...billing });
  const { api } = await startGateway(scope, { ...resources, workers: 1, ...settings });
  return {
    api,
    /** Publishes, and waits until all are acked at their first attempt. */
    async deliver(/** @type {import('./api.js').Message[]} */ messages) {
      const before = await api.status('billing');
      await api.publish('orders', messages);
      const status = await until(
        async () => {
          const now = await api.status('billing');
          return now.backlog === 0 && now;
        },
        { timeout: 40_000 },
      );
      assert.equal(status.acked - before.acked, messages.length, JSON.stringify(status));
    },
    /** Publishes one message, and gives the reason for which it is dead-lettered. */
    async failureOf(/** @type {import('./api.js').Message} */ message) {
      await api.publish('orders', [message]);
      const letters = await api.receive('dead-letters', 1);
      await api.acknowledge('dead-letters', letters);
      return JSON.stringify(letters[0].message.attributes);
    },
  };
}

/**
 * @param {import('./scope.js').Scope} scope
 * @param {import('./endpoint.js').Script} [script]
 * @param {import('node:http2').SecureServerOptions} [http2]
 */
export function startHttp2Endpoint(scope, script, http2 = {}) {
  return startEndpoint(scope, script, { http2 });
}

/**
 * An endpoint whose streams go to `onStream` as soon as their headers have come.
 * @param {import('./scope.js').Scope} scope
 * @param {(stream: import('node:http2').ServerHttp2Stream, headers: any) => void} onStream
 * @param {import('node:http2').SecureServerOptions} [http2]
 */
export async function startStreamEndpoint(scope, onStream, http2) {
  const endpoint = await startHttp2Endpoint(scope, undefined, http2);
  endpoint.server?.removeAllListeners('stream').on('stream', (stream, headers) => {
    stream.on('error', () => {});
    onStream(stream, headers);
  });
  return endpoint;
}
