// One message as a line that opens to show all of it.
import { h } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { decodePayload, visible } from '../lib/payload.js';
import { entry, facts, textBlock } from './controls.js';

/**
 * @typedef {{messageId: string, publishTime: string, data?: string, orderingKey?: string,
 *   attributes?: Record<string, string>}} Message
 */

const PREVIEW_LENGTH = 160;

/** @type {(message: Message, note?: string, action?: import('../lib/dom.js').Content) => Node} */
export function messageRow(
  { messageId, publishTime, data, orderingKey, attributes },
  note,
  action,
) {
  const { text, size, omitted, isBinary } = decodePayload(data);
  const shown = omitted > 0 ? `, of which the first ${count(size - omitted)} are shown` : '';
  const pairs = Object.entries(attributes ?? {}).map(([key, value]) =>
    h('code', {}, visible(`${key}=${value}`)),
  );
  const preview = text.slice(0, PREVIEW_LENGTH) || '(no data)';
  return entry(
    { key: messageId, moment: publishTime, preview, note: visible(note ?? '') },
    size > 0 && textBlock(text),
    facts([
      ['ID', messageId],
      ['Data', `${plural(size, 'byte')}${isBinary ? ', binary' : ''}${shown}`],
      ['Ordering key', orderingKey && visible(orderingKey)],
      ['Attributes', pairs.length > 0 && pairs],
    ]),
    action,
  );
}
