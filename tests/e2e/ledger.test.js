// The fault harness's checker finds each kind of violation, and nothing in what is allowed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { check } from '../faults/checker.js';
import { Ledger } from '../faults/ledger.js';

const SUBSCRIPTIONS = [
  { name: 'billing', topic: 'orders', ordered: true, deadLetters: true },
  { name: 'red', topic: 'orders', colour: 'red' },
];

/** Its messages are blue and confirmed, unless a test says otherwise. */
class Story extends Ledger {
  publish({ topic = 'orders', colour = 'blue', orderingKey = 'key', confirmed = true } = {}) {
    const message = { data: 'aGk=', orderingKey, attributes: { colour } };
    this.send(topic, message);
    message.messageId = String(1000 + this.messages.length);
    if (confirmed) this.confirm(message, message.messageId);
    return message;
  }

  deliver(...messages) {
    for (const message of messages) this.receive('billing', message, true);
  }

  bury(message, source = 'billing') {
    const attributes = { ...message.attributes, CloudPubSubDeadLetterSourceSubscription: source };
    this.receive('dead-letters', { ...message, attributes, messageId: '7' }, true);
  }
}

const VIOLATIONS = {
  lost: {
    'never delivered': (story) => story.publish(),
    'only refused': (story) => story.receive('billing', story.publish(), false),
    'delivered to one subscription of two': (story) =>
      story.deliver(story.publish({ colour: 'red' })),
    'dead-lettered by one subscription of two': (story) =>
      story.bury(story.publish({ colour: 'red' })),
  },
  altered: {
    data: (story) => story.deliver({ ...story.publish(), data: 'aGo=' }),
    'ordering key': (story) => story.deliver({ ...story.publish(), orderingKey: 'other' }),
    attribute: (story) => story.deliver({ ...story.publish(), attributes: { serial: '0' } }),
    ID: (story) => story.deliver({ ...story.publish(), messageId: '5' }),
    'dead letter': (story) => story.bury({ ...story.publish(), data: '' }),
  },
  invented: {
    'never published': (story) => story.deliver({ data: 'aGk=', attributes: { serial: '0' } }),
    'with no attributes': (story) => story.deliver({ data: 'aGk=' }),
    'from another topic': (story) => story.deliver(story.publish({ topic: 'events' })),
    'past a filter': (story) => story.receive('red', story.publish({ confirmed: false }), true),
    'dead-lettered with no policy': (story) =>
      story.bury(story.publish({ colour: 'red', confirmed: false }), 'red'),
    'dead-lettered by nobody': (story) => story.bury(story.publish({ confirmed: false }), 'nobody'),
  },
  'out of order': {
    swapped: (story) => story.deliver(...[story.publish(), story.publish()].reverse()),
    'overtaken by an attempt that failed'(story) {
      const [first, second] = [story.publish(), story.publish()];
      story.receive('billing', second, false);
      story.deliver(first, second);
    },
  },
};

for (const [kind, cases] of Object.entries(VIOLATIONS)) {
  for (const [name, tell] of Object.entries(cases)) {
    test(`${kind}: ${name}`, () => {
      const story = new Story();
      tell(story);
      const { violations } = check(story, SUBSCRIPTIONS, []);
      assert.deepEqual(
        violations.map((violation) => violation.kind),
        [kind],
      );
    });
  }
}

test('left in Redis: a key that stays, or a count above 0', () => {
  const stored = (name, fields = {}, expires = false) => ({
    key: `penstock:{0a}:${name}`,
    fields,
    expires,
  });
  const left = [
    stored('payload:1'),
    stored('sub:0b:chains'),
    stored('topic', { bytes: '3' }),
    stored('sub:0b', { leased: '-1' }),
  ];
  const allowed = [
    stored('topic', { bytes: '0', last_id: '9' }),
    stored('sub:0c', { acked: '5' }),
    stored('once:x', {}, true),
  ];
  assert.deepEqual(
    check(new Story(), SUBSCRIPTIONS, [...left, ...allowed]).violations,
    left.map(({ key }) => ({ kind: 'left in Redis', key })),
  );
});

test('repeats, dead letters and unconfirmed publishes are counted, and allowed', () => {
  const story = new Story();
  const late = story.publish({ confirmed: false });
  story.publish({ confirmed: false });
  const otherKey = story.publish({ orderingKey: 'other' });
  const [first, poison, last] = [story.publish(), story.publish(), story.publish()];

  story.deliver(first);
  story.receive('billing', poison, false);
  story.deliver(last, first, otherKey, late);
  story.bury(poison);
  story.bury(poison);

  assert.deepEqual(check(story, SUBSCRIPTIONS, []), {
    violations: [],
    figures: {
      confirmed: 4,
      unconfirmed: 2,
      owed: 4,
      delivered: 3,
      deadLettered: 1,
      refused: 1,
      duplicates: 2,
    },
  });
});
