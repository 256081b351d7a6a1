// Goes to another project.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { link } from '../lib/route.js';
import { field, openDialog, suggest } from './dialog.js';

export function chooseProject() {
  const input = h('input', { name: 'project', required: true, pattern: '[^\\/]+' });
  openDialog('Choose a project', field('Project', input, 'One that is in use, or a new name.'), {
    label: 'Open',
    run: ({ project }) => location.assign(link(`projects/${project.trim()}/subscriptions`)),
  });
  suggest(
    input,
    get('projects').then((reply) => reply.projects ?? []),
  );
}
