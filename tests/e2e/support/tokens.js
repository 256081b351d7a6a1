// Token servers, and the keys that go with them.
import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jwtVerify, SignJWT } from 'jose';
import { startEndpoint } from './endpoint.js';
import { temporaryFolder } from './scope.js';

/** @typedef {import('./scope.js').Scope} Scope */
/** @typedef {import('./endpoint.js').Delivery} Delivery */

export const bearerOf = (/** @type {{headers: {authorization?: string}}} */ { headers }) =>
  headers.authorization?.replace(/^Bearer /, '') ?? '';

export const formOf = (/** @type {Delivery} */ { body }) =>
  Object.fromEntries(new URLSearchParams(body.toString()));

/** @param {Scope} scope */
export function rsaKey(scope, modulusLength = 2048) {
  const pair = generateKeyPairSync('rsa', { modulusLength });
  const pem = pair.privateKey.export({ type: 'pkcs8', format: 'pem' });
  const file = join(temporaryFolder(scope), 'key.pem');
  writeFileSync(file, pem);
  return { ...pair, pem, file };
}

/**
 * An OAuth2 server. `expiries` has each token that it has issued, and may be cleared to revoke them.
 * @param {Scope} scope
 */
export async function startOauthServer(scope, seconds = 3600) {
  /** @type {Map<string, number>} */
  const expiries = new Map();
  /** @type {import('./endpoint.js').Script} */
  const issue = () => {
    const token = `access-${server.requests}-${'0123456789'.repeat(40)}`;
    expiries.set(token, performance.now() + 1000 * seconds);
    const reply = { access_token: token, token_type: 'bearer', expires_in: seconds };
    return { status: 200, body: JSON.stringify(reply) };
  };
  const server = await startEndpoint(scope, issue);
  return {
    server,
    issue,
    expiries,
    settings: { token_url: `${server.url}/token`, client_id: 'shop', client_secret: 'p&ss word' },
    accepts: (/** @type {Delivery} */ delivery) =>
      performance.now() < (expiries.get(bearerOf(delivery)) ?? 0),
  };
}

/**
 * Exchanges a service account's assertion for an ID token as Google does, and writes its key file.
 * @param {Scope} scope
 */
export async function startGoogleTokenServer(scope) {
  const email = 'pusher@shop.iam.example.com';
  const { pem, file, publicKey } = rsaKey(scope);
  const secret = new Uint8Array(32).fill(7);
  const exchange = async (/** @type {Record<string, string>} */ form) => {
    const expected = { issuer: email, audience: tokenUri, algorithms: ['RS256'], maxTokenAge: 60 };
    const { payload, protectedHeader } = await jwtVerify(form.assertion, publicKey, expected);
    const isValid =
      form.grant_type === 'urn:ietf:params:oauth:grant-type:jwt-bearer' &&
      protectedHeader.kid === 'key-1' &&
      Number(payload.exp) - Number(payload.iat) <= 3600;
    if (!isValid) throw new Error('invalid');
    return new SignJWT({ email, aud: String(payload.target_audience) })
      .setProtectedHeader({ alg: 'HS256' })
      .setIssuedAt()
      .setExpirationTime('1h')
      .sign(secret);
  };
  const server = await startEndpoint(
    scope,
    (request) =>
      exchange(formOf(request)).then(
        (token) => ({ status: 200, body: JSON.stringify({ id_token: token }) }),
        () => ({ status: 400, body: '{"error":"invalid_grant"}' }),
      ),
    { plaintext: true },
  );
  const tokenUri = `${server.url}/token`;
  const account = { type: 'service_account', client_email: email, token_uri: tokenUri };
  writeFileSync(file, JSON.stringify({ ...account, private_key_id: 'key-1', private_key: pem }));
  return {
    server,
    keyFile: file,
    verify: (/** @type {string} */ token, /** @type {string} */ audience) =>
      jwtVerify(token, secret, { audience }),
  };
}
