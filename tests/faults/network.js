// TCP proxies whose connections can be stalled and cut. A server binds SERVER_HOST, and its proxy
// takes the same port on 127.0.0.1. So the addresses that Redis nodes give out lead through proxies.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { listen } from '../e2e/support/index.js';

export const SERVER_HOST = '127.0.0.2';

class Link {
  constructor(client, port) {
    this.port = port;
    this.clientPort = client.remotePort;
    this.client = client;
    this.server = connect({ host: SERVER_HOST, port, localAddress: '127.0.0.1', noDelay: true });
    for (const socket of [this.client, this.server]) socket.on('error', () => this.cut());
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

  async proxy(scope, port) {
    const server = createServer({ noDelay: true }, (client) => {
      const link = new Link(client, port);
      this.#links.add(link);
      client.on('close', () => this.#links.delete(link));
      this.#regulate(link);
    });
    await listen(scope, server, port);
  }

  /**
   * Holds back the traffic of the links that match, new ones too. Returns a function that ends it.
   * @param {(link: Link) => boolean} matches
   */
  stall(matches, { repliesOnly = false } = {}) {
    const stall = { matches, repliesOnly, links: new Set([...this.#links].filter(matches)) };
    const regulate = () => stall.links.forEach((link) => this.#apply(link));
    this.#stalls.add(stall);
    regulate();
    return () => {
      this.#stalls.delete(stall);
      regulate();
    };
  }

  /** @param {(link: Link) => boolean} matches */
  cut(matches) {
    for (const link of [...this.#links].filter(matches)) link.cut();
  }

  #regulate(link) {
    for (const stall of this.#stalls) if (stall.matches(link)) stall.links.add(link);
    this.#apply(link);
  }

  #apply(link) {
    const stalls = [...this.#stalls].filter(({ links }) => links.has(link));
    link.flow({ requests: stalls.every((each) => each.repliesOnly), replies: stalls.length === 0 });
  }
}

/** All the TCP sockets of this network namespace. */
export function tcpSockets() {
  const rows = readFileSync('/proc/net/tcp', 'utf8').trim().split('\n').slice(1);
  const portIn = (address) => parseInt(address.split(':')[1], 16);
  return rows.map((row) => {
    const [, local, remote, state, , , , , , inode] = row.trim().split(/ +/);
    return { port: portIn(local), remotePort: portIn(remote), isOpen: state === '01', inode };
  });
}

/** The local ports of a process's TCP sockets. */
function portsOf(pid) {
  const targets = new Set();
  for (const descriptor of readdirSync(`/proc/${pid}/fd`)) {
    try {
      targets.add(readlinkSync(`/proc/${pid}/fd/${descriptor}`));
    } catch {
      // It has been closed meanwhile.
    }
  }
  const own = tcpSockets().filter(({ inode }) => targets.has(`socket:[${inode}]`));
  return own.map(({ port }) => port);
}

/** Matches the links that a process has opened. */
export function openedBy(pid) {
  const known = new Map();
  return ({ clientPort }) => {
    if (!known.has(clientPort)) {
      known.set(clientPort, false);
      for (const port of portsOf(pid)) known.set(port, true);
    }
    return known.get(clientPort);
  };
}
