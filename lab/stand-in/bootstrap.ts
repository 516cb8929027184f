// The authorities and keys that all servers share. The datastore holds them, encrypted with the token.
import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { put, readIfPresent } from '../files.js';
import { authorities, encryptsSecrets } from './credentials.js';
import type { EtcdClient } from './etcd-client.js';
import type { Settings } from './settings.js';
import { decrypt, encrypt, parseToken, tokenHash } from './token.js';

export type Bootstrap = Record<string, { Timestamp: string; Content: string }>;
type Entry = { key: string; value: string };

function sharedFiles(s: Settings): [name: string, path: string][] {
  const files: Record<string, string> = {
    ServiceKey: 'tls/service.key',
    PasswdFile: 'cred/passwd',
    IPSECKey: 'cred/ipsec.psk',
  };
  for (const [name, base] of Object.entries(authorities)) {
    files[name] = `tls/${base}.crt`;
    files[`${name}Key`] = `tls/${base}.key`;
  }
  if (encryptsSecrets(s)) {
    files.EncryptionConfig = 'cred/encryption-config.json';
    files.EncryptionHash = 'cred/encryption-state.json';
  }
  return Object.entries(files).map(([name, path]) => [name, s.server(path)]);
}

export const bootstrapFromDisk = (s: Settings): Bootstrap =>
  Object.fromEntries(
    sharedFiles(s).map(([name, path]) => [
      name,
      { Timestamp: statSync(path).mtime.toISOString(), Content: readFileSync(path, 'base64') },
    ]),
  );

export const lacksCredentials = (s: Settings) =>
  ['cred', 'tls', 'tls/etcd'].some((dir) => !existsSync(s.server(dir)) || readdirSync(s.server(dir)).length === 0);

/** Brings the files in line with the cluster's copy. Unless forced, a newer file that differs is fatal. */
export function reconcile(s: Settings, bootstrap: Bootstrap, { force = false } = {}): void {
  const stale = sharedFiles(s)
    .flatMap(([name, path]) => (bootstrap[name] ? [{ path, ...bootstrap[name] }] : []))
    .filter(({ path, Content }) => !existsSync(path) || readFileSync(path, 'base64') !== Content);
  const newer = stale.filter(
    ({ path, Timestamp }) => existsSync(path) && statSync(path).mtimeMs - Date.parse(Timestamp) >= 3000,
  );
  if (newer.length > 0 && !force) {
    throw new Error(
      `${newer.map(({ path }) => path).join(', ')} newer than datastore and could cause a cluster outage. ` +
        'Remove the file(s) from disk and restart to be recreated from datastore.',
    );
  }
  for (const { path, Content, Timestamp } of stale) {
    put(path, Buffer.from(Content, 'base64'));
    utimesSync(path, new Date(Timestamp), new Date(Timestamp));
  }
}

export const passwordOf = (s: Settings) =>
  parseToken(s.token || (readIfPresent(s.server('token')) ?? '').trim()).password;

export const bootstrapKey = (password: string) => `/bootstrap/${tokenHash(password)}`;

function open(s: Settings, entries: Entry[]): Bootstrap | undefined {
  if (entries.length === 0) return undefined;
  const password = passwordOf(s);
  const entry = entries.find(({ key }) => key === bootstrapKey(password));
  if (!entry) throw new Error('bootstrap data already found and encrypted with different token');
  // An empty one is the lock of a first start on SQLite.
  if (!entry.value) return undefined;
  return JSON.parse(decrypt(password, entry.value)) as Bootstrap;
}

export const loadBootstrap = async (s: Settings, etcd: EtcdClient) => open(s, await etcd.withPrefix('/bootstrap/'));

export async function saveBootstrap(
  s: Settings,
  etcd: EtcdClient,
  password = passwordOf(s),
  bootstrap = bootstrapFromDisk(s),
): Promise<void> {
  await etcd.put(bootstrapKey(password), encrypt(password, `${JSON.stringify(bootstrap)}\n`));
}

/**
 * Reads the key before etcd runs, since etcd needs the certificates inside it. The real programs start a throwaway
 * etcd on a copy; finding the newest record in the file gives the same answer and saves seconds on every start.
 */
export function bootstrapFromDatabase(s: Settings): Bootstrap | undefined {
  const file = s.server('db/etcd/member/snap/db');
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  const start = '\x0a\x17/bootstrap/';
  let newest: (Entry & { revision: number }) | undefined;
  for (let at = bytes.indexOf(start); at >= 0; at = bytes.indexOf(start, at)) {
    const key = bytes.toString('latin1', at + 2, (at += 25));
    const nextField = () => {
      let value = 0;
      at++;
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes[at++] ?? 0;
        value += (byte & 127) * scale;
        if (byte < 128) return value;
      }
    };
    // A deletion has the key alone. A write goes on: create revision, revision, version, length of the value.
    if (bytes[at] !== 0x10) continue;
    const [, revision, , length] = [nextField(), nextField(), nextField(), nextField()];
    if (revision > (newest?.revision ?? 0))
      newest = { key, revision, value: bytes.toString('latin1', at, at + length) };
  }
  return open(s, newest ? [newest] : []);
}
