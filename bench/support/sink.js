// An endpoint that tallies each POST and answers 204.
import { createServer as createPlainServer } from 'node:net';
import { createServer } from 'node:tls';
import { listen, trustedAuthority } from '../../tests/e2e/support/index.js';
import { NUMBER_BYTES, numberOf, Tally } from './messages.js';
import { serveHttp1, serveHttp2 } from './wire.js';

/** @typedef {Awaited<ReturnType<typeof startSink>>} Sink */

const DATA_FIELD = Buffer.from('"data":"');

/** @param {Buffer} body the start of Pub/Sub's envelope, or of a bare payload */
function numberIn(body) {
  const field = body.indexOf(DATA_FIELD);
  if (field < 0) return numberOf(body);
  const start = field + DATA_FIELD.length;
  const base64 = body.toString('latin1', start, start + (NUMBER_BYTES / 3) * 4);
  return numberOf(Buffer.from(base64, 'base64'));
}

/**
 * @param {import('../../tests/e2e/support/scope.js').Scope} scope
 * @param {{delay?: number, isPlain?: boolean}} [options] `delay` is in milliseconds
 */
export async function startSink(scope, { delay = 0, isPlain = false } = {}) {
  /** @type {{record(number: number): void}} */
  let tally = new Tally(0);
  const connections = new Set();

  /** @param {import('node:net').Socket & {alpnProtocol?: unknown}} socket */
  function accept(socket) {
    socket.on('error', () => socket.destroy());
    (socket.alpnProtocol === 'h2' ? serveHttp2 : serveHttp1)(socket, (body, answer) => {
      connections.add(socket);
      tally.record(numberIn(body));
      if (delay > 0) setTimeout(answer, delay);
      else answer();
    });
  }
  const { cert, key } = trustedAuthority().issue();
  const server = isPlain
    ? createPlainServer({ noDelay: true }, accept)
    : createServer({ cert, key, noDelay: true, ALPNProtocols: ['h2', 'http/1.1'] }, accept);

  return {
    url: `${isPlain ? 'http' : 'https'}://127.0.0.1:${await listen(scope, server)}/`,
    /** Those that have carried a message for the latest tally. */
    connections,
    /**
     * @template {typeof tally} T
     * @param {T} next where messages are counted from now on
     */
    countIn(next) {
      connections.clear();
      return (tally = next);
    },
  };
}
