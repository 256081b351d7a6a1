// Builds elements, and brings those on the page up to date in place. A string is always text.

/**
 * @typedef {Node | string | number | false | null | undefined} Child
 * @typedef {Child | (Child | Child[])[]} Content
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Props
 *   Attributes, and the listeners of LISTENERS. `data-key` says which row of a list is which.
 */

const LISTENERS = ['onclick', 'oninput', 'onkeydown', 'onpointermove', 'onpointerleave', 'onblur'];

/** @param {Content[]} content */
const toNodes = (content) =>
  content
    .flat(2)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props} props
 * @param {Content[]} content
 */
function fill(element, props, content) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === 'function') Reflect.set(element, name, value);
    else if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...toNodes(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props]
 * @param {...Content} content
 */
export const h = (tag, props = {}, ...content) => fill(document.createElement(tag), props, content);

/** @type {(tag: string, props: Props, ...content: Content[]) => SVGElement} */
export const svg = (tag, props, ...content) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), props, content);

export const byId = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));

/** Nodes of one kind are matched up in order. */
const kindOf = (/** @type {Node} */ node) =>
  `${node.nodeName} ${node instanceof Element ? node.getAttribute('data-key') : ''}`;

/** @type {(old: Node, fresh: Node) => void} */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // Whether a <details> is open is the reader's choice.
  for (const name of old.getAttributeNames())
    if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of LISTENERS) Reflect.set(old, name, Reflect.get(fresh, name));
  updateChildren(old, [...fresh.childNodes]);
}

/** @type {(parent: Element, fresh: Node[]) => void} */
function updateChildren(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const old of parent.childNodes)
    unused.set(kindOf(old), [...(unused.get(kindOf(old)) ?? []), old]);

  const wanted = fresh.map((node) => {
    const old = unused.get(kindOf(node))?.shift();
    if (old) update(old, node);
    return old ?? node;
  });
  for (const old of [...unused.values()].flat()) old.remove();

  // A node that is moved loses the focus, so the others are moved around the one that has it.
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Gives `parent` this content, keeping every node that can stay, and so the focus and selection.
 * @param {HTMLElement} parent
 * @param {...Content} content
 */
export function patch(parent, ...content) {
  const focused = document.activeElement;
  const region = focused?.parentElement?.closest('[tabindex]');
  updateChildren(parent, toNodes(content));
  if (focused && !focused.isConnected)
    (region instanceof HTMLElement && region.isConnected ? region : parent).focus({
      preventScroll: true,
    });
}
