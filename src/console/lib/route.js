// Addresses within the console. #/shop/topics/orders shows projects/shop/topics/orders.

/** @typedef {{project: string, collection: 'subscriptions' | 'topics', id: string}} Route */

/** @param {string} part */
function unescapePart(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // IDs may hold a bare %
  }
}

/** @type {(hash: string) => Route} */
export function parseRoute(hash) {
  const [, project = '', collection, id = ''] = hash.split('/').map(unescapePart);
  return { project, collection: collection === 'topics' ? collection : 'subscriptions', id };
}

/** @param {string} name of a resource or collection */
export const link = (name) => `#/${name.split('/').slice(1).map(encodeURIComponent).join('/')}`;

export const idOf = (/** @type {string} */ name) => name.slice(name.lastIndexOf('/') + 1);
export const projectOf = (/** @type {string} */ name) => name.split('/')[1];

/** @type {(project: string, collection: string, idOrName: string) => string} */
export const fullName = (project, collection, idOrName) =>
  idOrName.startsWith('projects/') ? idOrName : `projects/${project}/${collection}/${idOrName}`;
