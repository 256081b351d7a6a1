// Google's own client library, pointed at a gateway. Left to itself it looks for credentials and
// a metadata server, so it is loaded only where nothing but loopback can be reached.
import assert from 'node:assert/strict';
import { PROJECT } from './api.js';
import { isIsolated } from './network.js';
import { defer, temporaryFolder } from './scope.js';

/**
 * A test that calls this takes `onlyIsolated` as its options.
 * @param {import('./scope.js').Scope} scope
 * @param {{port: number}} gateway
 * @param {{transport?: 'grpc' | 'rest', [clientOption: string]: unknown}} [options]
 */
export async function googleClient(scope, { port }, { transport = 'grpc', ...options } = {}) {
  assert(isIsolated, "Google's client runs only under scripts/isolated");
  Object.assign(process.env, {
    METADATA_SERVER_DETECTION: 'none',
    NO_GCE_CHECK: 'true',
    PUBSUB_EMULATOR_HOST: `127.0.0.1:${port}`,
    CLOUDSDK_CONFIG: temporaryFolder(scope),
  });
  const { PubSub } = await import('@google-cloud/pubsub');
  const transportOptions = transport === 'rest' ? await restOptions() : {};
  const client = new PubSub({ projectId: PROJECT, ...transportOptions, ...options });
  defer(scope, () => client.close());
  return client;
}

/** Over REST the library wants credentials even for an emulator. */
async function restOptions() {
  const { OAuth2Client } = await import('google-auth-library');
  const authClient = new OAuth2Client();
  authClient.setCredentials({ access_token: 'unused' });
  return { fallback: 'rest', protocol: 'http', authClient };
}
