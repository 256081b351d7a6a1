// The layout that most tests share: the topic "orders" feeds the subscription "billing", whose
// dead letters, if it has a policy, can be pulled from "dead-letters".
import { startEndpoint } from './endpoint.js';
import { startGateway } from './gateway.js';

/** @typedef {Record<string, unknown>} Fields */

export const pushTo = (/** @type {{url: string}} */ { url }) => ({
  push_config: { push_endpoint: url },
});

export const backoff = (/** @type {string} */ minimum, maximum = minimum) => ({
  retry_policy: { minimum_backoff: minimum, maximum_backoff: maximum },
});

export const deadLetterAfter = (/** @type {number} */ attempts) => ({
  dead_letter_policy: { dead_letter_topic: 'orders-dead', max_delivery_attempts: attempts },
});

/**
 * @param {Fields} [billing] that subscription's fields
 * @param {...Fields} others further subscriptions, of "orders" unless they say otherwise
 */
export function shop(billing = {}, ...others) {
  return {
    topics: [{ name: 'orders' }, { name: 'orders-dead' }],
    subscriptions: [
      { name: 'billing', topic: 'orders', ...billing },
      { name: 'dead-letters', topic: 'orders-dead' },
      ...others.map((fields) => ({ topic: 'orders', ...fields })),
    ],
  };
}

/**
 * Starts an endpoint, and a gateway whose "billing" pushes to it.
 * @param {import('./scope.js').Scope} scope
 * @param {import('./endpoint.js').Script} [script]
 * @param {Fields} [billing]
 * @param {import('./gateway.js').Options & {settings?: Fields}} [options]
 */
export async function startShop(scope, script, billing = {}, { settings, ...options } = {}) {
  const endpoint = await startEndpoint(scope, script);
  const config = { ...shop({ ...pushTo(endpoint), ...billing }), ...settings };
  const gateway = await startGateway(scope, config, options);
  return { endpoint, gateway, api: gateway.api, config };
}
