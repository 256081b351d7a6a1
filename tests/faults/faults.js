// What can go wrong. Faults of one track come one at a time, and the tracks run side by side.
// Each fault heals before it returns, and stays within what docs/redis.md guarantees.
import { setTimeout as sleep } from 'node:timers/promises';
import { hang, hangUp, until } from '../e2e/support/index.js';
import { MAX_MEMORY } from './topologies.js';

async function stall(network, matches, duration, options) {
  const release = network.stall(matches, options);
  await sleep(duration);
  release();
}

const openedBy = (gateway) => (link) => link.greeting.includes(gateway.password);

const GATEWAY_FAULTS = {
  async 'kill-gateway'({ gateway, duration }) {
    await gateway.kill();
    await sleep(duration);
    await gateway.start();
  },

  async 'restart-gateway'({ gateway }) {
    await gateway.stop();
    await gateway.start();
  },

  async 'freeze-gateway'({ gateway, duration }) {
    process.kill(gateway.pid, 'SIGSTOP');
    await sleep(duration);
    process.kill(gateway.pid, 'SIGCONT');
  },

  'stall-gateway': ({ network, gateway, duration }) => stall(network, openedBy(gateway), duration),

  /** Redis does what the gateway asked, and the gateway never hears of it. */
  async 'lose-replies'({ network, gateway, duration }) {
    const matches = openedBy(gateway);
    const release = network.stall(matches, { repliesOnly: true });
    await sleep(duration);
    network.cut(matches);
    release();
  },
};

const REDIS_FAULTS = {
  async 'kill-redis'({ node, duration }) {
    await node.kill();
    await sleep(duration);
    await node.start();
  },

  async 'restart-redis'({ node }) {
    await node.stop();
    await node.start();
  },

  async 'freeze-redis'({ node, duration }) {
    node.freeze();
    await sleep(duration);
    node.thaw();
  },

  'stall-redis': ({ network, node, duration }) =>
    stall(network, ({ from, to }) => from === node.host || to === node.host, duration),

  'cut-connections': ({ network, node }) => network.cut(({ to }) => to === node.host),

  /** The limit comes down to about what is in use, so that Redis keeps crossing it. */
  async 'fill-memory'({ node, duration, random }) {
    const limit = ((await node.info('used_memory')) * random.between(70, 100)) / 100;
    await node.call('CONFIG', 'SET', 'maxmemory', Math.floor(limit));
    await sleep(duration);
    await node.call('CONFIG', 'SET', 'maxmemory', MAX_MEMORY);
  },

  /** Redis exits at the first write that does not fit. */
  async 'fill-disk'({ node, duration }) {
    await node.disk.fill();
    await sleep(duration);
    await node.disk.free();
    if (await node.call('PING').catch(() => false)) return;
    await node.kill();
    await node.start();
  },

  'flush-scripts': ({ node }) => node.call('SCRIPT', 'FLUSH'),
};

const SENTINEL_FAULTS = {
  'fail-over': ({ redis }) => redis.failOver(),

  /** The primary is killed, and comes back just as the Sentinels begin to replace it. */
  async 'return-in-failover'({ redis }) {
    const primary = await redis.primary();
    await primary.kill();
    const stateOf = (sentinel) => sentinel.call('SENTINEL', 'MASTER', redis.config.master);
    const hasBegun = async () =>
      (await Promise.all(redis.sentinels.map(stateOf))).join().includes('failover_in_progress');
    await until(hasBegun, { timeout: 60_000 });
    await primary.start();
    await sleep(2000); // or the group could look settled before the promotion
  },

  'kill-sentinel': ({ redis, random, duration }) =>
    REDIS_FAULTS['kill-redis']({ node: random.pick(redis.sentinels), duration }),
};

const CLUSTER_FAULTS = {
  'fail-over': async ({ redis, random }) => redis.failOver(random.pick(await redis.primaries())),

  /** Moves a topic, or the catalog, to another shard. */
  async reshard({ redis, random }) {
    const keys = [...(await redis.keys('*:topic')), 'penstock:{catalog}:catalog'];
    const slot = await redis.slotOf(random.pick(keys));
    const owner = await redis.primaryOf(slot);
    const target = random.pick((await redis.primaries()).filter((node) => node !== owner));
    await redis.moveSlot(slot, target);
    // The move is safe from a failover only once the target's replica has the keys.
    const moved = await target.info('master_repl_offset');
    for (const replica of await redis.replicasOf(target))
      await until(async () => (await replica.info('master_repl_offset')) >= moved);
  },
};

function answering(misbehaviour) {
  return async ({ traffic, duration }) => {
    traffic.misbehaviour = misbehaviour;
    await sleep(duration / 2);
    traffic.misbehaviour = undefined;
    await sleep(2 * duration); // so that deliveries also meet the other faults at full speed
  };
}

export const ENDPOINT_FAULTS = {
  'endpoint-fails': answering(() => 500),
  'endpoint-throttles': answering(() => ({ status: 429, headers: { 'retry-after': '1' } })),
  'endpoint-hangs': answering(hang),
  'endpoint-hangs-up': answering(hangUp),
  'endpoint-babbles': answering((_, { socket }) => void socket.end('not HTTP\r\n\r\n')),
};

/** Two Redis faults at once could take both copies of a message, so the group recovers between. */
function onRedis(faults) {
  const strike = (fault) => async (context) => {
    const { redis, random, traffic } = context;
    const candidates = random.oneIn(4) ? redis.nodes : await redis.primaries();
    await fault({ ...context, node: random.pick(candidates) });
    await redis.settled();
    await traffic.untilFlowing();
  };
  return Object.fromEntries(Object.entries(faults).map(([name, fault]) => [name, strike(fault)]));
}

/** Each track's faults, by name. `only` names those to use, if not all. */
export function tracksFor(topology, only) {
  const particular = { sentinel: SENTINEL_FAULTS, cluster: CLUSTER_FAULTS }[topology];
  const tracks = [GATEWAY_FAULTS, onRedis({ ...REDIS_FAULTS, ...particular }), ENDPOINT_FAULTS];
  if (!only) return tracks;
  const unknown = only.find((name) => !tracks.some((track) => Object.hasOwn(track, name)));
  if (unknown) throw new Error(`${topology} has no fault named ${unknown}`);
  return tracks
    .map((track) => Object.entries(track).filter(([name]) => only.includes(name)))
    .filter(({ length }) => length > 0)
    .map(Object.fromEntries);
}
