// Numbers and times, in words that are quick to read.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const brief = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const calendar = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value */
export const amount = (value) => (value < 10 ? rough : value < 1e5 ? whole : brief).format(value);

/** @type {(value: number, noun: string) => string} */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** @param {string} [text] a duration as the API writes it, such as "1.5s" */
export const secondsOf = (text) => parseFloat(text ?? '0');

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${amount(seconds * 1000)} ms`;
  if (seconds < 120) return `${amount(seconds)} s`;
  if (seconds < 2 * 3600) return `${amount(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${amount(seconds / 3600)} h`;
  return `${amount(seconds / 86400)} days`;
}

/** @param {string | number | Date} moment shown in local time, with its date unless that is today */
export function time(moment) {
  const date = new Date(moment);
  if (Number.isNaN(date.getTime())) return String(moment);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock.format(date) : `${calendar.format(date)}, ${clock.format(date)}`;
}
