// Finds a subscription's oldest dead letters by peeking at their holder, a subscription of the
// dead-letter topic. That consumes none.
import { get, list, pages } from './api.js';
import { idOf, projectOf } from './route.js';

/**
 * @typedef {import('../parts/message.js').Message} Message
 * @typedef {{message: Message, cause: string, attempts: number}} Letter
 * @typedef {{letters: Letter[], isAll: boolean}} Peeked
 * @typedef {Peeked & {holders: string[], holder: string}} Found
 */

const PREFIX = 'CloudPubSubDeadLetterSource';
const MOST_LETTERS = 20;
const MOST_HOLDERS_TRIED = 10;
const MOST_PAGES = 10;
const PAGE_SIZE = 100;

/** @type {(name: string, message: Message) => Letter[]} none if another subscription sent it */
function asLetterOf(name, message) {
  const source = (/** @type {string} */ key) => message.attributes?.[PREFIX + key] ?? '';
  if (source('Subscription') !== idOf(name) || source('SubscriptionProject') !== projectOf(name))
    return [];
  const own = Object.entries(message.attributes ?? {}).filter(([key]) => !key.startsWith(PREFIX));
  return [
    {
      message: { ...message, attributes: Object.fromEntries(own) },
      cause: source('DeliveryErrorMessage'),
      attempts: Number(source('DeliveryCount')),
    },
  ];
}

/** @type {(name: string, holder: string) => Promise<Peeked>} */
async function peek(name, holder) {
  const letters = [];
  let pagesLeft = MOST_PAGES;
  for await (const { messages = [], nextPageToken } of pages(holder, 'peek', PAGE_SIZE)) {
    for (const { message } of messages) letters.push(...asLetterOf(name, message));
    if (letters.length > MOST_LETTERS || (--pagesLeft === 0 && nextPageToken))
      return { letters: letters.slice(0, MOST_LETTERS), isAll: false };
  }
  return { letters, isAll: true };
}

/**
 * A holder that pushes or is being pulled is mostly empty, which says nothing of the others.
 * @param {string[]} holders
 */
async function firstWithBacklog(holders) {
  for (const holder of holders.slice(0, MOST_HOLDERS_TRIED)) {
    const status = await get(holder, 'status').catch(() => undefined);
    if (status?.backlog) return holder;
  }
  return '';
}

export class DeadLetterSearch {
  topic = '';
  /** The one to look in. Once found it stays, lest a redrive be repeated from another's copies. */
  holder = '';
  #name;
  #version = '';
  /** @type {Peeked} */
  #peeked = { letters: [], isAll: true };

  /** @param {string} name of the subscription */
  constructor(name) {
    this.#name = name;
  }

  /** @returns {Promise<Found | undefined>} */
  async run() {
    if (!this.topic) return undefined;
    const holders = await list(`${this.topic}/subscriptions`, 'subscriptions');
    if (holders.length > 1 && !holders.includes(this.holder))
      this.holder = await firstWithBacklog(holders);
    const holder = holders.includes(this.holder) ? this.holder : holders[0];
    if (!holder) return { holders, holder, letters: [], isAll: true };

    // Payloads can be large, so they are read again only when the holder's counts have moved.
    const { backlog, acked, expired } = await get(holder, 'status');
    const version = [holder, backlog, acked, expired].join();
    if (version !== this.#version) this.#peeked = await peek(this.#name, holder);
    this.#version = version;
    return { holders, holder, ...this.#peeked };
  }
}
