// The commands that carry messages: publish, pull and receive.
import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { Cli } from './support/cli.js';
import { listen, numbered, shop, startGateway, throughout, topicName } from './support/index.js';

async function start(t) {
  const gateway = await startGateway(t, shop());
  const { api } = gateway;
  const take = async (count) => {
    const received = await api.receive('billing', count);
    assert.equal((await api.status('billing')).backlog, count);
    for (let at = 0; at < count; at += 1000) {
      await api.acknowledge('billing', received.slice(at, at + 1000));
    }
    return received.sort((a, b) => Number(a.message.messageId) - Number(b.message.messageId));
  };
  return { api, take, cli: new Cli(t, gateway) };
}

const textsOf = (received) => received.map((each) => each.text);

test('publish takes an argument, a file, standard input or attributes alone', async (t) => {
  const { cli, take } = await start(t);
  const bytes = Buffer.from([0xef, 0xbb, 0xbf, 0, 255, 13, 10]);
  await cli.text('publish orders --ordering-key k --attribute a=1,b=x=y -- --dashes');
  await cli.text('publish orders --message -');
  await cli.text('publish orders -', { input: bytes });
  await cli.text('publish orders --file /dev/stdin', { shell: 'echo whole | "$@"' });
  const [{ messageIds }] = await cli.json('publish orders --attribute only=this');
  const [first, dash, binary, whole, bare] = await take(5);
  assert.deepEqual(textsOf([first, dash, whole, bare]), ['--dashes', '-', 'whole\n', '']);
  assert.deepEqual(first.message.attributes, { a: '1', b: 'x=y' });
  assert.equal(first.message.orderingKey, 'k');
  assert.equal(binary.message.data, bytes.toString('base64'));
  assert.deepEqual(messageIds, [bare.message.messageId]);

  await cli.refuses(2, 'publish orders', /give one MESSAGE/);
  await cli.refuses(2, 'publish orders --jsonl a --jsonl b', /give one MESSAGE/);
  await cli.refuses(1, 'publish orders --file /', /cannot read \/: Is a directory/);
  await cli.refuses(2, 'publish orders --jsonl /dev/zero', /too large/);
});

test('JSON Lines go in order, however the file was saved', async (t) => {
  const { cli, take } = await start(t);
  const lines = numbered(2500).map((n) => `{"n": ${n}, "pad": "${'é'.repeat(n % 200)}"}`);
  const input = `\ufeff${lines.slice(0, 9).join('\r\n \r\n')}\n\ufeff${lines.slice(9).join('\n')}`;
  assert.match(await cli.text('publish orders --jsonl -', { input }), /^Published 2500 messages/);
  assert.deepEqual(textsOf(await take(2500)), lines);

  const messages = '{"data": "aGk=", "attributes": {"a": "own"}, "orderingKey": "own"}\n{}\n';
  await cli.text('publish orders --messages - --attribute a=1,b=2 --ordering-key k', {
    input: messages,
  });
  assert.deepEqual(
    (await take(2)).map(({ text, message }) => [text, message.attributes, message.orderingKey]),
    [
      ['hi', { a: 'own', b: '2' }, 'own'],
      ['', { a: '1', b: '2' }, 'k'],
    ],
  );
});

test('a bad line is a clean cut, from which publishing can go on', async (t) => {
  const { cli, take } = await start(t);
  const cut = /line 4: .*\n2 messages were published .* Nothing from line 3 on .*--from-line 3/;
  await cli.refuses(2, 'publish orders --jsonl -', cut, { input: '1\n2\n\n{"a":} \n5\n' });
  await cli.text('publish orders --jsonl - --from-line 3', { input: '1\n2\n\n4\n5\n' });
  assert.deepEqual(textsOf(await take(4)), ['1', '2', '4', '5']);

  const wide = { input: Buffer.from('\ufeff{}\n', 'utf16le') };
  await cli.refuses(2, 'publish orders --jsonl -', /line 1: it is not UTF-8/, wide);
  await cli.refuses(2, 'publish orders --messages -', /line 1: .*"dta"/, { input: '{"dta":""}' });
  const oneKey = 'publish orders --jsonl - --attribute penstock-idempotency-key=a';
  await cli.refuses(2, oneKey, /only the first would be kept/, { input: '1\n2\n' });
  await cli.refuses(3, 'publish nowhere --jsonl -', /Nothing was published/, { input: '1' });
});

test('a batch that gets no answer is reported as in doubt, and nothing follows it', async (t) => {
  let batches = 0;
  const server = createServer(async (request, response) => {
    await buffer(request);
    response.writeHead(++batches === 1 ? 200 : 502).end('{}');
  });
  const cli = new Cli(t, { port: await listen(t, server) });
  const command = `publish ${topicName('orders')} --json --jsonl`;
  const { objects } = await cli.refuses(6, command, /Lines 1001 to 2000 may or may not/, {
    shell: 'file=$(mktemp); trap "rm $file" EXIT; seq 2500 >"$file"; "$@" "$file"',
  });
  assert.deepEqual(objects, [{ published: 1000, nextLine: 1001 }]);
  assert.equal(batches, 2);
});

test("a slow writer's lines go at once, with progress, until an interrupt", async (t) => {
  const { cli, take } = await start(t);
  const run = cli.start('publish orders --jsonl -', { terminal: true });
  run.process.stdin.write('"early"\n');
  await run.untilPrinted(/\rPublished 1/);
  assert.deepEqual(textsOf(await take(1)), ['"early"']);
  run.process.stdin.write('\x03');
  assert.equal((await run.ended()).code, 7);
  assert.match(run.stdout, /1 message was published .*--from-line 2/);
});

test('pull acknowledges only what it has written out', async (t) => {
  const { api, cli } = await start(t);
  await api.publish('orders', ['to a full disk', 'to a closed stream']);
  for (const shell of ['"$@" >/dev/full', '"$@" >&-'])
    await cli.refuses(1, 'pull billing --auto-ack', /cannot write .*not acknowledged/s, { shell });
  assert.equal((await api.status('billing')).backlog, 2);
  await api.post('subscriptions/billing:seek', { time: '2100-01-01T00:00:00Z' });

  await api.publish('orders-dead', numbered(301));
  const [{ ackId }] = await cli.json('pull dead-letters');
  await cli.text(['ack', 'dead-letters', '--', ackId]);
  const rest = await cli.json('pull dead-letters --auto-ack --limit 999');
  assert.deepEqual(textsOf(rest), numbered(301).slice(1));
  assert.equal((await api.status('dead-letters')).backlog, 0);

  const follower = cli.start('pull dead-letters --follow --auto-ack --limit 2');
  await api.publish('orders-dead', [Buffer.from([255, 10])]);
  await follower.untilPrinted(/^ {2}\\xff\\n$/m);
  await api.publish('orders-dead', ['later']);
  assert.equal((await follower.ended()).code, 0);
  assert.equal((await api.status('dead-letters')).acked, 303);
});

test('pull --follow waits for longer than --timeout, which is for a silent gateway', async (t) => {
  const { api, cli } = await start(t);
  const follower = cli.start(
    'pull projects/test/subscriptions/billing --follow --limit 1 --timeout 200ms',
  );
  await throughout(1500, () => assert.equal(follower.code, undefined));
  await api.publish('orders', ['late']);
  await follower.untilPrinted(/late/);
  assert.equal((await follower.ended()).code, 0);
});

test('receive fails as it is told to, and shows a bare body', async (t) => {
  const cli = new Cli(t, { port: 0 });
  const post = async (url) => {
    const response = await fetch(url, { method: 'PUT', body: 'a\x1b', headers: { 'x-a': 'b' } });
    await response.text();
    return `${response.status} ${response.headers.get('retry-after')}`;
  };
  const first = await cli.receiver('--fail-first 1 --status 429 --retry-after 3 --headers');
  assert.deepEqual([await post(first.url), await post(first.url)], ['429 3', '204 null']);
  await first.run.untilPrinted(/^429 PUT \/\n.*> x-a: b\n.* {2}a\\x1b\n/s);
  await cli.refuses(1, `receive --listen 127.0.0.1:${first.port}`, /in use/);

  const half = await cli.receiver('--fail-percent 50 --delay 100ms');
  const began = performance.now();
  const answers = await Promise.all(numbered(40).map(() => post(half.url)));
  assert(performance.now() - began >= 99);
  assert.deepEqual(new Set(answers), new Set(['500 null', '204 null']));

  const slow = await cli.receiver('--delay 1h');
  const unanswered = assert.rejects(post(slow.url));
  await slow.run.untilPrinted(/204 PUT/);
  assert.equal((await slow.run.ended('SIGTERM')).code, 0);
  await unanswered;
});
