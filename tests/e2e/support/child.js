// Child processes that cannot outlive this one, and what /proc says about a process.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { until } from './until.js';

const CLOCK_TICKS_PER_SECOND = 100;

/** @typedef {{code: number | null, signal: string | null}} Exit */

export class Child {
  /** @type {string[]} the lines of both standard output and standard error */
  output = [];
  /** @type {Exit | undefined} set once it has ended and all its output is read */
  exit;

  /**
   * @param {string[]} command
   * @param {{env?: NodeJS.ProcessEnv, onLine?: (line: string) => void}} [options]
   */
  constructor(command, { env, onLine } = {}) {
    // Detached, so that Ctrl-C reaches this process alone, which then decides how the child ends.
    this.process = spawn('setpriv', ['--pdeathsig', 'KILL', ...command], {
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    this.pid = Number(this.process.pid);
    for (const input of [this.process.stdout, this.process.stderr]) {
      createInterface({ input }).on('line', (line) => {
        this.output.push(line);
        onLine?.(line);
      });
    }
    this.process.on('close', (code, signal) => (this.exit = { code, signal }));
  }

  /** Waits for it to end. One that takes too long is killed. */
  async ended(timeout = 30_000) {
    try {
      return await until(() => this.exit, { timeout });
    } finally {
      this.process.kill('SIGKILL');
    }
  }

  /** @param {NodeJS.Signals} signal */
  end(signal) {
    this.process.kill(signal);
    return this.ended();
  }
}

/**
 * Resident memory in bytes, now and at its highest.
 * @param {number} pid
 */
export function memoryOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const bytes = (/** @type {string} */ field) =>
    1024 * Number(status.match(`${field}:\\s*(\\d+)`)?.[1]);
  return { resident: bytes('VmRSS'), peak: bytes('VmHWM') };
}

/**
 * The fields of /proc/PID/stat that follow the program's name.
 * @param {number} pid
 */
function statOf(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
}

/**
 * User and system time of all its threads, or of the children that it has waited for.
 * @param {number} pid
 */
export function cpuSecondsOf(pid, { children = false } = {}) {
  const [user, system] = statOf(pid).slice(children ? 13 : 11);
  return (Number(user) + Number(system)) / CLOCK_TICKS_PER_SECOND;
}

/** @param {number} pid */
export function isRunning(pid) {
  try {
    return statOf(pid)[0] !== 'Z';
  } catch {
    return false;
  }
}
