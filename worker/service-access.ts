// One key in the state folder is both ends of mutual TLS. So the service takes only its owner, and the owner's programs
// tell nothing to another account that listens on the service's port while it is down.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { undefinedOn } from '../core/expected-errors.js';
import { Fault, systemReason, UsageFault } from '../core/finding.js';
import { replaceFile } from '../remote/system-files.js';
import { selfSigned } from './certificate.js';
import { homeFolder, homePath } from './home.js';
import { linkQuery } from './owner-guard.js';
import type { Ports } from './service-record.js';
import type { TemporalSettings } from './temporal-settings.js';

export const keyPath = () => homePath('service', 'key.pem');

/** Root can use another account's folder, and that account could then read root's key. */
export function requireOwnHome(): void {
  const owner = statSync(homePath(), { throwIfNoEntry: false })?.uid;
  if (owner !== undefined && process.geteuid && owner !== process.geteuid())
    throw UsageFault.of(
      'invalid-input',
      `${homePath()} belongs to another user (id ${owner})`,
      'Run the command as that user, or set REQUORUM_HOME to a folder of your own.',
    );
  homeFolder('.');
}

export function readKey(): Buffer {
  try {
    const pem = readFileSync(keyPath());
    if (!new X509Certificate(pem).checkPrivateKey(createPrivateKey(pem))) throw new Error('it is damaged');
    return pem;
  } catch (thrown) {
    const message = `cannot use the service's key ${keyPath()}: ${systemReason(thrown)}`;
    throw Fault.of('no-temporal', message, 'Run "requorum serve --stop". The next start makes a new key.');
  }
}

/** The key lasts from one service to the next, so that links and open connections keep working. */
export async function ensureKey(): Promise<void> {
  if (!undefinedOn([Fault], readKey)) replaceFile(keyPath(), await selfSigned());
}

/** In the format that the `temporal` program and Temporal's SDKs read. */
export function writeProfile({ grpc }: Ports): void {
  const paths = ['client_cert', 'client_key', 'server_ca_cert'].map(
    (name) => `${name}_path = ${JSON.stringify(keyPath())}\n`,
  );
  const profile = `[profile.default]\naddress = "127.0.0.1:${grpc}"\n\n[profile.default.tls]\n${paths.join('')}`;
  replaceFile(homePath('service', 'temporal.toml'), profile);
}

/** With no link to the UI, which is a secret: what the worker knows goes into notifications. */
export function embeddedSettings({ grpc }: Ports): TemporalSettings {
  const pem = readKey();
  const tls = { clientCertPair: { crt: pem, key: pem }, serverRootCACertificate: pem, serverNameOverride: 'localhost' };
  return { namespace: 'default', connection: { address: `127.0.0.1:${grpc}`, tls } };
}

export const embeddedUi = ({ ui }: Ports) => ({ ui: `http://127.0.0.1:${ui}`, uiQuery: linkQuery(readKey()) });
