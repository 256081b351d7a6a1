// Whatever a helper starts belongs to a scope, and is released when the scope ends.
// A test's context is a scope; other programs get one from withScope().
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** @typedef {{after(hook: () => Promise<void>): void}} Scope */

/** @type {WeakMap<Scope, (() => unknown)[]>} */
const pending = new WeakMap();

/**
 * Unlike a test's own hooks, these run newest first, and all run even if one throws.
 * @param {Scope} scope
 * @param {() => unknown} release
 */
export function defer(scope, release) {
  if (!pending.has(scope)) {
    pending.set(scope, []);
    scope.after(() => releaseAll(scope));
  }
  pending.get(scope)?.unshift(release);
}

/** @param {Scope} scope */
async function releaseAll(scope) {
  const errors = [];
  for (const release of pending.get(scope)?.splice(0) ?? []) {
    try {
      await release();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

/**
 * @template T
 * @param {(scope: Scope) => Promise<T>} body
 */
export async function withScope(body) {
  const scope = { after() {} };
  try {
    return await body(scope);
  } finally {
    await releaseAll(scope);
  }
}

/** @param {Scope} scope */
export function temporaryFolder(scope) {
  const folder = mkdtempSync(join(tmpdir(), 'penstock-'));
  defer(scope, () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}
