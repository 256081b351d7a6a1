// Redis's protocol, for tests that ask too often to start redis-cli each time.
import { connect } from 'node:net';

/** @typedef {(string | number)[]} Command */

/** @param {Command} words */
function encode(words) {
  const bulks = words.map((word) => `$${Buffer.byteLength(String(word))}\r\n${word}\r\n`);
  return `*${words.length}\r\n${bulks.join('')}`;
}

/**
 * Yields whenever it needs more of `input.bytes`, and throws an error reply.
 * @param {{bytes: Buffer}} input
 * @returns {Generator<void, any>}
 */
function* decode(input) {
  /** @param {number} size without the line's end */
  const take = (size) => {
    const text = input.bytes.toString('utf8', 0, size);
    input.bytes = input.bytes.subarray(size + 2);
    return text;
  };
  while (!input.bytes.includes('\r\n')) yield;
  const line = take(input.bytes.indexOf('\r\n'));
  const [type, text, number] = [line[0], line.slice(1), Number(line.slice(1))];
  if (type === '-') throw new Error(text);
  if (type === '+') return text;
  if (type === ':') return number;
  if (number < 0) return null;
  if (type === '*') {
    const items = [];
    while (items.length < number) items.push(yield* decode(input));
    return items;
  }
  while (input.bytes.length < number + 2) yield;
  return take(number);
}

/**
 * @param {string} path
 * @param {Command[]} commands
 */
async function exchange(path, commands) {
  const socket = connect(path);
  socket.write(commands.map(encode).join(''));
  const input = { bytes: Buffer.from(`*${commands.length}\r\n`) };
  const replies = decode(input);
  for await (const chunk of socket) {
    input.bytes = Buffer.concat([input.bytes, chunk]);
    const { done, value } = replies.next();
    if (done) return value.at(-1);
  }
  const error = new Error(`Redis closed the connection during ${commands.at(-1)?.[0]}`);
  throw Object.assign(error, { code: 'ECONNRESET' });
}

/**
 * Runs the commands on a connection of their own, and gives the last one's reply. It tries again
 * if the connection is closed, which each Sentinel does to all clients of a node that it changes.
 * @param {string} path of a Unix socket
 * @param {Command[]} commands
 * @returns {Promise<any>}
 */
export function callRedis(path, commands, retries = 5) {
  return exchange(path, commands).catch((error) => {
    if (retries === 0 || !['EPIPE', 'ECONNRESET'].includes(error.code)) throw error;
    return callRedis(path, commands, retries - 1);
  });
}
