// A short run of the fault harness in tests/faults/. scripts/faults makes long ones.
import assert from 'node:assert/strict';
import { readdirSync, statSync, truncateSync } from 'node:fs';
import { describe, test } from 'node:test';
import { canMount } from '../faults/disk.js';
import { runTrial, Trial } from '../faults/trial.js';
import { until } from './support/index.js';

const SMALL = { rate: 150, gateways: 1, longest: 2400 };
const RUNS = [
  { ...SMALL, topology: 'single', seed: 1, gateways: 2 },
  { ...SMALL, topology: 'sentinel', seed: 2, only: ['fail-over', 'lose-replies'] },
  {
    ...SMALL,
    topology: 'cluster',
    seed: 3,
    shards: 2,
    only: ['reshard', 'fail-over', 'kill-redis', 'kill-gateway'],
  },
];

describe(
  'the fault harness',
  { concurrency: true, skip: !canMount() && 'needs a mount namespace' },
  () => {
    for (const plan of RUNS) {
      test(`finds no promise broken on ${plan.topology}`, async (t) => {
        const { figures, violations, trial } = await runTrial(t, plan);
        t.diagnostic(JSON.stringify({ faults: trial.faults, ...figures }));
        assert.deepEqual(violations, []);
        assert(figures.delivered > figures.deadLettered && figures.unconfirmed > 0);
      });
    }

    test('catches a confirmed message that is cut out of the append-only file', async (t) => {
      const trial = await new Trial().start(t, { topology: 'single', seed: 1, gateways: 1 });
      const { ledger, traffic, redis } = trial;
      const [node] = redis.nodes;
      async function publish() {
        const message = { data: 'aGk=', attributes: {} };
        ledger.send('events', message);
        ledger.confirm(message, ...(await traffic.publishByRest('events', [message])));
      }
      await traffic.api.post('subscriptions/unordered:pause');
      const folder = `${node.settings.dir}/appendonlydir`;
      const file = `${folder}/${readdirSync(folder).find((name) => name.endsWith('.incr.aof'))}`;

      await publish();
      const { size } = statSync(file);
      await publish();
      await node.kill();
      truncateSync(file, size);
      await node.start();
      await until(() => traffic.api.post('subscriptions/unordered:resume').catch(() => false));

      const { figures, violations } = await trial.judge();
      assert.deepEqual(violations, [{ kind: 'lost', subscription: 'unordered', serial: 1 }]);
      assert.equal(figures.delivered, 1);
    });
  },
);
