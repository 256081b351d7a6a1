// A modal form. The browser keeps the focus inside it, closes it on Escape, and gives the focus back.
import { h, patch } from '../lib/dom.js';
import { announce, button } from '../parts/controls.js';
import { trouble } from '../parts/trouble.js';

/**
 * @typedef {import('../lib/dom.js').Content} Content
 * @typedef {import('../lib/dom.js').Props} Props
 * @typedef {Record<string, string>} Values of the fields, by name
 * @typedef {object} Action
 * @property {string} label
 * @property {boolean} [isDangerous] then the focus starts on Cancel
 * @property {(values: Values) => Promise<string | void> | void} run may return what to announce.
 *   If it throws, the dialog stays open and says why.
 */

let lastId = 0;
const newId = () => `dialog-part-${++lastId}`;

/** @type {(dialog: HTMLDialogElement, form: HTMLFormElement, action: Action) => void} */
function submitTo(dialog, form, action) {
  const outcome = h('div');
  form.lastElementChild?.before(outcome);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.hasAttribute('aria-busy')) return;
    form.setAttribute('aria-busy', 'true');
    patch(outcome);
    try {
      const result = await action.run(
        /** @type {Values} */ (Object.fromEntries(new FormData(form))),
      );
      dialog.close();
      if (result) announce(result);
    } catch (error) {
      if (dialog.open) patch(outcome, trouble(/** @type {Error} */ (error)));
      else showFailure(action.label, /** @type {Error} */ (error));
    }
    form.removeAttribute('aria-busy');
  };
}

/** @type {(title: string, content: Content, action?: Action) => HTMLDialogElement} */
export function openDialog(title, content, action) {
  const id = newId();
  const form = h(
    'form',
    { autocomplete: 'off', spellcheck: 'false' },
    h('h2', { id }, title),
    content,
    h(
      'div',
      { class: 'actions' },
      button(action ? 'Cancel' : 'Close', () => dialog.close(), { autofocus: action?.isDangerous }),
      action && h('button', { class: action.isDangerous ? 'danger' : 'primary' }, action.label),
    ),
  );
  /** @type {HTMLDialogElement} */
  const dialog = h('dialog', { 'aria-labelledby': id }, form);
  if (action) submitTo(dialog, form, action);
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @type {(title: string, error: Error) => void} */
export const showFailure = (title, error) => void openDialog(title, trouble(error));

/** @type {(label: string, control: HTMLElement, hint?: string) => HTMLElement} */
export function field(label, control, hint) {
  control.id = newId();
  if (hint) control.setAttribute('aria-describedby', `${control.id}-hint`);
  return h(
    'div',
    { class: 'field' },
    h('label', { for: control.id }, label),
    control,
    hint && h('small', { id: `${control.id}-hint` }, hint),
  );
}

/** @type {(label: string, props: Props) => HTMLElement} a checkbox or a radio button */
export const choice = (label, props) => h('label', { class: 'choice' }, h('input', props), label);

/**
 * Offers names as `input` is typed in. A caller who may not list them can still type one.
 * @type {(input: HTMLInputElement, names: Promise<string[]>) => Promise<void>}
 */
export async function suggest(input, names) {
  const options = (await names.catch(() => [])).map((value) => h('option', { value }));
  const list = h('datalist', { id: newId() }, options);
  input.after(list);
  input.setAttribute('list', list.id);
}
