// A disk that can be filled: a tmpfs in a mount namespace of its own, reached through /proc.
import { execFile, spawnSync } from 'node:child_process';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { Child, defer, temporaryFolder, until } from '../e2e/support/index.js';

const UNSHARE = ['unshare', '--map-root-user', '--mount'];
const [SIZE, SLACK] = [2 ** 30, 2 ** 24];

export const canMount = () => spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0;

export async function startDisk(scope) {
  const mountPoint = temporaryFolder(scope);
  const script = `mount -t tmpfs -o size=${SIZE} disk "$0" && echo mounted && exec sleep infinity`;
  const holder = new Child([...UNSHARE, 'sh', '-c', script, mountPoint]);
  defer(scope, () => holder.end('SIGKILL'));
  const outcome = await until(() => holder.output[0]);
  if (outcome !== 'mounted') throw new Error(`cannot mount a disk: ${outcome}`);

  const path = `/proc/${holder.pid}/root${mountPoint}`;
  const ballast = `${path}/ballast`;
  const inside = ['--target', holder.pid, '--user', '--mount', '--preserve-credentials'];
  const remount = ['mount', '--options-mode', 'ignore', '-o'];
  const resize = (size) =>
    promisify(execFile)('nsenter', [...inside, ...remount, `remount,size=${size}`, mountPoint]);

  return {
    path,

    /** Shrinks it first, so that filling it takes little memory. */
    async fill() {
      const { blocks, bfree, bsize } = statfsSync(path);
      await resize((blocks - bfree) * bsize + SLACK);
      try {
        writeFileSync(ballast, Buffer.alloc(2 * SLACK));
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error;
      }
    },

    async free() {
      rmSync(ballast);
      await resize(SIZE);
    },
  };
}
