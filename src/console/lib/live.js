// A value that is loaded again and again while its page is open and its tab is in view.
// Loads never overlap, and a failure keeps the last value.
import { ApiError } from './api.js';

const FIRST_RETRY_MS = 1000;
const SLOWEST_RETRY_MS = 10_000;

/** Asking again would only fill the audit log. */
export const isRefusal = (/** @type {Error} */ error) =>
  error instanceof ApiError && [400, 401, 403].includes(error.code);

/** @template T */
export class Live {
  /** @type {T | undefined} */
  value;
  /** @type {Error | undefined} that of the latest load */
  error;
  /** @type {Date | undefined} */
  loaded;

  #page;
  #load;
  #period;
  #timer = 0;
  #retry = FIRST_RETRY_MS;
  #isDue = false;
  #isLoading = false;

  /**
   * @param {import('./page.js').Page} page
   * @param {() => Promise<T>} load
   * @param {() => number} [period] the milliseconds to rest between loads
   */
  constructor(page, load, period = () => 10_000) {
    this.#page = page;
    this.#load = load;
    this.#period = period;
    document.addEventListener('visibilitychange', () => this.#loadIfDue(), { signal: page.signal });
    this.refresh();
  }

  refresh = () => {
    this.#isDue = true;
    this.#loadIfDue();
  };

  async #loadIfDue() {
    if (!this.#isDue || this.#isLoading || document.hidden || !this.#page.isOpen) return;
    clearTimeout(this.#timer);
    this.#isDue = false;
    this.#isLoading = true;
    try {
      this.value = await this.#load();
      this.error = undefined;
      this.loaded = new Date();
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    this.#isLoading = false;
    this.#schedule();
    this.#page.draw();
    this.#loadIfDue();
  }

  #schedule() {
    if (this.error && isRefusal(this.error)) return;
    const rest = this.error ? this.#retry : this.#period();
    this.#retry = this.error ? Math.min(2 * this.#retry, SLOWEST_RETRY_MS) : FIRST_RETRY_MS;
    this.#timer = window.setTimeout(this.refresh, rest);
  }
}
