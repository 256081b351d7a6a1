// What shows while the gateway is asked for its projects, or if it has none.
import { chooseProject } from '../dialogs/project.js';
import { get } from '../lib/api.js';
import { Live } from '../lib/live.js';
import { link } from '../lib/route.js';
import { button, emptyState, heading } from '../parts/controls.js';
import { liveTrouble } from '../parts/trouble.js';

/** @param {import('../lib/page.js').Page} page */
export function welcomePage(page) {
  const project = new Live(page, async () => {
    const { projects = [], defaultProject } = await get('projects');
    const id = defaultProject || projects[0] || '';
    if (id && page.isOpen) location.replace(link(`projects/${id}/subscriptions`));
    return id;
  });
  return () =>
    (project.error || project.value === '') && [
      heading('Welcome', 'This console shows how messages are being delivered.'),
      liveTrouble(project),
      emptyState(
        'Choose a project to begin',
        'A project is a name that groups topics and subscriptions. Any name will do.',
        button('Choose a project', chooseProject, { class: 'primary' }),
      ),
    ];
}
