// The last few minutes of each subscription, as this tab has seen them. The gateway keeps only
// totals, so rates are the differences between samples.

/**
 * @typedef {{time: number, acked: number, failed: number, ackRate?: number, failureRate?: number,
 *   window: number, inFlight: number, latency?: number, backlog: number}} Sample
 */

export const HISTORY_MS = 5 * 60_000;
const SHORTEST_STEP_MS = 900; // a rate over less is mostly noise

/** @type {Map<string, Sample[]>} the least recently sampled first */
const histories = new Map();

export const historyOf = (/** @type {string} */ name) => histories.get(name) ?? [];

/** @param {number} now */
function forgetUnwatched(now) {
  for (const [name, samples] of histories) {
    if (now - samples[samples.length - 1].time < HISTORY_MS) return;
    histories.delete(name);
  }
}

/** @param {import('./status.js').Status} status */
function addSample({ name, acked, failed, window, inFlight, latency, backlog }, time = Date.now()) {
  const samples = historyOf(name).filter((sample) => time - sample.time < HISTORY_MS);
  const last = samples.at(-1);
  if (last && time - last.time < SHORTEST_STEP_MS) return;
  /** @type {Sample} */
  const sample = { time, acked, failed, window, inFlight, latency: latency || undefined, backlog };
  // Totals start again when a subscription is made anew.
  if (last && acked >= last.acked && failed >= last.failed) {
    sample.ackRate = ((acked - last.acked) * 1000) / (time - last.time);
    sample.failureRate = ((failed - last.failed) * 1000) / (time - last.time);
  }
  histories.delete(name);
  histories.set(name, [...samples, sample]);
}

/** @param {import('./status.js').Status[]} statuses that have just been read */
export function record(statuses) {
  for (const status of statuses) addSample(status);
  forgetUnwatched(Date.now());
}
