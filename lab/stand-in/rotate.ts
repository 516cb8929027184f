// `token rotate` and `certificate rotate-ca --force`. Each changes the datastore; the nodes follow when they restart.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { put } from '../files.js';
import { deleteKey } from '../kine/client.js';
import { bootstrapFromDisk, bootstrapKey, saveBootstrap } from './bootstrap.js';
import { authorities, newAuthority, storedPassword } from './credentials.js';
import { EtcdClient, KINE } from './etcd-client.js';
import { EtcdMember, isInitialized } from './etcd.js';
import { distro } from './host.js';
import type { Settings } from './settings.js';
import { sha256 } from './token.js';

const datastore = (s: Settings) => (isInitialized(s) ? new EtcdMember(s).client : new EtcdClient(s, KINE));

export async function rotateToken(s: Settings): Promise<void> {
  const client = datastore(s);
  const [old, password] = [storedPassword(s, 'server')!, s.text('new-token') || randomBytes(16).toString('hex')];
  for (const file of [s.server('cred/passwd'), s.server('token')])
    put(file, readFileSync(file, 'utf8').replaceAll(old, password));
  await client.call((etcd, options) => deleteKey(etcd, Buffer.from(bootstrapKey(old)), options));
  await saveBootstrap(s, client, password);
  client.close();
  console.log(`Token rotated, restart ${distro} nodes with new token`);
}

/** The real command reads the new authorities from `--path`. This one makes them, and prints the hash for the token. */
export async function rotateAuthorities(s: Settings): Promise<void> {
  const client = datastore(s);
  const bootstrap = bootstrapFromDisk(s);
  const Timestamp = new Date().toISOString();
  for (const [name, file] of Object.entries(authorities)) {
    const { cert, key } = newAuthority(file);
    bootstrap[name] = { Timestamp, Content: btoa(cert) };
    bootstrap[`${name}Key`] = { Timestamp, Content: btoa(key) };
  }
  await saveBootstrap(s, client, storedPassword(s, 'server'), bootstrap);
  client.close();
  console.log(`certificates saved to datastore; tokens now begin K10${sha256(atob(bootstrap.ServerCA!.Content))}`);
}
