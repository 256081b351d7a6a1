// The Redis set-ups that a trial runs on. Each node is behind a proxy, on a disk of its own.
import { startRedis, until } from '../e2e/support/index.js';
import { startCluster, startSentinelGroup } from '../e2e/support/replication.js';
import { startDisk } from './disk.js';

export const MAX_MEMORY = 256 * 2 ** 20;

async function prepare(scope, network, node) {
  node.disk = await startDisk(scope);
  // Sentinel has a node rewrite its file, with a `dir` that is right only in the disk's namespace.
  node.flags = ['--dir', node.disk.path];
  node.host = network.newHost();
  for (const port of [node.port, node.settings['cluster-port']].filter(Boolean))
    await network.proxy(scope, node.host, port);
  Object.assign(node.settings, {
    bind: node.host,
    'bind-source-addr': node.host,
    dir: node.disk.path,
    maxmemory: MAX_MEMORY,
    'cluster-announce-ip': '127.0.0.1',
  });
}

/** One server, in the shape of a group. */
async function single(scope, network) {
  const node = await startRedis(scope);
  await node.kill();
  await prepare(scope, network, node);
  await node.start();
  return {
    nodes: [node],
    config: { url: node.url },
    primaries: async () => [node],
    settled: () => until(() => node.call('PING').catch(() => false)),
  };
}

/** `replicas` is for each primary. */
function replicated(startGroup) {
  return (scope, network, { replicas = 1, shards }) =>
    startGroup(scope, { replicas, shards, prepare: (node) => prepare(scope, network, node) });
}

export const TOPOLOGIES = {
  single,
  sentinel: replicated(startSentinelGroup),
  cluster: replicated(startCluster),
};

const DESCRIBE_KEYS = `
  local stored = {}
  for i, key in ipairs(redis.call('KEYS', '*')) do
    local fields = {}
    if key:find(':topic$') or key:find(':sub:%x+$') then
      local flat = redis.call('HGETALL', key)
      for at = 1, #flat, 2 do fields[flat[at]] = flat[at + 1]:match('^-?%d+$') end
    end
    local name = key:gsub('[^ -~]', '?')
    local expires = redis.call('PTTL', key) ~= -1
    stored[i] = cjson.encode({ key = name, expires = expires, fields = fields })
  end
  return stored`;

/** @returns {Promise<import('./checker.js').Stored[]>} */
export async function storedIn(redis) {
  const describe = (node) => node.call('EVAL', DESCRIBE_KEYS, 0);
  const described = await Promise.all((await redis.primaries()).map(describe));
  return described.flat().map((text) => JSON.parse(text));
}
