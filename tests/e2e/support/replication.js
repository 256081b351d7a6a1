// Real Redis servers that replicate: a primary watched by Sentinels, and a Cluster.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { topicName } from './api.js';
import { trustedAuthority } from './certificates.js';
import { assertWillNotStart } from './gateway.js';
import { DURABLE, RedisServer } from './redis.js';
import { defer, temporaryFolder } from './scope.js';
import { until } from './until.js';

/** @typedef {import('./scope.js').Scope} Scope */
/** @typedef {Record<string, string | number>} Settings */
/** @typedef {(node: RedisServer) => unknown} Prepare is given each data node before it starts */

const MASTER = 'penstock';
const SLOTS = 16384;
const PROMPT = { 'repl-diskless-sync-delay': 0, 'repl-ping-replica-period': 1 };

let lastPort = randomInt(10_000, 30_000);

/**
 * Below those that the kernel hands out, which the nodes' many connections could take first.
 * @returns {Promise<number>}
 */
async function ownPort() {
  const server = createServer().listen(++lastPort, '127.0.0.1');
  const port = lastPort;
  try {
    await once(server, 'listening');
  } catch {
    return ownPort();
  }
  await once(server.close(), 'close');
  return port;
}

/** Settings for nodes that speak only TLS, with a certificate for "localhost" and no address. */
export function tlsSettings() {
  const { certFile, keyFile } = trustedAuthority().issue('DNS:localhost');
  return {
    'tls-cert-file': certFile,
    'tls-key-file': keyFile,
    'tls-ca-cert-file': trustedAuthority().caFile,
    'tls-auth-clients': 'no',
    'tls-replication': 'yes',
  };
}

/**
 * @param {Scope} scope
 * @param {object} redis settings with which a gateway must not start
 * @param {RegExp} reason
 */
export async function assertRefused(scope, redis, reason) {
  await assertWillNotStart(scope, { redis }, reason);
}

/** Runs from a file, in which it keeps its role across restarts. */
class Member extends RedisServer {
  /** @type {string[]} */
  flags = [];

  /** @param {string[]} lines of the file, beside its settings */
  configure(lines = []) {
    const settings = Object.entries(this.settings).map(([key, value]) => `${key} "${value}"`);
    writeFileSync(this.arguments()[0], [...settings, ...lines, ''].join('\n'));
    return this;
  }

  arguments() {
    return [`${this.settings.dir}/redis.conf`, ...this.flags];
  }

  async isPrimary() {
    return this.isAwake && (await this.call('ROLE'))[0] === 'master';
  }

  /** @returns {Promise<number | undefined>} the port of the primary that it is in step with */
  async follows() {
    const [role, , port, state] = this.isAwake ? await this.call('ROLE') : [];
    return role === 'slave' && state === 'connected' ? port : undefined;
  }
}

/**
 * @param {Scope} scope
 * @param {number} count
 * @param {Settings} settings with `tls-cert-file`, the members speak only TLS
 */
async function newMembers(scope, count, settings) {
  const members = [];
  while (members.length < count) {
    const port = await ownPort();
    const tls = settings['tls-cert-file'] && { port: 0, 'tls-port': port };
    const member = new Member(temporaryFolder(scope), port, { ...settings, ...tls });
    defer(scope, () => member.kill());
    members.push(member);
  }
  return members;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Promise<unknown>} test
 */
async function filter(items, test) {
  const results = await Promise.all(items.map(test));
  return items.filter((_, i) => results[i]);
}

class Group {
  /** @param {Member[]} nodes those that hold data */
  constructor(nodes) {
    this.nodes = nodes;
  }

  /** Of the nodes that are awake. */
  primaries() {
    return filter(this.nodes, (node) => node.isPrimary());
  }

  /** @param {Member} primary */
  replicasOf(primary) {
    return filter(this.nodes, async (node) => (await node.follows()) === primary.port);
  }

  /** Whether each node that is awake is a primary, or a replica that its primary counts. */
  async isInStep() {
    let counted = 0;
    for (const primary of await this.primaries()) {
      const report = await primary.call('INFO', 'replication');
      counted += report.split('state=online').length;
    }
    return counted === this.nodes.filter((node) => node.isAwake).length;
  }

  /**
   * @param {string} pattern
   * @returns {Promise<string[]>} from all primaries
   */
  async keys(pattern) {
    const primaries = await this.primaries();
    return (await Promise.all(primaries.map((node) => node.call('KEYS', pattern)))).flat();
  }
}

class SentinelGroup extends Group {
  /**
   * @param {Member[]} nodes
   * @param {Member[]} sentinels
   */
  constructor(nodes, sentinels) {
    super(nodes);
    this.sentinels = sentinels;
    /** A gateway's `redis` settings. */
    this.config = { sentinels: sentinels.map(({ port }) => `127.0.0.1:${port}`), master: MASTER };
  }

  /** @param {string} subcommand */
  #askAll(subcommand) {
    const awake = this.sentinels.filter((sentinel) => sentinel.isAwake);
    return Promise.all(awake.map((sentinel) => sentinel.call('SENTINEL', subcommand, MASTER)));
  }

  /** Waits for the Sentinels to agree on a primary that is awake. */
  primary() {
    const agreed = async () => {
      const ports = (await this.#askAll('GET-MASTER-ADDR-BY-NAME')).map(([, port]) => Number(port));
      return (await this.primaries()).find((node) => ports.every((port) => port === node.port));
    };
    return until(agreed, { timeout: 60_000 });
  }

  /** Waits until it could fail over: all are in step, and the Sentinels know of each other. */
  async settled() {
    const isSettled = async () =>
      (await this.primaries()).length === 1 &&
      (await this.isInStep()) &&
      (await this.#askAll('REPLICAS')).every(({ length }) => length >= this.nodes.length - 1) &&
      (await this.#askAll('SENTINELS')).every(({ length }) => length >= this.sentinels.length - 1);
    await until(isSettled, { timeout: 60_000 });
  }

  /** Has a Sentinel replace a healthy primary, and returns the new one. */
  async failOver() {
    const old = await this.primary();
    const sentinel = this.sentinels.find(({ isAwake }) => isAwake);
    await until(() => sentinel?.call('SENTINEL', 'FAILOVER', MASTER).catch(() => false));
    await until(async () => (await this.primary()) !== old, { timeout: 60_000 });
    return this.primary();
  }
}

/**
 * @param {Scope} scope
 * @param {{replicas?: number, sentinels?: number, downAfter?: number, settings?: Settings,
 *   sentinelSettings?: Settings, sentinelLines?: string[], host?: string, prepare?: Prepare}} [options]
 *   `downAfter` is in milliseconds; `sentinelLines` are added to each Sentinel's file
 */
export async function startSentinelGroup(scope, options = {}) {
  const { replicas = 2, sentinels: count = 3, downAfter = 2000, host = '127.0.0.1' } = options;
  const settings = { ...DURABLE, ...PROMPT, ...options.settings };
  const nodes = await newMembers(scope, 1 + replicas, settings);
  const sentinels = await newMembers(scope, count, options.sentinelSettings ?? {});
  const group = new SentinelGroup(nodes, sentinels);

  for (const node of nodes) await options.prepare?.(node);
  const address = `${host} ${nodes[0].port}`;
  await nodes[0].configure().start();
  await Promise.all(nodes.slice(1).map((node) => node.configure([`replicaof ${address}`]).start()));
  await until(() => group.isInStep());

  const lines = [
    'sentinel resolve-hostnames yes',
    `sentinel monitor ${MASTER} ${address} ${Math.floor(count / 2) + 1}`,
    `sentinel down-after-milliseconds ${MASTER} ${downAfter}`,
    `sentinel failover-timeout ${MASTER} ${2 * downAfter}`,
    `sentinel parallel-syncs ${MASTER} ${replicas}`,
    ...(options.sentinelLines ?? []),
  ];
  for (const sentinel of sentinels) sentinel.flags = ['--sentinel'];
  await Promise.all(sentinels.map((sentinel) => sentinel.configure(lines).start()));
  await group.settled();
  return group;
}

export class Cluster extends Group {
  /** A gateway's `redis` settings. */
  get config() {
    return { url: this.nodes[0].url };
  }

  /** @returns {Promise<number>} */
  slotOf(/** @type {string} */ key) {
    const node = this.nodes.find(({ isAwake }) => isAwake) ?? this.nodes[0];
    return node.call('CLUSTER', 'KEYSLOT', key);
  }

  /**
   * The slot of a topic in the tests' project.
   * @param {string} topic
   */
  async slotOfTopic(topic) {
    const catalog = await this.primaryOf(await this.slotOf('{catalog}'));
    // In the topic's Record, its ID is the fixed64 that follows its name.
    const readId = `local record = redis.call('HGET', KEYS[1], ARGV[1])
      local high, low = struct.unpack('>I4I4', record:sub(#ARGV[1] + 4, #ARGV[1] + 11):reverse())
      return string.format('%08x%08x', high, low)`;
    const key = 'penstock:{catalog}:resources';
    return this.slotOf(await catalog.call('EVAL', readId, 1, key, topicName(topic)));
  }

  /**
   * Waits for a primary that is awake to claim the slot.
   * @param {number} slot
   */
  primaryOf(slot) {
    /** @param {Member} node */
    const owns = async (node) =>
      (await node.call('CLUSTER', 'SLOTS')).some(
        (/** @type {any[]} */ [from, to, [, port]]) =>
          from <= slot && slot <= to && port === node.port,
      );
    return until(async () => (await filter(await this.primaries(), owns))[0], { timeout: 60_000 });
  }

  /** Waits until it could fail over: all that are awake are in step, and see the same Cluster. */
  async settled() {
    /** @param {Member} node */
    const viewOf = async (node) => {
      const isUp = (await node.call('CLUSTER', 'INFO')).includes('cluster_state:ok');
      const lines = (await node.call('CLUSTER', 'NODES')).trim().split('\n');
      const roles = lines.map((/** @type {string} */ line) => {
        const [id, , , primary, , , , , ...slots] = line.trim().split(' ');
        return [id, primary, ...slots.filter((range) => !range.startsWith('['))].join();
      });
      return isUp && roles.sort().join();
    };
    const isSettled = async () => {
      const awake = this.nodes.filter(({ isAwake }) => isAwake);
      const views = await Promise.all(awake.map((node) => viewOf(node).catch(() => false))); // LOADING
      return views.every((view) => view && view === views[0]) && this.isInStep();
    };
    await until(isSettled, { timeout: 60_000 });
  }

  /**
   * Has a replica take a healthy primary's place, and returns it.
   * @param {Member} primary
   */
  async failOver(primary) {
    const [replica] = await this.replicasOf(primary);
    await replica.call('CLUSTER', 'FAILOVER');
    await until(async () => (await replica.isPrimary()) && !(await primary.isPrimary()));
    return replica;
  }

  /**
   * Moves a slot as redis-cli does, `step` keys at a time.
   * @param {number} slot
   * @param {Member} to
   * @param {{step?: number, afterStep?: (keysLeft: number) => unknown}} [options]
   */
  async moveSlot(slot, to, { step = 100, afterStep } = {}) {
    const from = await this.primaryOf(slot);
    if (from === to) return;
    const [fromId, toId] = await Promise.all([from, to].map((n) => n.call('CLUSTER', 'MYID')));
    await to.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', fromId);
    await from.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', toId);
    for (let keys; (keys = await from.call('CLUSTER', 'GETKEYSINSLOT', slot, step)).length > 0;) {
      await from.call('MIGRATE', '127.0.0.1', to.port, '', 0, 10_000, 'KEYS', ...keys);
      await afterStep?.(await from.call('CLUSTER', 'COUNTKEYSINSLOT', slot));
    }
    for (const node of [to, from]) await node.call('CLUSTER', 'SETSLOT', slot, 'NODE', toId);
  }
}

/**
 * The first `shards` nodes start as the primaries.
 * @param {Scope} scope
 * @param {{shards?: number, replicas?: number, downAfter?: number, settings?: Settings,
 *   prepare?: Prepare}} [options] `replicas` is for each shard; `downAfter` is in milliseconds
 */
export async function startCluster(scope, options = {}) {
  const { shards = 3, replicas = 1, downAfter = 2000 } = options;
  const nodes = await newMembers(scope, shards * (1 + replicas), {
    ...DURABLE,
    ...PROMPT,
    'cluster-enabled': 'yes',
    'cluster-node-timeout': downAfter,
    'cluster-require-full-coverage': 'no',
    'cluster-allow-replica-migration': 'no',
    'cluster-replica-validity-factor': 0,
    ...options.settings,
  });
  for (const node of nodes) {
    node.settings['cluster-port'] = await ownPort();
    await options.prepare?.(node);
    await node.configure().start();
  }
  const edge = (/** @type {number} */ shard) => Math.floor((shard * SLOTS) / shards);
  for (const [i, node] of nodes.entries()) {
    await node.call('CLUSTER', 'SET-CONFIG-EPOCH', i + 1);
    if (i < shards) await node.call('CLUSTER', 'ADDSLOTSRANGE', edge(i), edge(i + 1) - 1);
    for (const { port, settings } of nodes.slice(0, i))
      await node.call('CLUSTER', 'MEET', '127.0.0.1', port, settings['cluster-port']);
  }
  for (const [i, node] of nodes.slice(shards).entries()) {
    const primary = await nodes[i % shards].call('CLUSTER', 'MYID');
    await until(() => node.call('CLUSTER', 'REPLICATE', primary).catch(() => false));
  }
  const cluster = new Cluster(nodes);
  await cluster.settled();
  return cluster;
}
