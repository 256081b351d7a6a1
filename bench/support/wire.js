// Just enough of HTTP/1.1 and HTTP/2 to take POSTs and answer 204. Node's own servers cost more
// per message than the gateway does, and so would set its pace.
import assert from 'node:assert/strict';

/** @typedef {(bodyStart: Buffer, answer: () => void) => void} OnPost */

const END_OF_HEAD = Buffer.from('\r\n\r\n');
const NO_CONTENT = Buffer.from('HTTP/1.1 204 No Content\r\n\r\n');

/** Enough to hold a message's number. */
const BODY_START_BYTES = 256;

/**
 * @param {Buffer | undefined} start
 * @param {Buffer} more
 */
const joined = (start, more) => (start?.length ? Buffer.concat([start, more]) : more);

/**
 * No sender pipelines, so a connection holds one request at a time.
 * @param {import('node:net').Socket} socket
 * @param {OnPost} onPost
 */
export function serveHttp1(socket, onPost) {
  /** @type {Buffer | undefined} */
  let start;
  let received = 0;
  const answer = () => socket.write(NO_CONTENT);
  socket.on('data', (/** @type {Buffer} */ chunk) => {
    received += chunk.length;
    if (!start || start.length < 16 * BODY_START_BYTES) start = joined(start, chunk);
    const headBytes = start.indexOf(END_OF_HEAD) + END_OF_HEAD.length;
    if (headBytes < END_OF_HEAD.length) return;
    const length = /^content-length: (\d+)/im.exec(start.toString('latin1', 0, headBytes));
    assert(length, 'a request had no Content-Length');
    if (received < headBytes + Number(length[1])) return;
    const body = start.subarray(headBytes);
    [start, received] = [undefined, 0];
    onPost(body, answer);
  });
}

const [DATA, HEADERS, SETTINGS, PING, WINDOW_UPDATE] = [0, 1, 4, 6, 8];
const [END_STREAM, ACK, END_HEADERS] = [1, 1, 4];
const [PREFACE_BYTES, FRAME_HEAD_BYTES] = [24, 9];
const STATUS_204 = Buffer.from([0x89]);
const WINDOW = 1 << 24;

/** 128 streams, as nginx allows, and WINDOW bytes for each. */
const OUR_SETTINGS = Buffer.from([0, 3, 0, 0, 0, 128, 0, 4, 1, 0, 0, 0]);

/**
 * @param {number} type
 * @param {number} flags
 * @param {number} stream
 * @param {Buffer} content
 */
function frame(type, flags, stream, content) {
  const bytes = Buffer.allocUnsafe(FRAME_HEAD_BYTES + content.length);
  bytes.writeUInt32BE(content.length * 256 + type);
  bytes[4] = flags;
  bytes.writeUInt32BE(stream, 5);
  content.copy(bytes, FRAME_HEAD_BYTES);
  return bytes;
}

/** @param {number} bytes */
function windowUpdate(bytes) {
  const content = Buffer.alloc(4);
  content.writeUInt32BE(bytes);
  return frame(WINDOW_UPDATE, 0, 0, content);
}

/**
 * Headers are not decoded.
 * @param {import('node:net').Socket} socket
 * @param {OnPost} onPost
 */
export function serveHttp2(socket, onPost) {
  /** @type {Map<number, Buffer>} */
  const bodies = new Map();
  const outgoing = /** @type {Buffer[]} */ ([]);
  let unacknowledged = 0;

  /** @param {Buffer} bytes */
  function send(bytes) {
    if (outgoing.push(bytes) === 1)
      setImmediate(() => socket.write(Buffer.concat(outgoing.splice(0))));
  }

  /** @type {(flags: number, stream: number, content: Buffer) => void} */
  function onData(flags, stream, content) {
    unacknowledged += content.length;
    if (unacknowledged > WINDOW / 2) {
      send(windowUpdate(unacknowledged));
      unacknowledged = 0;
    }
    const start = bodies.get(stream);
    const body = start && start.length >= BODY_START_BYTES ? start : joined(start, content);
    if (!(flags & END_STREAM)) return void bodies.set(stream, body);
    bodies.delete(stream);
    onPost(body, () => send(frame(HEADERS, END_STREAM | END_HEADERS, stream, STATUS_204)));
  }

  /** @type {Buffer | undefined} */
  let unread;
  let at = PREFACE_BYTES;
  socket.on('data', (/** @type {Buffer} */ chunk) => {
    const bytes = joined(unread, chunk);
    while (at + FRAME_HEAD_BYTES <= bytes.length) {
      const end = at + FRAME_HEAD_BYTES + bytes.readUIntBE(at, 3);
      if (end > bytes.length) break;
      const [type, flags, content] = [
        bytes[at + 3],
        bytes[at + 4],
        bytes.subarray(at + FRAME_HEAD_BYTES, end),
      ];
      if (type === DATA) onData(flags, bytes.readUInt32BE(at + 5), content);
      else if (type === SETTINGS && !(flags & ACK)) send(frame(SETTINGS, ACK, 0, Buffer.alloc(0)));
      else if (type === PING && !(flags & ACK)) send(frame(PING, ACK, 0, content));
      at = end;
    }
    [unread, at] = [bytes.subarray(at), Math.max(at - bytes.length, 0)];
  });
  send(frame(SETTINGS, 0, 0, OUR_SETTINGS));
  send(windowUpdate(WINDOW));
}
