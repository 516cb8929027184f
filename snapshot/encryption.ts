import { z } from 'zod';
import { CIPHERS } from '../core/ciphers.js';
import type { Token } from '../core/cluster/token.js';
import { parseJson, undefinedOn } from '../core/expected-errors.js';
import { PROTOBUF_MAGIC } from '../core/objects/decode.js';
import { CannotOpen } from '../core/objects/stored.js';
import { openWithToken } from './bootstrap.js';

const Provider = z.object({ keys: z.array(z.object({ name: z.string(), secret: z.string() })).nullish() });
const Configuration = z.object({
  resources: z.array(z.object({ providers: z.array(z.record(z.string(), Provider.nullable())) })),
});

function keysIn(configuration = '') {
  return (Configuration.safeParse(parseJson(configuration)).data?.resources ?? [])
    .flatMap(({ providers }) => providers.flatMap((one) => Object.entries(one)))
    .flatMap(([provider, settings]) =>
      (settings?.keys ?? []).map(({ name, secret }) => ({
        prefix: `k8s:enc:${provider}:v1:${name}:`,
        secret: Buffer.from(secret, 'base64'),
      })),
    );
}

/**
 * Gives the plain form of a stored value, or throws CannotOpen. `bootstraps` has each version of the bootstrap keys,
 * since an object's last version may be older than a rotation of the keys.
 */
export function decrypter(bootstraps: [fingerprint: string, value: string][], tokens: Token[]) {
  const opened = bootstraps
    .flatMap((entry) => tokens.map((token) => openWithToken(new Map([entry]), token)))
    .filter((files) => !!files);
  const keys = opened.flatMap(({ EncryptionConfig }) => keysIn(EncryptionConfig));
  return (value: Buffer): Buffer => {
    const [, provider] = /^k8s:enc:(\w+):/.exec(value.toString('latin1', 0, 32)) ?? [];
    if (!provider) return value;
    if (provider !== 'aescbc' && provider !== 'secretbox') throw new CannotOpen('provider');
    if (bootstraps.length && !opened.length) throw new CannotOpen(tokens.length ? 'wrong-token' : 'no-token');
    for (const { prefix, secret } of keys) {
      const length = Buffer.byteLength(prefix);
      if (value.toString('utf8', 0, length) !== prefix) continue;
      // Neither library has a type of error for a wrong key.
      const plain = Buffer.from(undefinedOn([Error], () => CIPHERS[provider](secret, value.subarray(length))) ?? []);
      // CBC has no check of its own, and one wrong key in 256 gives valid padding.
      if ([PROTOBUF_MAGIC, '{"'].some((start) => plain.toString('latin1', 0, start.length) === start)) return plain;
    }
    throw new CannotOpen('no-key');
  };
}
