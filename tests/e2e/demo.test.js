// What scripts/run shows. Its ports are fixed, so it needs a network of its own.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Child, defer, onlyIsolated, repository, until } from './support/index.js';

test('the demo shows each outcome, and its curl line works', onlyIsolated, async (t) => {
  const demo = new Child([process.execPath, join(repository, 'scripts/demo.js')]);
  defer(t, () => demo.end('SIGKILL'));
  const shown = (pattern) =>
    until(() => {
      assert(!demo.exit, demo.output.join('\n'));
      return demo.output.find((line) => pattern.test(line));
    });

  await shown(/delivered +"a good order"/);
  await shown(/retried +"an unlucky order"/);
  await shown(/dead-lettered +"a broken order".*HTTP 500/);
  const curl = new Child(['sh', '-c', await shown(/curl .*:publish/)], { env: { no_proxy: '*' } });
  assert.equal((await curl.ended()).code, 0);
  await shown(/delivered +"hello"/);

  assert.equal((await demo.end('SIGINT')).code, 0, demo.output.join('\n'));
});
