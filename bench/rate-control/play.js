// Plays one scenario: a gateway of its own pushes to a modelled service.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  backoff,
  deadLetterAfter,
  optimisedBinary,
  pushTo,
  shop,
  startGateway,
  withScope,
} from '../../tests/e2e/support/index.js';
import { Service } from './service.js';

/**
 * @typedef {object} Scenario
 * @property {import('./service.js').Phase[]} phases
 * @property {number} seconds
 * @property {number} [cap] max_in_flight
 * @property {number} [backlog] how many messages wait at the start
 * @property {[string, number]} [bad] the data of the bad ones among them, and their share
 * @property {{at: number, count: number, data?: string}[]} [published] later, `at` in seconds
 * @property {boolean} [watched] whether to read :status throughout
 *
 * @typedef {{time: number, window: number, inFlight: number}} Reading
 * @typedef {Awaited<ReturnType<typeof play>>} Run
 */

const READING_INTERVAL = 100;

/** @param {Scenario} scenario */
function backlogOf({ backlog = 0, bad: [data, share] = ['', 0] }) {
  return Array.from({ length: backlog }, () => (Math.random() < share ? data : 'good'));
}

/**
 * @param {import('../../tests/e2e/support/api.js').Api} api
 * @param {Service} service
 * @param {number} seconds
 */
async function watch(api, service, seconds) {
  /** @type {Reading[]} */
  const readings = [];
  while (service.now < 1000 * seconds) {
    const { window, inFlight } = await api.status('billing');
    if (window) readings.push({ time: service.now / 1000, window, inFlight });
    await sleep(READING_INTERVAL);
  }
  return readings;
}

/** @param {Scenario} scenario */
export function play(scenario) {
  const { phases, seconds, cap = 1000, published = [], watched } = scenario;
  return withScope(async (scope) => {
    const service = await new Service(phases).listen(scope);
    const billing = {
      ...pushTo(service),
      ...backoff('100ms', '60s'),
      ...deadLetterAfter(5),
      ack_deadline_seconds: 10,
      delivery: { max_in_flight: cap },
    };
    const config = { ...shop(billing), workers: 1 };
    const { api } = await startGateway(scope, config, { binary: optimisedBinary });
    await api.post('subscriptions/billing:pause');
    await api.publish('orders', backlogOf(scenario));
    await api.post('subscriptions/billing:resume');
    service.begin(scope);

    const reach = (/** @type {number} */ time) => sleep(Math.max(1000 * time - service.now, 0));
    const readings = watched ? watch(api, service, seconds) : [];
    let confirmed = 0;
    for (const { at, count, data = 'good' } of published) {
      await reach(at);
      await api.publish('orders', Array(count).fill(data));
      confirmed = service.now;
    }
    await reach(seconds);
    const { deadLettered, deadLettersWaiting, backlog } = await api.status('billing');
    if (scenario.backlog && backlog < cap) throw new Error('the backlog ran out');
    return {
      ...service.record,
      seconds,
      /** When the last publish was confirmed, in milliseconds. */
      confirmed,
      deadLetters: /** @type {number} */ (deadLettered + deadLettersWaiting),
      readings: await readings,
    };
  });
}
