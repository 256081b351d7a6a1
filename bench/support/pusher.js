// Whatever delivers a queue to an endpoint: Penstock here, and its peers in ../peers.
import assert from 'node:assert/strict';
import { until } from '../../tests/e2e/support/index.js';
import { KIB, Tally } from './messages.js';
import { measure, PATIENCE } from './meter.js';
import { fill, startPenstock, subscribe, untilEmpty } from './penstock.js';

/**
 * @typedef {import('../../tests/e2e/support/scope.js').Scope} Scope
 * @typedef {{url: string, inFlight: number}} Route
 * @typedef {import('./meter.js').Side & {
 *   keys?: number,
 *   copies?: number,
 *   publish(payloads: string[]): Promise<unknown>,
 *   fillPaused(count: number, bytes: number): Promise<void>,
 *   resume(): Promise<unknown>,
 *   untilEmpty(): Promise<unknown>,
 *   explain?(): Promise<string>,
 * }} Pusher
 * @typedef {(scope: Scope, route: Route) => Promise<Pusher>} StartPusher
 *
 * @typedef {object} Variant
 * @property {boolean} [isHttp2]
 * @property {number} [perCall] messages in each publish
 * @property {number} [keys] ordering keys
 * @property {number} [copies] subscriptions, which share the POSTs in flight between them
 * @property {boolean} [isSecured] signed, and encrypted in Redis
 */

const WARM_UP_SHARE = 1 / 4;

const SECRET = btoa('thirty-two bytes for a benchmark');
const SECURED = {
  credentials: { signer: { standard_webhooks: { secrets: [SECRET] }, granted_to: ['allUsers'] } },
  encryption: { keys: [{ id: 'only', key: SECRET }] },
};

/** @param {{isHttp2?: boolean}} variant */
export const httpVersionOf = ({ isHttp2 }) => (isHttp2 ? '2' : '1.1');

/**
 * @param {Scope} scope
 * @param {Route} route
 * @param {Variant} [variant]
 * @returns {Promise<Pusher>}
 */
export async function penstockPusher(scope, { url, inFlight }, variant = {}) {
  const { perCall, keys, copies = 1, isSecured } = variant;
  const settings = {
    pushConfig: { pushEndpoint: url },
    enableMessageOrdering: keys !== undefined,
    delivery: {
      maxInFlight: Math.ceil(inFlight / copies),
      httpVersion: httpVersionOf(variant),
      credentials: isSecured ? ['signer'] : [],
    },
  };
  const penstock = await startPenstock(scope, settings, isSecured ? SECURED : {});
  const others = Array.from({ length: copies - 1 }, (_, index) => `copy-${index}`);
  await subscribe(penstock, others, () => settings);

  const { api, redis } = penstock;
  const tellAll = (/** @type {string} */ verb) =>
    Promise.all(['billing', ...others].map((name) => api.post(`subscriptions/${name}:${verb}`)));
  return {
    ...penstock,
    keys,
    copies,
    async fillPaused(count, bytes) {
      await tellAll('pause');
      await fill(penstock, { count, bytes, perCall, keys });
      if (copies > 1) await assertStoredOnce(redis, count * bytes);
    },
    resume: () => tellAll('resume'),
    untilEmpty: () => untilEmpty(penstock),
    explain: async () => JSON.stringify(await api.status('billing')),
  };
}

/**
 * @param {import('./meter.js').RedisServer} redis
 * @param {number} published bytes
 */
async function assertStoredOnce(redis, published) {
  let stored = 0;
  for (const key of await redis.payloadKeys()) stored += await redis.call('STRLEN', key);
  assert(stored >= published && stored < 2 * published, `${stored} bytes hold ${published}`);
}

/**
 * Fills the queue, and measures its delivery, settlement and clean-up. The meter starts once some
 * have gone, so that the connections are open. `wholeCpu` adds each delivery's share of publishing.
 * @param {Pusher} pusher
 * @param {import('./sink.js').Sink} sink
 * @param {{deliveries: number, bytes?: number}} load
 */
export async function drain(pusher, sink, { deliveries, bytes = KIB }) {
  const copies = pusher.copies ?? 1;
  const count = Math.ceil((deliveries * (1 + WARM_UP_SHARE)) / copies);
  sink.countIn(new Tally(0)); // so that a message sent too soon is an error
  const filling = await measure(pusher, () => pusher.fillPaused(count, bytes).then(() => count));

  const tally = sink.countIn(new Tally(count, pusher));
  const warmedUp = tally.reaches(deliveries * WARM_UP_SHARE);
  const warmUp = () => Promise.all([pusher.resume(), warmedUp]);
  const deliverRest = async () => {
    const before = tally.arrived;
    await until(() => tally.isComplete, PATIENCE).catch(async () =>
      assert.fail(
        `${tally.arrived} of ${count * copies} arrived. ${(await pusher.explain?.()) ?? ''}`,
      ),
    );
    await pusher.untilEmpty();
    return tally.arrived - before;
  };
  const costs = await measure(pusher, deliverRest, warmUp);
  tally.assertFaultless();
  const wholeCpu = costs.cpu + filling.cpu / copies;
  return { ...costs, wholeCpu, connections: sink.connections.size };
}
