// Creates a subscription, and goes to it.
import { create, get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { fullName, idOf, link } from '../lib/route.js';
import { choice, field, openDialog, suggest } from './dialog.js';
import { nameField } from './topic.js';

/** @type {(project: string, values: import('./dialog.js').Values) => object} */
function describe(project, { topic, endpoint, filter, deadLetterTopic, attempts, ...flags }) {
  const topicName = (/** @type {string} */ id) => fullName(project, 'topics', id.trim());
  if (attempts && !deadLetterTopic)
    throw new Error('A limit on attempts needs a dead-letter topic.');
  return {
    topic: topicName(topic),
    pushConfig: { pushEndpoint: endpoint },
    filter,
    enableMessageOrdering: 'isOrdered' in flags,
    retainAckedMessages: 'retainsAcked' in flags,
    ...(deadLetterTopic && {
      deadLetterPolicy: {
        deadLetterTopic: topicName(deadLetterTopic),
        maxDeliveryAttempts: Number(attempts),
      },
    }),
  };
}

/** @type {(project: string, topic: string) => void} `topic` may be empty */
export function newSubscription(project, topic) {
  const topicInput = h('input', { name: 'topic', required: true, value: idOf(topic) });
  const deadLetterInput = h('input', { name: 'deadLetterTopic' });
  const content = [
    nameField(),
    field('Topic', topicInput),
    field(
      'Push endpoint',
      h('input', { name: 'endpoint', type: 'url', placeholder: 'https://example.com/hook' }),
      'Leave it empty for a subscription that clients pull.',
    ),
    field('Filter', h('input', { name: 'filter', placeholder: 'attributes.type = "paid"' })),
    h(
      'div',
      { class: 'pair' },
      field('Dead-letter topic', deadLetterInput),
      field(
        'After attempts',
        h('input', { name: 'attempts', type: 'number', min: 1, placeholder: 5 }),
      ),
    ),
    choice('Deliver in order, by ordering key', { name: 'isOrdered', type: 'checkbox' }),
    choice('Keep acknowledged messages, for a seek', { name: 'retainsAcked', type: 'checkbox' }),
  ];
  openDialog('New subscription', content, {
    label: 'Create',
    async run(values) {
      const name = fullName(project, 'subscriptions', values.id.trim());
      await create(name, describe(project, values));
      location.assign(link(name));
      return `Created the subscription ${idOf(name)}.`;
    },
  });

  const ids = get(`projects/${project}/topics`, '', { pageSize: 500 }).then(({ topics = [] }) =>
    topics.map((/** @type {{name: string}} */ { name }) => idOf(name)),
  );
  suggest(topicInput, ids);
  suggest(deadLetterInput, ids);
}
