// The egress guard of a gateway with `auth`. Every endpoint is a loopback listener of the test's own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Callers, principal, tokenOf } from './support/callers.js';
import {
  encodeMessage,
  pushTo,
  shop,
  startEndpoint,
  startGateway,
  topicName,
  trustedAuthority,
  until,
} from './support/index.js';

const REFUSAL = /the address is not public, and egress\.allow does not list it/;

const guarded = (resources, allow = []) => ({
  ...resources,
  auth: { principals: [principal('ops', 'admin')] },
  egress: { ca_file: trustedAuthority().caFile, allow },
});

function operatorOf(t, gateway) {
  const callers = new Callers(t, gateway, 'http');
  const call = (route, body) => callers.rest(tokenOf('ops'), route, body);
  const status = async (name) => (await call(`GET subscriptions/${name}:status`)).body;
  return {
    call,
    subscribe: (name, endpoint) =>
      call(`PUT subscriptions/${name}`, { topic: topicName('orders'), ...pushTo(endpoint) }),
    relabel: (name) =>
      call(`PATCH subscriptions/${name}`, {
        subscription: { labels: { team: 'billing' } },
        updateMask: 'labels',
      }),
    publish: () => call('POST topics/orders:publish', { messages: [encodeMessage('order')] }),
    firstFailure: async (name) => (await until(async () => (await status(name)).recentFailures))[0],
  };
}

async function restart(t, gateway, config) {
  await gateway.stop();
  gateway.configure(config);
  return operatorOf(t, await gateway.start());
}

function assertRefused({ status, body }) {
  assert.equal(status, 400);
  assert.match(body.error.message, REFUSAL);
}

test('the API cannot name the loopback endpoint that the file delivers to', async (t) => {
  const endpoint = await startEndpoint(t);
  const ops = operatorOf(t, await startGateway(t, guarded(shop(pushTo(endpoint)))));

  for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])
    assertRefused(await ops.subscribe('hook', { url: endpoint.url.replace('127.0.0.1', host) }));
  assert.equal((await ops.subscribe('hook', { url: '' })).status, 200);
  assertRefused(await ops.call('POST subscriptions/hook:modifyPushConfig', pushTo(endpoint)));

  await ops.publish();
  const [{ envelope }] = await endpoint.received(1);
  assert.match(envelope.subscription, /billing$/);
});

test('egress.allow opens an address, and without it the address is not dialled', async (t) => {
  const endpoint = await startEndpoint(t);
  const gateway = await startGateway(t, guarded(shop(), ['127.0.0.1']));
  let ops = operatorOf(t, gateway);
  assert.equal((await ops.subscribe('hook', endpoint)).status, 200);
  await ops.publish();
  await endpoint.received(1);

  ops = await restart(t, gateway, guarded(shop(), ['127.0.0.2']));
  const { connections } = endpoint;
  await ops.publish();
  assert.match(JSON.stringify(await ops.firstFailure('hook')), REFUSAL);
  assert.equal(endpoint.connections, connections);
});

test('a subscription that has left the file is guarded from its first edit', async (t) => {
  const [ofEdited, ofUntouched] = [await startEndpoint(t), await startEndpoint(t)];
  const declared = shop(
    {},
    { name: 'edited', ...pushTo(ofEdited) },
    { name: 'untouched', ...pushTo(ofUntouched) },
  );
  const gateway = await startGateway(t, guarded(declared, ['127.0.0.1']));
  await gateway.reload(guarded(shop(), ['127.0.0.1']));
  assert.equal((await operatorOf(t, gateway).relabel('edited')).status, 200);

  const ops = await restart(t, gateway, guarded(shop()));
  assertRefused(await ops.relabel('untouched'));
  await ops.publish();
  await ofUntouched.received(1);
  assert.match(JSON.stringify(await ops.firstFailure('edited')), REFUSAL);
  assert.equal(ofEdited.connections, 0);
});
