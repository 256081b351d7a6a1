// Several gateways on one Redis, each of which can be frozen or cut off from it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startGateway } from './gateway.js';
import { startRedis } from './redis.js';
import { Relay } from './relay.js';
import { defer } from './scope.js';
import { until } from './until.js';

/** @typedef {import('./scope.js').Scope} Scope */
/** @typedef {import('./gateway.js').Gateway} Gateway */
/** @typedef {import('./gateway.js').Options & {workers?: number}} Options */
/** @typedef {{label: string, relay: Relay, workers: number}} Seat */
/** @typedef {Seat & {id: string, gateway: Gateway}} Member */

const MEMBERS_KEY = 'penstock:{catalog}:fleet';

const OWNERS = `
  local owners = {}
  for i, key in ipairs(redis.call('KEYS', 'penstock:*:sub:' .. string.rep('?', 16))) do
    owners[i] = { key, redis.call('HGET', key, 'owner') or '' }
  end
  return owners`;

/** With these in its `delivery`, a subscription's POSTs say which member sent them. */
export const labelled = { credentials: ['label'] };

/** @param {import('./endpoint.js').Delivery} delivery */
export const senderOf = (delivery) => delivery.headers['x-gateway'];

class Fleet {
  /** @type {Member[]} */
  members = [];
  /** @type {Record<string, any>} */
  #config = {};
  #joined = 0;

  /**
   * @param {Scope} scope
   * @param {import('./redis.js').RedisServer} redis
   */
  constructor(scope, redis) {
    this.scope = scope;
    this.redis = redis;
  }

  /** That of the newest member. */
  get api() {
    return this.members[this.members.length - 1].gateway.api;
  }

  /** @param {Seat} seat */
  #configFor({ label, relay, workers }) {
    const credentials = { label: { header: { name: 'X-Gateway', value: label } } };
    return {
      ...this.#config,
      workers,
      redis: { url: `redis://127.0.0.1:${relay.port}` },
      credentials: { ...credentials, ...this.#config.credentials },
    };
  }

  /** @param {Options} [options] */
  async join({ workers = 1, ...options } = {}) {
    const before = await this.redis.call('HKEYS', MEMBERS_KEY);
    const label = `gateway-${this.#joined++}`;
    const relay = await new Relay().start(this.scope, this.redis.port);
    const seat = { label, relay, workers };
    const gateway = await startGateway(this.scope, this.#configFor(seat), options);
    const isNew = (/** @type {string} */ id) => !before.includes(id);
    const id = await until(async () => (await this.redis.call('HKEYS', MEMBERS_KEY)).find(isNew));
    const member = { ...seat, id, gateway };
    this.members.push(member);
    return member;
  }

  /**
   * Gives every member, and those to come, this configuration.
   * @param {Record<string, any>} config
   */
  async configure(config) {
    this.#config = config;
    for (const member of this.members) await member.gateway.reload(this.#configFor(member));
  }

  /**
   * @param {Member} member
   * @param {'stop' | 'kill'} how
   */
  remove(member, how) {
    this.members = this.members.filter((each) => each !== member);
    return member.gateway[how]();
  }

  /**
   * Returns the function that ends it.
   * @param {Member} member
   */
  freeze({ gateway: { pid } }) {
    const thaw = () => void process.kill(pid, 'SIGCONT');
    defer(this.scope, thaw);
    process.kill(pid, 'SIGSTOP');
    return thaw;
  }

  /**
   * Returns the function that ends it.
   * @param {Member} member
   */
  cutOff({ relay }) {
    const mend = () => relay.release();
    defer(this.scope, mend);
    relay.hold();
    return mend;
  }

  /** @returns {Promise<Map<string, string>>} by subscription's key, the worker that owns it */
  async owners() {
    const pairs = /** @type {[string, string][]} */ (await this.redis.call('EVAL', OWNERS, 0));
    return new Map(pairs.filter(([, owner]) => owner));
  }

  /** The member that owns the only push subscription, and another. */
  async roles() {
    const name = await until(async () => [...(await this.owners()).values()][0]);
    const owner = this.members.find(({ id }) => name.startsWith(id));
    const other = this.members.find((member) => member !== owner);
    assert(owner && other);
    return { owner, other };
  }
}

/**
 * The configuration comes once all have joined, so that nothing is on the move.
 * @param {Scope} scope
 * @param {Record<string, any>} config
 * @param {Options[]} [members]
 */
export async function startFleet(scope, config, members = [{}, {}]) {
  const fleet = new Fleet(scope, await startRedis(scope));
  for (const options of members) await fleet.join(options);
  await fleet.configure(config);
  return fleet;
}

/**
 * Runs tests that mostly wait side by side.
 * @param {string} name
 * @param {Record<string, (t: import('node:test').TestContext) => Promise<void>>} tests
 */
export function testTogether(name, tests) {
  test(name, { concurrency: true }, async (t) => {
    await Promise.all(Object.entries(tests).map(([title, body]) => t.test(title, body)));
  });
}
