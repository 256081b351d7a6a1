// Headless Chromium, for the web console. A script's error or a breach of the content security
// policy fails the test.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { defer } from './scope.js';

/** Chromium logs every refused request, and tests have the gateway refuse some on purpose. */
const REFUSED_CALL = /^Failed to load resource/;

export function launchBrowser() {
  const executablePath = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync);
  assert(executablePath, 'chromium is not on PATH');
  // Playwright itself turns off background networking, updates and sync.
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/**
 * Opens the console in a profile of its own.
 * @param {import('./scope.js').Scope} scope
 * @param {import('playwright-core').Browser} browser
 * @param {string} url
 * @param {import('playwright-core').BrowserContextOptions} [options]
 */
export async function openPage(scope, browser, url, options) {
  const context = await browser.newContext(options);
  const faults = /** @type {string[]} */ ([]);
  context.on('weberror', (fault) => faults.push(String(fault.error().stack)));
  context.on('console', (message) => {
    const isRefusal = REFUSED_CALL.test(message.text()) && message.location().url.includes('/v1/');
    if (message.type() === 'error' && !isRefusal) faults.push(message.text());
  });
  defer(scope, async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}
