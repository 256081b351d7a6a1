// Reads /metrics.
import assert from 'node:assert/strict';
import { until } from './until.js';

class Scrape {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.samples = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(
      ([, name, labels = '', value]) => ({
        name,
        labels: Object.fromEntries(
          [...labels.matchAll(/(\w+)="((?:\\.|[^"])*)"/g)].map((match) => match.slice(1)),
        ),
        value: Number(value),
      }),
    );
    this.families = [...text.matchAll(/^# HELP (\w+) (.*)\n# TYPE \1 (\w+)$/gm)].map(
      ([, name, help, type]) => ({ name, type, help }),
    );
  }

  /**
   * Of the samples that have these labels; undefined if there is none.
   * @param {string} name without "penstock_"
   * @param {Record<string, string>} [labels]
   */
  sum(name, labels = {}) {
    const found = this.samples.filter(
      (sample) =>
        sample.name === `penstock_${name}` &&
        Object.entries(labels).every(([label, value]) => sample.labels[label] === value),
    );
    return found.length > 0 ? found.reduce((sum, { value }) => sum + value, 0) : undefined;
  }
}

/** The scrapes of these gateways, as one. */
export async function scrape(/** @type {import('./gateway.js').Gateway[]} */ ...gateways) {
  const texts = await Promise.all(gateways.map(({ api }) => api.get('/metrics')));
  return new Scrape(texts.join(''));
}

/**
 * Waits until each metric of the subscription has its value, and returns that scrape.
 * @param {import('./gateway.js').Gateway} gateway
 * @param {string} subscription
 * @param {Record<string, number | undefined>} expected by name, without "penstock_subscription_"
 */
export async function untilMetrics(gateway, subscription, expected) {
  let latest = new Scrape('');
  const actual = () =>
    Object.fromEntries(
      Object.keys(expected).map((name) => [
        name,
        latest.sum(`subscription_${name}`, { subscription }),
      ]),
    );
  await until(async () => {
    latest = await scrape(gateway);
    return JSON.stringify(actual()) === JSON.stringify(expected);
  }).catch(() => {});
  assert.deepEqual(actual(), expected);
  return latest;
}
