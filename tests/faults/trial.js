// One run: gateways and Redis under traffic, struck by a seeded schedule, then drained and judged.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { defer, startGateway, until } from '../e2e/support/index.js';
import { check, leftovers } from './checker.js';
import { tracksFor } from './faults.js';
import { Ledger } from './ledger.js';
import { Network } from './network.js';
import { Random } from './random.js';
import { storedIn, TOPOLOGIES } from './topologies.js';
import { SUBSCRIPTIONS, Traffic } from './traffic.js';

/** Longer than any lease, claim or backoff of a trial. */
const LONGEST_LULL = 30_000;

export class Trial {
  ledger = new Ledger();
  network = new Network();
  /** @type {Record<string, number>} how often each fault has struck */
  struck = {};
  #consumers;

  /** Starts all but the publishers. `layout` is the topology's own options. */
  async start(scope, { topology, seed, gateways = 2, ...layout }) {
    this.seed = seed;
    this.redis = await TOPOLOGIES[topology](scope, this.network, layout);
    const traffic = (this.traffic = new Traffic(this.ledger, seed));
    const key = { id: 'trial', key: randomBytes(32).toString('base64') };
    const config = {
      ...(await traffic.resources(scope)),
      encryption: seed % 2 === 0 ? { keys: [key] } : undefined,
    };
    while (traffic.gateways.length < gateways)
      traffic.gateways.push(await this.#startGateway(scope, config));

    const pulled = SUBSCRIPTIONS.filter(({ by }) => by === 'pull');
    this.#consumers = Promise.all(pulled.map((subscription) => traffic.pull(subscription)));
    defer(scope, () => {
      traffic.isPublishing = traffic.isConsuming = false;
      return this.#consumers;
    });
    return this;
  }

  /** Redis takes any password. Each gateway sends its own, by which the proxies know it. */
  async #startGateway(scope, shared) {
    const password = randomBytes(8).toString('hex');
    const { url = 'redis://', ...others } = this.redis.config;
    const redis = { ...others, url: url.replace('//', `//default:${password}@`) };
    const config = { ...shared, redis };
    return Object.assign(await startGateway(scope, config), { config, password });
  }

  get faults() {
    return Object.values(this.struck).reduce((sum, count) => sum + count, 0);
  }

  /**
   * Publishes and strikes until each fault has struck, and `faults` and `messages` are reached.
   * @param {Record<string, Function>[]} tracks
   * @param {{rate: number, longest: number, faults?: number, messages?: number,
   *   onFault?: (name: string, duration: number) => void}} plan `longest` is in milliseconds
   */
  async run(tracks, plan) {
    const { traffic } = this;
    const { faults = 0, messages = 0 } = plan;
    const isOver = () =>
      !traffic.isPublishing ||
      (this.faults >= faults &&
        this.ledger.confirmed >= messages &&
        tracks.flatMap(Object.keys).every((name) => this.struck[name]));
    const striking = Promise.all(
      tracks.map((track, index) => this.#strike(track, index, plan, isOver)),
    );
    await Promise.all([
      traffic.publish(plan.rate),
      traffic.churn(),
      striking.finally(() => (traffic.isPublishing = false)),
    ]);
  }

  /** Deals a track's faults like cards. The seed alone decides their order and lengths. */
  async #strike(track, index, { longest, onFault }, isOver) {
    const { network, redis, traffic } = this;
    const dealer = new Random(`${this.seed} track ${index}`);
    for (let deck = []; !isOver();) {
      if (deck.length === 0) deck = dealer.shuffled(Object.keys(track));
      const name = deck.pop();
      const duration = dealer.between(longest / 20, dealer.oneIn(2) ? longest : longest / 4);
      const random = new Random(`${dealer.below(2 ** 31)}`);
      await sleep(dealer.between(longest / 8, longest / 2));
      onFault?.(name, duration);
      const gateway = random.pick(traffic.gateways);
      await track[name]({ network, redis, traffic, gateway, duration, random });
      this.struck[name] = (this.struck[name] ?? 0) + 1;
    }
  }

  /** Waits until nothing is left in Redis, or nothing more comes, and gives the verdict. */
  async judge() {
    const { ledger, traffic } = this;
    const remove = () => traffic.api.request('DELETE', 'subscriptions/passing');
    await until(async () => (await remove()).status === 404, { timeout: LONGEST_LULL });

    let [seen, seenAt] = [-1, 0];
    let stored;
    do {
      await sleep(500);
      if (ledger.deliveries.length > seen)
        [seen, seenAt] = [ledger.deliveries.length, performance.now()];
      else stored = await storedIn(this.redis);
    } while (
      (!stored || leftovers(stored).length > 0) &&
      performance.now() - seenAt < LONGEST_LULL
    );
    return check(ledger, SUBSCRIPTIONS, stored);
  }
}

export async function runTrial(scope, plan) {
  const tracks = tracksFor(plan.topology, plan.only);
  const trial = await new Trial().start(scope, plan);
  await trial.run(tracks, plan);
  return { ...(await trial.judge()), trial };
}
