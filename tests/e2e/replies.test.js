// Whatever an endpoint sends back, however long or slowly, the deadline holds and memory is flat.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertSameMembers,
  deadLetterAfter,
  MEGABYTE,
  optimisedBinary,
  startShop,
  texts,
  until,
} from './support/index.js';

function flood(socket, start, piece) {
  const block = Buffer.from(piece.repeat(Math.ceil(65_536 / piece.length)));
  const write = () => socket.write(block, (error) => error || setImmediate(write));
  socket.write(start, write);
}

function drip(socket, start) {
  socket.write(start);
  const timer = setInterval(() => socket.write('x'), 50);
  socket.on('close', () => clearInterval(timer));
}

const FAILED = 'HTTP/1.1 500 Failed\r\n';
const REPLIES = {
  'endless-body': (socket) => flood(socket, `${FAILED}\r\n`, 'x'),
  'endless-chunks': (socket) =>
    flood(socket, `${FAILED}transfer-encoding: chunked\r\n\r\n`, '1\r\nx\r\n'),
  'endless-header': (socket) => flood(socket, `${FAILED}x-long: `, 'x'),
  'endless-headers': (socket) => flood(socket, FAILED, 'x-many: yes\r\n'),
  'endless-interim': (socket) => flood(socket, '', 'HTTP/1.1 102 Processing\r\n\r\n'),
  'dripping-header': (socket) => drip(socket, `${FAILED}x-slow: `),
  'dripping-body': (socket) => drip(socket, `${FAILED}content-length: 9999999999\r\n\r\n`),
  'not-http': (socket) => flood(socket, '', '\u0000\u0001'),
};

async function sufferEveryReply(t, options) {
  const durations = {};
  const misbehave = ({ text, time }, { socket }) => {
    socket.on('close', () => (durations[text] = performance.now() - time));
    REPLIES[text](socket);
  };
  const billing = { ack_deadline_seconds: 1, ...deadLetterAfter(1) };
  const { api, gateway } = await startShop(t, misbehave, billing, options);
  const before = gateway.memory().resident;
  const names = Object.keys(REPLIES);

  await api.publish('orders', names);

  assertSameMembers(texts(await api.receive('dead-letters', names.length)), names);
  await until(() => names.every((name) => name in durations));
  return { durations, growth: gateway.memory().peak - before };
}

test('the deadline holds', async (t) => {
  const { durations } = await sufferEveryReply(t);
  for (const [name, duration] of Object.entries(durations)) {
    assert(duration < 2000, `${name} held its connection for ${duration} ms`);
  }
});

test('memory stays flat', async (t) => {
  const { growth } = await sufferEveryReply(t, { binary: optimisedBinary });
  assert(growth < 10 * MEGABYTE, `it grew by ${growth} bytes`);
});
