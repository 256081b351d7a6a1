// The lifetime of what fills the window: drawn whenever its data changes, until it is closed.
import { patch } from './dom.js';

export class Page {
  #closing = new AbortController();
  #root;
  #render;

  /**
   * @param {HTMLElement} root
   * @param {import('./route.js').Route} route
   * @param {(page: Page) => () => import('./dom.js').Content} start begins to load the page's
   *   data, and returns the function that makes its content
   */
  constructor(root, route, start) {
    this.route = route;
    this.signal = this.#closing.signal;
    this.#root = root;
    this.#render = start(this);
    root.replaceChildren();
    this.draw();
  }

  get isOpen() {
    return !this.signal.aborted;
  }

  draw() {
    if (this.isOpen) patch(this.#root, this.#render());
  }

  close() {
    this.#closing.abort();
  }
}
