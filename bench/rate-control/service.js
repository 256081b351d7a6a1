// A modelled service behind a real socket. It speaks just enough HTTP/1.1 to be cheap.
//
// Its own lateness is not held against the gateway: a request keeps its slot until the reply is
// really written, the time that it kept it is what counts as work, and latencies in a queue leave
// out the time for which this thread was stalled.
import { createServer } from 'node:net';
import { defer, listen } from '../../tests/e2e/support/index.js';

/** The length of one tally, in milliseconds. */
export const TICK = 100;

/** Messages whose data is one of these get 500 after their service time, or no reply. */
export const POISON = 'poison';
export const HANGS = 'hangs!';

const SCALING_TICKS = 20;

/** A timer that is later than this many milliseconds shows a stall. */
const STALL = 3;

/**
 * @typedef {object} Phase
 * @property {number} [from] seconds into the run
 * @property {number} slots how many requests it serves at once
 * @property {number} service the median milliseconds that each takes
 * @property {number} [sigma] of that time's logarithm
 * @property {number} [errors] the share of requests that get 500 at random
 * @property {429 | 500 | 503 | 'reset' | 'queue' | 'hang'} [excess] the fate of one with no slot
 * @property {number} [growsTo] the slots double every 2 s in which it mostly had a queue
 * @property {boolean} [crashed] it drops its connections and takes no more
 *
 * @typedef {{socket: import('node:net').Socket, body: string, time: number, stalled: number}} Request
 * @typedef {ReturnType<typeof emptyTally>} Tally
 */

/** `work` and `latency` are sums over the acks, in milliseconds. */
export const emptyTally = () => ({ posts: 0, acks: 0, failures: 0, work: 0, latency: 0 });

const normal = () =>
  Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());

const [POISON_DATA, HANGS_DATA] = [POISON, HANGS].map((text) => `"${btoa(text)}"`);

/**
 * @param {import('node:net').Socket} socket
 * @param {(body: string) => void} receive
 */
function readRequests(socket, receive) {
  let text = '';
  socket.on('data', (chunk) => {
    text += chunk.toString('latin1');
    const start = text.indexOf('\r\n\r\n') + 4;
    if (start < 4 || text.length < start + Number(/^content-length: (\d+)/im.exec(text)?.[1]))
      return;
    receive(text.slice(start));
    text = '';
  });
}

export class Service {
  url = '';
  record = {
    /** @type {Tally[]} */
    ticks: [],
    /** @type {{time: number, latency: number}[]} of each ack while there is a queueing phase */
    queued: [],
    /** @type {{from: number, to: number}[]} how long each message that hangs was waited for */
    hangs: [],
    /** When the first good message arrived, in milliseconds. */
    firstGood: Infinity,
    /** Attempts that acked messages had used before, even those that made no connection. */
    spentAttempts: 0,
    /** Requests that the gateway had given up on by the time of their reply. */
    abandoned: 0,
  };

  #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  /** @type {Set<import('node:net').Socket>} */
  #sockets = new Set();
  /** @type {Request[]} */
  #queue = [];
  #port = 0;
  #busy = 0;
  #queuedTicks = 0;
  #stalled = 0;
  #stallEnd = 0;
  #origin = performance.now();
  #phase;

  /** @param {Phase[]} phases */
  constructor(phases) {
    this.phases = phases;
    this.#phase = { ...phases[0] };
  }

  /** @param {import('../../tests/e2e/support/scope.js').Scope} scope */
  async listen(scope) {
    this.#port = await listen(scope, this.#server);
    this.url = `http://127.0.0.1:${this.#port}`;
    return this;
  }

  /**
   * Starts the run's clock.
   * @param {import('../../tests/e2e/support/scope.js').Scope} scope
   */
  begin(scope) {
    this.#origin = performance.now();
    let ticks = 0;
    const timers = [
      setInterval(() => this.#scale(++ticks), TICK),
      ...this.phases
        .slice(1)
        .map((phase) => setTimeout(() => this.#enter(phase), 1000 * Number(phase.from))),
    ];
    defer(scope, () => timers.forEach(clearTimeout));
  }

  /** Milliseconds into the run. */
  get now() {
    return performance.now() - this.#origin;
  }

  get #tally() {
    const { ticks } = this.record;
    const index = Math.floor(this.now / TICK);
    while (ticks.length <= index) ticks.push(emptyTally());
    return ticks[index];
  }

  /** @param {Phase} phase */
  #enter(phase) {
    if (this.#phase.crashed) this.#server.listen(this.#port, '127.0.0.1', 4096);
    if (phase.crashed) {
      this.#server.close();
      for (const socket of this.#sockets) socket.destroy();
    }
    this.#phase = { ...phase };
    this.#serveQueue();
  }

  /** @param {number} ticks */
  #scale(ticks) {
    if (this.#queue.length > 0) this.#queuedTicks++;
    if (ticks % SCALING_TICKS > 0) return;
    const { slots, growsTo = 0 } = this.#phase;
    if (slots < growsTo && 2 * this.#queuedTicks >= SCALING_TICKS) this.#phase.slots *= 2;
    this.#queuedTicks = 0;
    this.#serveQueue();
  }

  /** @param {import('node:net').Socket} socket */
  #accept(socket) {
    this.#sockets.add(socket);
    socket.on('close', () => this.#sockets.delete(socket)).on('error', () => {});
    readRequests(socket, (body) =>
      this.#receive({ socket, body, time: this.now, stalled: this.#stalled }),
    );
  }

  /** @param {Request} request */
  #receive(request) {
    const { slots, excess = 429 } = this.#phase;
    this.#tally.posts++;
    if (request.body.includes(HANGS_DATA)) return this.#hang(request);
    if (this.record.firstGood === Infinity && !request.body.includes(POISON_DATA))
      this.record.firstGood = request.time;
    if (this.#busy < slots) this.#serve(request);
    else if (excess === 'queue') this.#queue.push(request);
    else if (excess !== 'hang') this.#fail(request, excess);
  }

  /** @param {Request} request */
  #hang({ socket, time }) {
    const hang = { from: time, to: Infinity };
    this.record.hangs.push(hang);
    socket.on('close', () => (hang.to = this.now));
  }

  #serveQueue() {
    while (this.#queue.length > 0 && this.#busy < this.#phase.slots)
      this.#serve(/** @type {Request} */ (this.#queue.shift()));
  }

  /** @param {Request} request */
  #serve(request) {
    const { service, sigma = 0.1, errors = 0 } = this.#phase;
    const start = this.now;
    const duration = Math.round(service * Math.exp(sigma * normal()));
    const finish = () => {
      this.#noteLateness(start + duration);
      this.#busy--;
      if (request.socket.destroyed) this.record.abandoned++;
      else if (request.body.includes(POISON_DATA) || Math.random() < errors)
        this.#fail(request, 500);
      else this.#ack(request, start);
      this.#serveQueue();
    };
    this.#busy++;
    setTimeout(finish, duration);
  }

  /** @param {number} due */
  #noteLateness(due) {
    const { now } = this;
    if (now - due < STALL) return;
    this.#stalled += now - Math.max(due, this.#stallEnd);
    this.#stallEnd = now;
  }

  /**
   * @param {Request} request
   * @param {number | 'reset'} how
   */
  #fail({ socket }, how) {
    this.#tally.failures++;
    if (how === 'reset') socket.resetAndDestroy();
    else socket.write(`HTTP/1.1 ${how} Failed\r\ncontent-length: 0\r\n\r\n`);
  }

  /**
   * @param {Request} request
   * @param {number} start of its service
   */
  #ack({ socket, body, time, stalled }, start) {
    const { now, record } = this;
    const tally = this.#tally;
    socket.write('HTTP/1.1 204 No Content\r\n\r\n');
    tally.acks++;
    tally.work += now - start;
    tally.latency += now - time;
    record.spentAttempts += Number(/"deliveryAttempt":(\d+)/.exec(body)?.[1]) - 1;
    if (this.#phase.excess === 'queue')
      record.queued.push({ time: now, latency: now - time - (this.#stalled - stalled) });
  }
}
