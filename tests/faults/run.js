// The command behind scripts/faults.
import { withScope } from '../e2e/support/index.js';
import { readOptions, refuse, report, say } from './command.js';
import { TOPOLOGIES } from './topologies.js';
import { runTrial } from './trial.js';

const options = readOptions({
  topology: 'single',
  seed: 1,
  faults: 200,
  messages: 1_000_000,
  rate: 3000,
  gateways: 3,
  replicas: 1,
  only: undefined,
});
if (!Object.hasOwn(TOPOLOGIES, options.topology))
  refuse(`--topology takes one of ${Object.keys(TOPOLOGIES).join(', ')}`);

if (options.topology === 'single' && options.replicas !== 1)
  refuse('a single Redis has no replicas');

await withScope(async (scope) => {
  const { figures, violations, trial } = await runTrial(scope, {
    ...options,
    only: options.only?.split(','),
    longest: 10_000,
    onFault: (name, duration) => say(`${name}, ${duration} ms`),
  });
  const struck = Object.entries(trial.struck).map(([name, count]) => `${name} ${count}`);
  say(`${options.topology}, seed ${options.seed}: ${struck.sort().join(', ')}`);
  report({ figures: { faults: trial.faults, ...figures }, violations });
});
