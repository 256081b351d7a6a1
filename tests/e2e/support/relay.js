// A relay between the gateway and an endpoint, which can make its connections die in silence.
import { connect, createServer } from 'node:net';
import { listen } from './network.js';

/**
 * @param {import('./scope.js').Scope} scope
 * @param {{url: string}} endpoint
 */
export async function startRelay(scope, endpoint) {
  const url = new URL(endpoint.url);
  const port = Number(url.port);
  const pairs = /** @type {import('node:net').Socket[][]} */ ([]);
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    for (const socket of [near, far]) socket.on('error', () => {});
    near.on('close', () => far.destroy());
    near.pipe(far).pipe(near);
    pairs.push([near, far]);
  });
  url.port = String(await listen(scope, server));
  return {
    url: url.href,
    /** Drops all that the present connections carry from now on. */
    silence() {
      for (const socket of pairs.flat()) socket.unpipe().resume();
    },
  };
}
