// Tables of figures, and targets. A missed target makes the run fail when it ends.

/** The headings of what measure() gives. */
export const COSTS = {
  cpu: 'CPU µs/msg',
  ownCpu: 'process',
  redisCpu: 'Redis',
  rate: 'msg/s',
  ownMemory: 'process MB',
  redisMemory: 'Redis MB',
};

const format = (/** @type {number} */ value) =>
  value.toLocaleString('en', {
    maximumFractionDigits: value < 1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0,
  });

/**
 * @param {Record<string, string>} headings by figure
 * @param {Record<string, import('./meter.js').Figures>} rows by name
 */
export function printTable(headings, rows) {
  const lines = [
    ['', ...Object.values(headings)],
    ...Object.entries(rows).map(([name, figures]) => [
      name,
      ...Object.keys(headings).map((figure) => (figures[figure] ? format(figures[figure]) : '-')),
    ]),
  ];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  console.log();
  for (const [name, ...cells] of lines) {
    const padded = cells.map((cell, column) => cell.padStart(widths[column + 1]));
    console.log([name.padEnd(widths[0]), ...padded].join('  '));
  }
  console.log();
}

/**
 * @param {string} what
 * @param {number} value
 * @param {number} limit
 */
export function expectAtMost(what, value, limit) {
  const isMet = value <= limit;
  const verdict = isMet ? 'met   ' : 'MISSED';
  console.log(`${verdict}  ${what}: ${format(value)} (at most ${format(limit)})`);
  if (!isMet) process.exitCode = 1;
}

/**
 * Holds one row's figure against another's, where both were run.
 * @param {Record<string, import('./meter.js').Figures>} rows
 * @param {string} figure
 * @param {[row: string, over: string, limit: number][]} targets
 */
export function expectRatios(rows, figure, targets) {
  for (const [row, over, limit] of targets) {
    if (!rows[row] || !rows[over]) continue;
    expectAtMost(
      `${figure} of [${row}] over [${over}]`,
      rows[row][figure] / rows[over][figure],
      limit,
    );
  }
}
