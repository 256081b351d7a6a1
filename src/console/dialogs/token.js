// Asks for a bearer token, when the gateway has refused a call for want of one.
import { get, keepToken } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { field, openDialog } from './dialog.js';

/** @type {HTMLDialogElement | undefined} */
let dialog;

/** @param {() => void} done */
export function askForToken(done) {
  if (dialog?.open) return;
  const input = h('input', { name: 'token', type: 'password', required: true });
  const hint = 'That of a principal in the gateway’s configuration. It is kept for this tab only.';
  dialog = openDialog('Sign in', field('Token', input, hint), {
    label: 'Sign in',
    async run({ token }) {
      if (/[^ -~]/.test(token.trim())) throw new Error('A token holds only printable ASCII.');
      keepToken(token.trim());
      await get('projects');
      done();
    },
  });
}
