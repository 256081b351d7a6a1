// Passes connections on to a port. What is sent on one that is held arrives late, if ever.
import net from 'node:net';
import { listen } from './network.js';

export class Relay {
  port = 0;
  /** @type {Set<net.Socket>} */
  sockets = new Set();
  holdsNew = false;

  /**
   * @param {import('./scope.js').Scope} scope
   * @param {number} target
   */
  async start(scope, target) {
    const server = net.createServer({ noDelay: true }, (client) => {
      const upstream = net.connect({ port: target, host: '127.0.0.1', noDelay: true });
      this.#forward(client, upstream);
      this.#forward(upstream, client);
    });
    this.port = await listen(scope, server);
    return this;
  }

  /**
   * @param {net.Socket} from
   * @param {net.Socket} to
   */
  #forward(from, to) {
    this.sockets.add(from);
    from.on('data', (data) => to.write(data)).on('error', () => {});
    from.on('close', () => this.sockets.delete(from) && to.destroy());
    if (this.holdsNew) from.pause();
  }

  /** Holds the present connections, and lets new ones work. */
  silence() {
    for (const socket of this.sockets) socket.pause();
  }

  hold() {
    this.holdsNew = true;
    this.silence();
  }

  release() {
    this.holdsNew = false;
    for (const socket of this.sockets) socket.resume();
  }
}
