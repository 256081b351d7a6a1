import { once } from 'node:events';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { defer } from './scope.js';

export const isIsolated = Object.keys(networkInterfaces()).join() === 'lo';

/** The options of a test that could otherwise send something beyond this machine. */
export const onlyIsolated = { skip: !isIsolated && 'needs scripts/isolated' };

/**
 * Serves on loopback until the scope ends, and returns the port.
 * @param {import('./scope.js').Scope} scope
 * @param {import('node:net').Server} server
 */
export async function listen(scope, server, port = 0) {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  await once(server.listen({ host: '127.0.0.1', port, backlog: 4096 }), 'listening');
  defer(scope, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return portOf(server);
}

/** A loopback port on which nothing listens. */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const port = portOf(server);
  await once(server.close(), 'close');
  return port;
}

/** @param {import('node:net').Server} server */
function portOf(server) {
  return /** @type {import('node:net').AddressInfo} */ (server.address()).port;
}
