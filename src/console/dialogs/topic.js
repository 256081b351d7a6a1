// Creates a topic, and goes to it.
import { create } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { fullName, idOf, link } from '../lib/route.js';
import { field, openDialog } from './dialog.js';

/** The field that names a new topic or subscription. The gateway judges the rest of the rules. */
export const nameField = () =>
  field(
    'Name',
    h('input', { name: 'id', required: true, pattern: '\\s*[A-Za-z][^\\/]*' }),
    'Starts with a letter, and has 3 or more letters, digits or - _ . ~ + %',
  );

/** @param {string} project */
export function newTopic(project) {
  openDialog('New topic', nameField(), {
    label: 'Create',
    async run({ id }) {
      const { name } = await create(fullName(project, 'topics', id.trim()), {});
      location.assign(link(name));
      return `Created the topic ${idOf(name)}.`;
    },
  });
}
