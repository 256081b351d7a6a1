// Google's emulator. It keeps messages in memory only, so it has no disk to sync.
import { existsSync } from 'node:fs';
import {
  Api,
  Child,
  defer,
  freePort,
  isIsolated,
  topicName,
  until,
} from '../../tests/e2e/support/index.js';
import { inCalls, payload } from '../support/messages.js';
import { PATIENCE } from '../support/meter.js';
import { SUBSCRIPTION, TOPIC } from '../support/penstock.js';

const PROGRAM = '/usr/lib/google-cloud-sdk/platform/pubsub-emulator/bin/cloud-pubsub-emulator';

export const hasEmulator = isIsolated && existsSync(PROGRAM);

/** @param {import('./node.js').Scope} scope */
export async function startEmulator(scope) {
  const port = await freePort();
  const emulator = new Child([PROGRAM, '--host=127.0.0.1', `--port=${port}`]);
  defer(scope, () => emulator.end('SIGKILL'));
  await until(() => emulator.output.some((line) => /Server started/.test(line)), PATIENCE);
  const api = new Api(`http://127.0.0.1:${port}`);
  await api.put(TOPIC);
  await api.put(SUBSCRIPTION, { topic: topicName('orders') });
  return { pid: emulator.pid, endsThreads: true, port, api };
}

/**
 * It has no pause, so the subscription is a pull one while it fills.
 * @type {import('../support/pusher.js').StartPusher}
 */
export async function emulatorPusher(scope, { url }) {
  const emulator = await startEmulator(scope);
  const publish = (/** @type {string[]} */ payloads) => emulator.api.publish('orders', payloads);
  const pushTo = (/** @type {string} */ pushEndpoint) =>
    emulator.api.post(`${SUBSCRIPTION}:modifyPushConfig`, { pushConfig: { pushEndpoint } });
  return {
    ...emulator,
    publish,
    async fillPaused(count, bytes) {
      await pushTo('');
      await inCalls({ count, perCall: 100, parallel: 1 }, (numbers) =>
        publish(numbers.map((number) => payload(number, bytes))),
      );
    },
    resume: () => pushTo(url),
    untilEmpty: async () => {}, // it does not tell its backlog
  };
}
