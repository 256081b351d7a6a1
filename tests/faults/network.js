// TCP proxies whose connections can be stalled and cut. A server binds a loopback address of its
// own, and its proxy takes the same port on 127.0.0.1. So the addresses that Redis nodes give out
// lead through the proxies.
import { connect, createServer } from 'node:net';
import { listen } from '../e2e/support/index.js';

class Link {
  /** @type {Buffer | undefined} the client's first bytes, which may say who it is */
  greeting;

  constructor(client, host, port) {
    this.from = client.remoteAddress;
    this.to = host;
    this.client = client;
    this.server = connect({ host, port, localAddress: '127.0.0.1', noDelay: true });
    for (const socket of [client, this.server]) socket.on('error', () => this.cut());
    client.on('close', () => this.server.end());
  }

  /** What is held back arrives once it flows again, even if its sender has given up by then. */
  flow({ requests, replies }) {
    this.client.unpipe();
    this.server.unpipe();
    if (requests) this.client.pipe(this.server);
    if (replies) this.server.pipe(this.client);
  }

  cut() {
    this.client.destroy();
    this.server.destroy();
  }
}

export class Network {
  #links = new Set();
  #stalls = new Set();
  #hosts = 0;

  newHost() {
    return `127.0.1.${++this.#hosts}`;
  }

  async proxy(scope, host, port) {
    const server = createServer({ noDelay: true }, (client) => {
      const link = new Link(client, host, port);
      client.on('close', () => this.#links.delete(link));
      client.once('data', (greeting) => {
        client.pause().unshift(greeting);
        link.greeting = greeting;
        this.#links.add(link);
        this.#regulate(link);
      });
    });
    await listen(scope, server, port);
  }

  /**
   * Holds back the traffic of the links that match, new ones too. Returns a function that ends it.
   * @param {(link: Link) => boolean} matches
   */
  stall(matches, { repliesOnly = false } = {}) {
    const stall = { matches, repliesOnly };
    const regulate = () => this.#matching(matches).forEach((link) => this.#regulate(link));
    this.#stalls.add(stall);
    regulate();
    return () => {
      this.#stalls.delete(stall);
      regulate();
    };
  }

  /** @param {(link: Link) => boolean} matches */
  cut(matches) {
    for (const link of this.#matching(matches)) link.cut();
  }

  #matching(matches) {
    return [...this.#links].filter(matches);
  }

  #regulate(link) {
    const stalls = [...this.#stalls].filter(({ matches }) => matches(link));
    link.flow({ requests: stalls.every((each) => each.repliesOnly), replies: stalls.length === 0 });
  }
}
