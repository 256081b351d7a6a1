// Makes docs/console.png: the console of a real gateway, whose "billing" endpoint breaks under load.
// Usage: scripts/build optimised && scripts/isolated node scripts/screenshot.js
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser, openPage } from '../tests/e2e/support/browser.js';
import {
  Api,
  deadLetterAfter,
  defer,
  pushTo,
  repository,
  shop,
  startEndpoint,
  startGateway,
  withScope,
} from '../tests/e2e/support/index.js';

const HEALTHY_SECONDS = 32;
const BROKEN_SECONDS = 12;
const TICKS_PER_SECOND = 20;

let orders = 0;

/** Now and then, one that the endpoint rejects. */
const nextOrder = () =>
  JSON.stringify({ order: ++orders, currency: orders % 1500 ? 'EUR' : '???' });

/** @type {(api: Api, seconds: number) => Promise<void>} publishes at a rate that swells and ebbs */
async function publishFor(api, seconds) {
  for (const end = Date.now() + 1000 * seconds; Date.now() < end;) {
    const length = Math.round(12 + 4 * Math.sin(Date.now() / 3000));
    const batch = Array.from({ length }, nextOrder);
    await Promise.all([api.publish('orders', batch), sleep(1000 / TICKS_PER_SECOND)]);
  }
}

await withScope(async (scope) => {
  const endpoint = await startEndpoint(scope, ({ text }) =>
    JSON.parse(text).currency === 'EUR' ? sleep(40 + endpoint.inFlight, 204) : 422,
  );
  const delivery = { on_status: { 422: 'dead_letter' } };
  const billing = { ...pushTo(endpoint), ...deadLetterAfter(5), delivery };
  const gateway = await startGateway(scope, { ...shop(billing), project: 'shop' });
  const api = new Api(gateway.api.origin, 'shop');

  const browser = await launchBrowser();
  defer(scope, () => browser.close());
  const page = await openPage(
    scope,
    browser,
    `${api.origin}/console/#/shop/subscriptions/billing`,
    {
      viewport: { width: 1200, height: 820 },
    },
  );

  await publishFor(api, HEALTHY_SECONDS);
  endpoint.script = () => ({ status: 500, body: 'could not connect to the database' });
  await publishFor(api, BROKEN_SECONDS);
  await page.screenshot({ path: join(repository, 'docs/console.png') });
});
