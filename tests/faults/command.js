// What the commands scripts/faults and scripts/soak share.
import { parseArgs } from 'node:util';

/** Reads --NAME VALUE options. One whose default is a number must be a positive number. */
export function readOptions(defaults) {
  const options = Object.fromEntries(
    Object.keys(defaults).map((name) => [name, { type: 'string' }]),
  );
  try {
    const given = Object.entries(parseArgs({ options }).values).map(([name, text]) => {
      if (typeof defaults[name] !== 'number') return [name, text];
      if (!(Number(text) > 0)) throw new Error(`--${name} takes a positive number`);
      return [name, Number(text)];
    });
    return { ...defaults, ...Object.fromEntries(given) };
  } catch (error) {
    refuse(`${error.message}\nOptions: --${Object.keys(defaults).join(', --')}`);
  }
}

export function refuse(reason) {
  console.error(reason);
  process.exit(2);
}

export function say(text) {
  console.log(`${process.uptime().toFixed(1).padStart(7)} s  ${text}`);
}

/** Prints a verdict of checker.js. Any violation fails the command. */
export function report({ figures, violations }) {
  console.log();
  for (const [name, count] of Object.entries({ ...figures, violations: violations.length }))
    console.log(`${name.padEnd(14)}${count.toLocaleString('en').padStart(12)}`);
  for (const violation of violations.slice(0, 20)) console.log(JSON.stringify(violation));
  if (violations.length > 0) process.exitCode = 1;
}
