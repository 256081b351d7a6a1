// A topic with a subscription for each tenant: a publish should not pay for the other tenants.
import { CALL_TIMES, crowd } from './support/door.js';
import { KIB, payload } from './support/messages.js';
import { compare } from './support/meter.js';
import { startBare, subscribe, TOPIC } from './support/penstock.js';
import { COSTS, expectRatios, printTable } from './support/report.js';

export const summary = 'publish 1 KiB messages to a topic with many equality filters';
export const defaults = { subscriptions: 1000, milliseconds: 1000, rounds: 3 };

const TARGET = 2;

/**
 * Every message matches one subscription, and the tenants take turns.
 * @param {import('./support/pusher.js').Scope} scope
 * @param {{tenants: number, streak: number}} shape `streak` messages in a row are one tenant's
 * @returns {Promise<import('./support/door.js').Door>}
 */
async function tenantsDoor(scope, { tenants, streak }) {
  const penstock = await startBare(scope);
  const { api } = penstock;
  const names = Array.from({ length: tenants }, (_, index) => `tenant-${index}`);
  await api.put(TOPIC);
  await subscribe(penstock, names, (index) => ({ filter: `attributes.tenant = "${index}"` }));

  let published = 0;
  let cleared = 0;
  const message = (/** @type {string} */ data) => {
    return { data, attributes: { tenant: `${Math.floor(published++ / streak) % tenants}` } };
  };
  const backlog = async () => {
    const statuses = (await api.pages('subscriptions:status', 'statuses', 1000)).flat();
    return statuses.reduce((sum, status) => sum + Number(status.backlog ?? 0), 0);
  };
  return {
    ...penstock,
    publish: (payloads) => penstock.publish(payloads.map(message)),
    stored: async () => (await backlog()) - cleared,
    clear: async () => (cleared = published),
  };
}

/**
 * @param {import('./support/pusher.js').Scope} scope
 * @param {typeof defaults} sizes
 */
export async function run(scope, { subscriptions, milliseconds, rounds }) {
  /** @type {(tenants: number, perCall: number, streak: number) => () => Promise<import('./support/meter.js').Trial>} */
  const row = (tenants, perCall, streak) => async () => {
    const door = await tenantsDoor(scope, { tenants, streak });
    const payloads = Array.from({ length: perCall }, (_, number) => payload(number, KIB));
    const trial = () => crowd(door, payloads, { milliseconds, callers: perCall > 1 ? 8 : 64 });
    await trial();
    return trial;
  };
  const results = await compare(rounds, {
    '1 to a call, one filter': row(1, 1, 1),
    '1 to a call, many': row(subscriptions, 1, 1),
    '100 to a call, one filter': row(1, 100, 1),
    '100 to a call, many, a tenant each call': row(subscriptions, 100, 100),
    '100 to a call, many, a tenant each message': row(subscriptions, 100, 1),
  });

  printTable({ ...COSTS, ...CALL_TIMES }, results);
  expectRatios(results, 'cpu', [
    ['1 to a call, many', '1 to a call, one filter', TARGET],
    ['100 to a call, many, a tenant each call', '100 to a call, one filter', TARGET],
    ['100 to a call, many, a tenant each message', '100 to a call, one filter', TARGET],
  ]);
}
