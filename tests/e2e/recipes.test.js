// The files of conf/examples, against the libraries and servers that endpoints use.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as functions from '@google-cloud/functions-framework';
import { getTestServer } from '@google-cloud/functions-framework/testing';
import { OAuth2Client } from 'google-auth-library';
import { Webhook } from 'standardwebhooks';
import { Callers } from './support/callers.js';
import {
  Api,
  Child,
  defer,
  encodeMessage,
  freePort,
  listen,
  repository,
  startEndpoint,
  startGateway,
  temporaryFolder,
  trustedAuthority,
  until,
} from './support/index.js';
import { bearerOf, startGoogleTokenServer } from './support/tokens.js';

function startExample(t, name, env, more = '') {
  const text = readFileSync(join(repository, 'conf/examples', name), 'utf8');
  const surroundings = { LISTEN: '127.0.0.1:0', STATE_DIRECTORY: temporaryFolder(t) };
  return startGateway(t, text + more, { env: { ...surroundings, ...env } });
}

async function serveFunction(t, type, name, handler) {
  functions[type](name, handler);
  return `http://127.0.0.1:${await listen(t, getTestServer(name))}/`;
}

/** Takes one request at a time, and writes each to its journal. */
const PHP_SERVICE = `<?php
if ($_SERVER['PHP_AUTH_PW'] !== 'service-password') exit(http_response_code(401));
if (!is_numeric($_POST['item'])) exit(http_response_code(422));
$line = "$_SERVER[REQUEST_METHOD] $_SERVER[REQUEST_URI] $_POST[item] $_SERVER[HTTP_X_REQUEST_ID]\\n";
file_put_contents(__DIR__ . '/journal', $line, FILE_APPEND);
`;

async function startPhp(t) {
  const [folder, port] = [temporaryFolder(t), await freePort()];
  writeFileSync(join(folder, 'service.php'), PHP_SERVICE);
  const php = new Child(['php', '-q', '-S', `127.0.0.1:${port}`, join(folder, 'service.php')]);
  defer(t, () => php.end('SIGKILL'));
  await until(() => php.output.some((line) => line.includes('started')));
  const journal = () => readFileSync(join(folder, 'journal'), 'utf8').trimEnd().split('\n');
  return { url: `http://127.0.0.1:${port}/api`, journal };
}

test('a single-threaded service gets a burst of 10,000 forms, each once', async (t) => {
  const php = await startPhp(t);
  const env = { ERP_URL: php.url, ERP_PASSWORD: 'service-password', SENDER_PASSWORD: 'sender' };
  const api = new Api((await startExample(t, 'legacy.yaml', env)).api.origin, 'shop');
  const agent = new http.Agent({ keepAlive: true, maxSockets: 100 });
  t.after(() => agent.destroy());
  const send = async (item) => {
    const headers = { 'content-type': 'application/x-www-form-urlencoded', 'x-request-id': item };
    const options = { method: 'POST', auth: 'shop:sender', headers, agent };
    const request = http.request(`${api.origin}/erp/orders?source=web`, options);
    const [response] = await once(request.end(`item=${item}`), 'response');
    assert.equal(response.resume().statusCode, 202);
  };

  const items = Array.from({ length: 10_000 }, (_, item) => item);
  await Promise.all([...items, 'junk'].map(send));
  const expected = { acked: items.length, deadLettered: 1 };
  await api.untilStatus('erp', expected, { timeout: 60_000 });
  const recentFailures = await until(async () => (await api.status('erp')).recentFailures);

  assert.deepEqual(
    recentFailures.map(({ status }) => status),
    [422],
  );
  const lines = items.map((item) => `POST /api/orders?source=web ${item} ${item}`);
  assert.deepEqual(php.journal().sort(), lines.sort());
  assert.equal((await api.receive('dead-letters', 1))[0].text, 'item=junk');
});

describe('recipes', { concurrency: true }, () => {
  test('functions get each message of a burst once, through an 8 s cold start', async (t) => {
    const google = await startGoogleTokenServer(t);
    const got = { receipts: [], shipping: [], billing: [] };
    let started;
    const urls = {
      RECEIPTS_URL: await serveFunction(t, 'cloudEvent', 'receipts', async (event) => {
        await (started ??= sleep(8000));
        got.receipts.push(event);
      }),
      SHIPPING_URL: await serveFunction(t, 'http', 'shipping', async (request, response) => {
        const claims = { idToken: bearerOf(request), audience: urls.SHIPPING_URL };
        const { email } = (await verifier.verifyIdToken(claims)).getPayload();
        got.shipping.push({ email, order: request.body.order, region: request.get('region') });
        response.sendStatus(204);
      }),
      BILLING_URL: await serveFunction(t, 'http', 'billing', async (request, response) => {
        await google.verify(bearerOf(request), urls.BILLING_URL);
        got.billing.push(request.body.message.messageId);
        response.sendStatus(204);
      }),
    };
    const env = { ...urls, GOOGLE_KEY_FILE: google.keyFile };
    const { origin } = (await startExample(t, 'functions.yaml', env)).api;
    const verifier = new OAuth2Client({
      endpoints: { oauth2FederatedSignonPemCertsUrl: `${origin}/oauth2/v1/certs` },
      transporterOptions: { noProxy: ['127.0.0.1'] },
    });
    const api = new Api(origin, 'shop');

    const orders = Array.from({ length: 200 }, (_, order) => order);
    const ids = await api.publish(
      'orders',
      orders.map((order) => ({ data: JSON.stringify({ order }), attributes: { region: 'eu' } })),
    );
    for (const name of Object.keys(got)) {
      const expected = { acked: 200, deadLettered: 0, recentFailures: undefined };
      await api.untilStatus(name, expected, { timeout: 40_000 });
    }

    assert.deepEqual(got.receipts.map(({ id }) => id).sort(), ids);
    const event = got.receipts.find(({ id }) => id === ids[0]);
    assert.equal(event.type, 'google.cloud.pubsub.topic.v1.messagePublished');
    assert.equal(event.source, '//pubsub.googleapis.com/projects/shop/topics/orders');
    assert.equal(event.time, event.data.message.publishTime);
    assert.equal(event.data.subscription, 'projects/shop/subscriptions/receipts');
    assert.equal(atob(event.data.message.data), '{"order":0}');
    assert.deepEqual(
      got.shipping.sort((left, right) => left.order - right.order),
      orders.map((order) => ({ email: 'push@shop.example.com', order, region: 'eu' })),
    );
    assert.deepEqual(got.billing.sort(), ids);
    assert.equal(google.server.requests, 1);
  });

  test('customers added through the API each get webhooks under their own secret', async (t) => {
    const env = {
      BACKEND_TOKEN: randomBytes(16).toString('hex'),
      WEBHOOK_MASTER_KEY: randomBytes(32).toString('base64'),
    };
    const egress = { allow: ['127.0.0.1'], ca_file: trustedAuthority().caFile };
    const gateway = await startExample(
      t,
      'webhooks.yaml',
      env,
      `egress: ${JSON.stringify(egress)}`,
    );
    let callers = new Callers(t, gateway, 'http');
    const request = (method, path, body) =>
      callers.rest(env.BACKEND_TOKEN, `${method} /v1/projects/shop/${path}`, body);
    const call = async (...args) => {
      const { status, body } = await request(...args);
      assert.equal(status, 200, JSON.stringify(body));
      return body;
    };
    const rotate = (name, body = {}) => call('POST', `subscriptions/${name}:rotateSecret`, body);

    const endpoint = await startEndpoint(t);
    const secrets = {};
    for (const name of ['acme', 'globex']) {
      await call('PUT', `subscriptions/${name}`, {
        topic: 'projects/shop/topics/events',
        filter: `attributes.customer = "${name}"`,
        pushConfig: { pushEndpoint: `${endpoint.url}/${name}`, noWrapper: {} },
        delivery: { credentials: ['customers'], contentType: 'application/json' },
        retryPolicy: { minimumBackoff: '5s', maximumBackoff: '6h' },
        deadLetterPolicy: {
          deadLetterTopic: 'projects/shop/topics/events-dead',
          maxDeliveryAttempts: 20,
        },
      });
      secrets[name] = (await rotate(name)).secret;
    }

    // The names of the secrets under which the customer's next webhook verifies.
    const signersOf = async (customer) => {
      const count = endpoint.requests;
      const message = encodeMessage({ data: '{"type":"paid"}', attributes: { customer } });
      await call('POST', 'topics/events:publish', { messages: [message] });
      const { path, body, headers } = (await endpoint.received(count + 1))[count];
      assert.deepEqual([path, headers['content-type']], [`/${customer}`, 'application/json']);
      return Object.keys(secrets).filter((name) => {
        try {
          return new Webhook(secrets[name]).verify(body, headers).type === 'paid';
        } catch {
          return false;
        }
      });
    };
    const untilSigners = (customer, ...names) =>
      until(async () => String(await signersOf(customer)) === String(names));
    await untilSigners('acme', 'acme');
    await untilSigners('globex', 'globex');

    await rotate('acme'); // as if its reply were lost
    const { secret, previousExpireTime } = await rotate('acme');
    secrets.second = secret;
    assert(Math.abs(Date.parse(previousExpireTime) - Date.now() - 86_400_000) < 60_000);
    await untilSigners('acme', 'acme', 'second');
    await gateway.stop();
    callers = new Callers(t, await gateway.start(), 'http');
    assert.deepEqual(await signersOf('acme'), ['acme', 'second']);

    secrets.third = (await rotate('acme', { overlap: '0.5s' })).secret;
    await untilSigners('acme', 'third');
    assert.deepEqual(await signersOf('globex'), ['globex']);

    for (let count = 0; count < 4; count++) await rotate('globex');
    const refusal = await request('POST', 'subscriptions/globex:rotateSecret', {});
    assert.equal(refusal.body.error.status, 'FAILED_PRECONDITION');
    secrets.fresh = (await rotate('globex', { overlap: '0s' })).secret;
    await untilSigners('globex', 'fresh');
  });
});
