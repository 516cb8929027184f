import { z } from 'zod';
import { CIPHERS } from '../ciphers.js';
import { parseJson } from '../expected-errors.js';
import { error, Fault } from '../finding.js';

const keys = z.object({ keys: z.array(z.object({ name: z.string(), secret: z.string() })) }).optional();
const configuration = z.object({
  kind: z.literal('EncryptionConfiguration'),
  resources: z.array(
    z.object({
      resources: z.array(z.string()),
      providers: z.array(z.object({ aescbc: keys, aesgcm: keys, secretbox: keys })),
    }),
  ),
});

type Provider = keyof typeof CIPHERS;

export type Key = ReturnType<typeof keysOf>[number];

const REMEDY =
  'Give the worker the content of the encryption-provider-config.yaml that the Backup was made with. migrate-rancher reads $RANCHER_ENCRYPTION_CONFIG.';

export function keysOf(document: unknown) {
  const { data } = configuration.safeParse(document);
  if (!data) throw Fault.of('backup-key-wrong', 'the encryption key is not an EncryptionConfiguration', REMEDY);
  return data.resources.flatMap(({ resources, providers }) =>
    providers.flatMap((given) =>
      (Object.keys(CIPHERS) as Provider[]).flatMap(
        (provider) => given[provider]?.keys.map((key) => ({ ...key, resources, provider })) ?? [],
      ),
    ),
  );
}

/** `resource` is `plural.group`, with an empty group for the core. */
const covers = ({ resources }: Key, resource: string) =>
  [resource, resource.replace(/\.$/, ''), resource.replace(/^[^.]*/, '*'), '*.*'].some((one) =>
    resources.includes(one),
  );

/** Older operators, which know no wildcards, fail on a plain object of a resource that the configuration names. */
export function requireUncovered(plain: string[], known: Key[]): void {
  const named = known.flatMap(({ resources }) => resources);
  const resource = plain.map((one) => one.replace(/\.$/, '')).find((one) => named.includes(one));
  const message = `the encryption configuration names ${resource}, which the backup has unencrypted`;
  if (resource) throw Fault.of('backup-key-wrong', message, REMEDY);
}

/** Opens one object of a backup as the operator would. `context` is its authenticated data. */
export function decrypt(encrypted: Buffer, resource: string, context: string, known: Key[] | undefined): unknown {
  const [prefix = '', provider = '', name] =
    /^k8s:enc:(\w+):v\d:([^:]*):/.exec(encrypted.toString('latin1', 0, 300)) ?? [];
  if (!Object.hasOwn(CIPHERS, provider)) {
    const message = 'the backup is not encrypted with aescbc, aesgcm or secretbox, so it cannot be inspected';
    throw Fault.of('backup-unreadable', message, 'Take a Backup with one of those.');
  }
  if (!known) throw Fault.of('backup-key-missing', 'the backup is encrypted, and the worker has no key', REMEDY);
  const fitting = known.filter((key) => key.provider === provider && key.name === name && covers(key, resource));
  const data = encrypted.subarray(prefix.length);
  let cause: unknown;
  // A wrong key shows in the cipher or, since CBC has no check, only in what is then not JSON.
  for (const key of fitting) {
    try {
      const object = parseJson(CIPHERS[key.provider](Buffer.from(key.secret, 'base64'), data, context).toString());
      if (object !== undefined) return object;
    } catch (thrown) {
      cause = thrown;
    }
  }
  const why = fitting.length ? 'does not decrypt' : `has no ${provider} key of the right name for`;
  const message = `the encryption configuration ${why} the backup's ${resource.replace(/\.$/, '')}`;
  throw new Fault(error('backup-key-wrong', message, REMEDY), false, { cause });
}
