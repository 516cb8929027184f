import { pbkdf2Sync } from 'node:crypto';
import { CIPHERS } from '../core/ciphers.js';
import { fingerprint, type Token } from '../core/cluster/token.js';

/** The cluster's CA keys and credentials, by upstream's names, such as `ServerCA`. */
export type BootstrapData = Record<string, string>;

/** Tries a token on a snapshot's bootstrap keys. Old releases encrypted with the whole token, or with none. */
export const openWithToken = (bootstrap: Map<string, string>, { password, caHash }: Token) =>
  [password, `K10${caHash}::server:${password}`, '']
    .map((one) => openBootstrap(bootstrap.get(fingerprint(one)) ?? '', one))
    .find(Boolean);

/** Decrypts the value of a `/bootstrap/` key. Undefined means that this is not its password. */
export function openBootstrap(value: string, password: string): BootstrapData | undefined {
  const [salt = '', encoded = ''] = value.split(':');
  const bytes = Buffer.from(encoded, 'base64');
  try {
    // The salt looks like hex, but upstream uses it as text.
    const plain = CIPHERS.aesgcm(pbkdf2Sync(password, salt, 4096, 32, 'sha1'), bytes, '');
    const files = JSON.parse(plain.toString()) as Record<string, string | { Content?: string } | null>;
    return Object.fromEntries(
      Object.entries(files).map(([name, file]) => [
        name,
        Buffer.from(typeof file === 'string' ? file : (file?.Content ?? ''), 'base64').toString(),
      ]),
    );
  } catch {
    // A wrong password fails GCM's authentication, for which Node has neither an error type nor a code.
    return undefined;
  }
}
