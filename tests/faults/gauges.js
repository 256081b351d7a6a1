// What must stay flat in a soak, and how that is judged.
import { readdirSync } from 'node:fs';
import { percentile } from '../e2e/support/index.js';

const kibibytes = (bytes) => Math.round(bytes / 1024);

/** `slack` is how far a gauge may rise. */
export const GAUGES = [
  { name: 'gateway KiB', slack: 2048, read: (gateway) => kibibytes(gateway.memory().resident) },
  { name: 'descriptors', slack: 16, read: ({ pid }) => readdirSync(`/proc/${pid}/fd`).length },
  {
    name: 'Redis KiB',
    slack: 512,
    read: async (_, node) => kibibytes(await node.info('used_memory')),
  },
];

/**
 * Compares the last quarter of the samples with the second, as the first is for warming up.
 * Bursts come and go, and only a leak raises the floor.
 */
export function trendOf(samples, slack) {
  const quarter = Math.floor(samples.length / 4);
  const before = percentile(samples.slice(quarter, 2 * quarter), 10);
  const after = percentile(samples.slice(-quarter), 10);
  return { before, after, isFlat: after <= before + slack };
}
