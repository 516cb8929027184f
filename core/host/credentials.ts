import { posix } from 'node:path';
import { DISTROS } from './distro.js';
import type { Install } from './install.js';

/** The stored token, and the links to it. */
const TOKEN_FILES = ['token', 'node-token', 'agent-token'];

/** Files under `server` that have the distribution's own names, and that this server could not join without. */
export function usersCredentials({ distro, dataDir, own: { settings } }: Install): string[] {
  const server = `${dataDir}/server`;
  const named = ['token-file', 'agent-token-file'].map((key) => posix.resolve(server, settings.get(key) ?? ''));
  const readsStoredToken = TOKEN_FILES.some((name) => named.includes(`${server}/${name}`));
  // Only a cluster that encrypts Secrets stores the encryption files, and hands them to a server that joins:
  // https://github.com/k3s-io/k3s/blob/main/pkg/daemons/control/deps/deps.go
  const encrypts = DISTROS[distro].alwaysEncrypts || settings.enabled('secrets-encryption');
  return [
    ...(readsStoredToken ? ['token'] : []),
    ...(encrypts ? [] : ['cred/encryption-config.json', 'cred/encryption-state.json']),
  ];
}
