// Between the API's base64 and text that is safe to read.

const MOST_SHOWN_BYTES = 6 * 1024; // a multiple of 3, so that base64 can be cut there

/** @type {(character: string, prefix: string, digits: number) => string} */
const escaped = (character, prefix, digits) =>
  prefix + character.charCodeAt(0).toString(16).padStart(digits, '0');

/** @param {string} text whose control characters could hide or reorder what is around them */
export const visible = (text) =>
  text.replace(/(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu, (each) => escaped(each, '\\u', 4));

/** @param {string} base64 */
export function decodePayload(base64 = '') {
  const padding = base64.slice(-2).split('=').length - 1;
  const size = (base64.length / 4) * 3 - padding;
  const start = atob(base64.slice(0, (MOST_SHOWN_BYTES / 3) * 4));
  const omitted = size - start.length;
  try {
    const bytes = Uint8Array.from(start, (each) => each.charCodeAt(0));
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: omitted > 0 });
    return { text: visible(text), size, omitted, isBinary: false };
  } catch {
    const text = start.replace(/[^ -[\]-~]/g, (each) => escaped(each, '\\x', 2));
    return { text, size, omitted, isBinary: true };
  }
}

/** @param {string} text */
export const encodePayload = (text) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));
