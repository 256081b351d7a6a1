// Reads a :status reply, and judges the subscription's health from it.
import { secondsOf } from './format.js';

/**
 * @typedef {'failing' | 'slow' | 'paused' | 'healthy'} Health
 * @typedef {ReturnType<typeof readStatus>} Status
 * @typedef {{time: string, messageId: string, deliveryAttempt?: number, status?: number,
 *   error?: string, latency?: string, reply?: string, result: string}} Attempt
 */

/** @type {Health[]} worst first */
export const HEALTHS = ['failing', 'slow', 'paused', 'healthy'];

const BEHIND_AFTER_SECONDS = 60;

/** @type {Record<string, [reason: string, health?: Health]>} by `limitedBy` */
const LIMITS = {
  ENDPOINT_DOWN: ['The endpoint is down', 'failing'],
  CREDENTIALS: ['Waiting for a credential', 'failing'],
  DEAD_LETTER_TOPIC: ['Waiting to be dead-lettered'],
  ENDPOINT_OVERLOADED: ['The endpoint is at its limit'],
  RETRY_AFTER: ['The endpoint asked for a pause', 'slow'],
  GATEWAY_BUDGET: ['Using its full share of the gateway', 'slow'],
  MAX_IN_FLIGHT: ['At its cap on requests in flight'],
  MAX_PER_SECOND: ['At its cap on requests per second'],
  ORDERING: ['Waiting behind ordering keys'],
  BACKOFF: ['Waiting for a retry or delivery time'],
  SUBSCRIBERS: ['Waiting for subscribers to pull'],
  SLOW_START: ['Speeding up'],
  SEEK: ['A seek is under way', 'paused'],
  PAUSED: ['Delivery is paused', 'paused'],
  NOTHING_TO_SEND: ['Keeping up'],
};

/** @type {(reply: any) => {health: Health, reason: string, advice?: string}} */
function judge({ limitedBy, advice, acked, failed, deadLettered, oldestAge }) {
  const [reason, health] = LIMITS[limitedBy] ?? [limitedBy];
  if (health === 'paused') return { health, reason, advice };
  if (advice) {
    // Advice opens with what is wrong, and goes on to what to do.
    const [fault, ...remedy] = advice.split('. ');
    return { health: 'failing', reason: fault.replace(/\.$/, ''), advice: remedy.join('. ') };
  }
  if (health) return { health, reason };
  // Advice takes several failures, and dead letters leave no backlog to grow old.
  if (deadLettered && !acked) return { health: 'failing', reason: 'Only dead letters so far' };
  // Messages that are merely scheduled for later are not behind, however old.
  const isSlow = limitedBy === 'BACKOFF' ? failed : secondsOf(oldestAge) > BEHIND_AFTER_SECONDS;
  return { health: isSlow ? 'slow' : 'healthy', reason };
}

/** @param {any} reply in which zeros are left out, and large numbers are strings */
export function readStatus(reply) {
  return {
    name: String(reply.subscription),
    topic: String(reply.topic ?? ''),
    ...judge(reply),
    summary: String(reply.summary),
    pushes: Boolean(reply.push),
    isPaused: Boolean(reply.paused),
    nextAttempt: String(reply.nextAttemptTime ?? ''),
    backlog: Number(reply.backlog ?? 0),
    oldestAge: secondsOf(reply.oldestAge),
    window: Number(reply.window ?? 0),
    inFlight: Number(reply.inFlight ?? 0),
    latency: secondsOf(reply.latency),
    acked: Number(reply.acked ?? 0),
    failed: Number(reply.failed ?? 0),
    deadLettered: Number(reply.deadLettered ?? 0),
    expired: Number(reply.expired ?? 0),
    failures: /** @type {Attempt[]} */ (reply.recentFailures ?? []),
  };
}

const magnitude = (/** @type {Status} */ { backlog }) => Math.ceil(Math.log10(backlog + 1));

/**
 * Backlogs count only among the unhealthy, and only by their digits, so that rows keep still.
 * @type {(a: Status, b: Status) => number}
 */
export const worstFirst = (a, b) =>
  HEALTHS.indexOf(a.health) - HEALTHS.indexOf(b.health) ||
  (a.health === 'healthy' ? 0 : magnitude(b) - magnitude(a)) ||
  (a.name < b.name ? -1 : 1);
