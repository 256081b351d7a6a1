// The floor: a bare TLS client with no queue, that sends one envelope over and over.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, cpuSecondsOf, temporaryFolder } from '../../tests/e2e/support/index.js';
import { KIB, payload, Tally } from '../support/messages.js';
import { PATIENCE } from '../support/meter.js';

/**
 * @param {import('./node.js').Scope} scope
 * @param {import('../support/sink.js').Sink} sink
 * @param {{count: number, inFlight: number, isHttp2: boolean}} load
 * @returns {import('../support/meter.js').Trial}
 */
export function h2loadTrial(scope, sink, { count, inFlight, isHttp2 }) {
  const body = join(temporaryFolder(scope), 'body.json');
  writeFileSync(body, JSON.stringify({ message: { data: btoa(payload(0, KIB)) } }));
  const shape = isHttp2 ? ['-m', `${inFlight}`] : ['--h1', '-c', `${inFlight}`];

  return async () => {
    const tally = sink.countIn(new Tally(1, { copies: count }));
    const before = cpuSecondsOf(process.pid, { children: true });
    const start = performance.now();
    await new Child(['h2load', ...shape, '-n', `${count}`, '-d', body, sink.url]).ended(
      PATIENCE.timeout,
    );
    const rate = (1000 * count) / (performance.now() - start);
    const cpu = (1e6 * (cpuSecondsOf(process.pid, { children: true }) - before)) / count;
    assert(tally.isComplete, 'h2load did not send them all');
    return { cpu, ownCpu: cpu, rate, connections: sink.connections.size };
  };
}
