// Throwaway certificate authorities, made with the openssl command.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** @typedef {{certFile: string, keyFile: string, cert: Buffer, key: Buffer}} Certificate */

export class Authority {
  #folder;
  #root;
  #issued = 0;

  /** @param {string} folder where its files go; the root's certificate is ca.pem */
  constructor(folder) {
    this.#folder = folder;
    this.#root = this.#create('ca', ['-addext', 'basicConstraints=critical,CA:TRUE']);
    this.caFile = this.#root.certFile;
    this.ca = this.#root.cert;
  }

  issue(names = 'DNS:localhost,IP:127.0.0.1') {
    return this.#create(`server-${++this.#issued}`, [
      ...['-CA', this.#root.certFile, '-CAkey', this.#root.keyFile],
      ...['-addext', `subjectAltName=${names}`],
    ]);
  }

  /**
   * @param {string} name
   * @param {string[]} options
   * @returns {Certificate}
   */
  #create(name, options) {
    const certFile = join(this.#folder, `${name}.pem`);
    const keyFile = join(this.#folder, `${name}.key`);
    const request = 'req -x509 -config /dev/null -days 30 -noenc -newkey ec -pkeyopt group:P-256';
    const names = ['-subj', `/CN=Penstock test ${name}`, '-out', certFile, '-keyout', keyFile];
    execFileSync('openssl', [...request.split(' '), ...names, ...options], { stdio: 'pipe' });
    return { certFile, keyFile, cert: readFileSync(certFile), key: readFileSync(keyFile) };
  }
}

/** @type {Authority | undefined} */
let trusted;

/** The authority that gateways under test trust, one for the life of the process. */
export function trustedAuthority() {
  if (!trusted) {
    const folder = mkdtempSync(join(tmpdir(), 'penstock-ca-'));
    process.on('exit', () => rmSync(folder, { recursive: true }));
    trusted = new Authority(folder);
  }
  return trusted;
}
