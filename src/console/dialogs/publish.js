// Publishes one message.
import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { encodePayload } from '../lib/payload.js';
import { idOf } from '../lib/route.js';
import { field, openDialog } from './dialog.js';

/** @param {string} text with a KEY=VALUE on each line */
function parseAttributes(text) {
  const attributes = new Map();
  for (const line of text.split(/\r?\n/).filter((each) => each.trim())) {
    const [key, ...rest] = line.split('=');
    if (rest.length === 0) throw new Error(`The attribute "${line}" needs the form key=value.`);
    if (attributes.has(key.trim())) throw new Error(`The attribute "${key}" is given twice.`);
    attributes.set(key.trim(), rest.join('=').trim());
  }
  return Object.fromEntries(attributes);
}

/** @type {(topic: string, done: () => void) => void} */
export function publish(topic, done) {
  const content = [
    field(
      'Data',
      h('textarea', { name: 'data', rows: 6 }),
      'Every subscription of the topic gets it.',
    ),
    field(
      'Attributes',
      h('textarea', { name: 'attributes', rows: 2 }),
      'One key=value on each line.',
    ),
    field('Ordering key', h('input', { name: 'orderingKey' })),
  ];
  openDialog(`Publish to ${idOf(topic)}`, content, {
    label: 'Publish',
    async run({ data, attributes, orderingKey }) {
      const message = {
        data: encodePayload(data),
        attributes: parseAttributes(attributes),
        orderingKey,
      };
      const { messageIds } = await post(topic, 'publish', { messages: [message] });
      done();
      return `Published message ${messageIds[0]}.`;
    },
  });
}
