// An HTTPS endpoint that tallies each POST and answers 204. It reads HTTP/1.1 by hand, because
// node:https would cost more per message than the gateway does, and so set its pace.
import assert from 'node:assert/strict';
import { createServer } from 'node:tls';
import { listen, trustedAuthority } from '../../tests/e2e/support/index.js';
import { NUMBER_BYTES, numberOf, Tally } from './messages.js';

const REPLY = Buffer.from('HTTP/1.1 204 No Content\r\n\r\n');
const END_OF_HEAD = Buffer.from('\r\n\r\n');
const DATA_FIELD = Buffer.from('"data":"');

/** @param {Buffer} body Pub/Sub's envelope, or a bare payload */
function numberIn(body) {
  const field = body.indexOf(DATA_FIELD);
  if (field < 0) return numberOf(body);
  const start = field + DATA_FIELD.length;
  const base64 = body.toString('latin1', start, start + (NUMBER_BYTES / 3) * 4);
  return numberOf(Buffer.from(base64, 'base64'));
}

/**
 * Neither sender pipelines, so a connection holds one request at a time.
 * @param {import('node:tls').TLSSocket} socket
 * @param {(body: Buffer) => void} onBody
 */
function serve(socket, onBody) {
  /** @type {Buffer | undefined} */
  let request;
  socket.on('error', () => socket.destroy());
  socket.on('data', (chunk) => {
    request = request ? Buffer.concat([request, chunk]) : /** @type {Buffer} */ (chunk);
    const headBytes = request.indexOf(END_OF_HEAD);
    if (headBytes < 0) return;
    const length = /^content-length: (\d+)/im.exec(request.toString('latin1', 0, headBytes));
    assert(length, 'a request had no Content-Length');
    const body = request.subarray(headBytes + END_OF_HEAD.length);
    if (body.length < Number(length[1])) return;
    request = undefined;
    onBody(body);
    socket.write(REPLY);
  });
}

/** @param {import('../../tests/e2e/support/scope.js').Scope} scope */
export async function startSink(scope) {
  let tally = new Tally(0);
  const connections = new Set();
  const { cert, key } = trustedAuthority().issue();
  const server = createServer({ cert, key, noDelay: true }, (socket) =>
    serve(socket, (body) => {
      connections.add(socket);
      tally.record(numberIn(body));
    }),
  );
  return {
    url: `https://127.0.0.1:${await listen(scope, server)}/`,
    /** Those that have carried a message for the latest tally. */
    connections,
    /** @param {Tally} next where messages are counted from now on */
    countIn(next) {
      connections.clear();
      return (tally = next);
    },
  };
}
