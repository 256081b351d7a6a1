// What scripts/run shows: the gateway of conf/penstock.yaml, and the receiver that it pushes to.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import {
  Api,
  Authority,
  Gateway,
  repository,
  startEndpoint,
  until,
  withScope,
} from '../tests/e2e/support/index.js';

const RECEIVER_PORT = 8443;

/** What the receiver answers to each attempt at a message. Any other message gets 204. */
const ANSWERS = new Map([
  ['a good order', [204]],
  ['an unlucky order', [503, 204]],
  ['a broken order', [500, 500, 500]],
]);

let deadLetters = 0;

/**
 * @param {string} event
 * @param {string} text
 * @param {string} detail
 */
function show(event, text, detail) {
  console.log(`  ${event.padEnd(15)}${JSON.stringify(text).padEnd(21)}${detail}`);
}

/** @param {import('../tests/e2e/support/index.js').Delivery} delivery */
function receive({ path, text, attempt = 1, envelope }) {
  if (path === '/alerts') {
    const reason = envelope.message.attributes.CloudPubSubDeadLetterSourceDeliveryErrorMessage;
    show('dead-lettered', text, `arrived on orders-dead, last error: ${reason}`);
    deadLetters++;
    return 204;
  }
  const status = ANSWERS.get(text)?.[attempt - 1] ?? 204;
  const success = attempt === 1 ? 'delivered' : 'retried';
  show(status === 204 ? success : 'failed', text, `attempt ${attempt}: HTTP ${status}`);
  return status;
}

/** @param {string} project the URL of the project's resources */
function invite(project) {
  const body = JSON.stringify({ messages: [{ data: btoa('hello') }] });
  console.log(`
Publish your own (data is base64):
  curl ${project}/topics/orders:publish --json '${body}'
Ask how the subscription is doing:
  curl ${project}/subscriptions/billing:status

Serving until Ctrl-C.
`);
}

/** @param {import('../tests/e2e/support/index.js').Scope} scope */
async function demo(scope) {
  const folder = join(repository, 'build/demo');
  mkdirSync(folder, { recursive: true });
  const certificate = new Authority(folder).issue();
  await startEndpoint(scope, receive, { certificate, port: RECEIVER_PORT, record: false });
  // Only now that the port is ours is it certain that no other demo is using the queues.
  rmSync(join(folder, 'data'), { recursive: true, force: true });

  const gateway = await new Gateway(scope, join(repository, 'conf/penstock.yaml')).start();
  const api = new Api(gateway.api.origin, 'shop');
  console.log(`\nPenstock is on ${api.origin}, pushing to https://localhost:${RECEIVER_PORT}.`);
  console.log(`Publishing ${ANSWERS.size} messages to the topic "orders":\n`);
  await api.publish('orders', [...ANSWERS.keys()]);
  await until(() => deadLetters > 0);

  await new Promise((resolve) => {
    process.once('SIGINT', resolve).once('SIGTERM', resolve);
    gateway.child?.process.on('close', resolve);
    invite(`${api.origin}/v1/projects/shop`);
  });
}

try {
  await withScope(demo);
} catch (error) {
  console.error(`The demo failed: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
