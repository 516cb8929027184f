// rancher-backup's file format, by the system's tar.
import { execFileSync } from 'node:child_process';
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import nacl from 'tweetnacl';
import { parse, stringify } from 'yaml';
import { pluralOf } from './kube.js';

export const encryptionConfig = (provider = 'aescbc', resources = ['secrets']) =>
  stringify({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [
      {
        resources,
        providers: [{ [provider]: { keys: [{ name: 'key1', secret: randomBytes(32).toString('base64') }] } }],
      },
    ],
  });

function keyIn(config: string) {
  const [{ resources, providers }] = parse(config).resources;
  const [[provider, { keys }]] = Object.entries<{ keys }>(providers[0]);
  const prefix = Buffer.from(`k8s:enc:${provider}:v1:${keys[0].name}:`);
  return { resources, provider, prefix, key: Buffer.from(keys[0].secret, 'base64') };
}

function seal(object, config: string | undefined) {
  const { resources = [], provider, prefix, key } = config ? keyIn(config) : ({} as ReturnType<typeof keyIn>);
  if (!resources.includes(pluralOf(object.kind)) && !resources.includes('*.*')) return object;
  const plain = Buffer.from(JSON.stringify(object));
  const nonce = randomBytes({ aescbc: 16, aesgcm: 12, secretbox: 24 }[provider]!);
  let sealed: Uint8Array[];
  if (provider === 'secretbox') sealed = [nacl.secretbox(plain, nonce, key)];
  else if (provider === 'aescbc') {
    const cipher = createCipheriv('aes-256-cbc', key, nonce);
    sealed = [cipher.update(plain), cipher.final()];
  } else {
    const { namespace, name } = object.metadata;
    const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(
      Buffer.from(namespace ? `${namespace}#${name}` : name),
    );
    sealed = [cipher.update(plain), cipher.final(), cipher.getAuthTag()];
  }
  return Buffer.concat([prefix, nonce, ...sealed]).toString('base64');
}

/** The scenarios use aescbc. */
function unseal(value, config: string | undefined) {
  if (typeof value !== 'string') {
    // As the older operators do.
    if (config && keyIn(config).resources.includes(pluralOf(value.kind)))
      throw new Error(`error unmarshaling encrypted data for resource [${pluralOf(value.kind)}]`);
    return value;
  }
  if (!config) throw new Error('error unmarshaling encrypted resource [secrets], no encryption config provided');
  const { prefix, key } = keyIn(config);
  const data = Buffer.from(value, 'base64').subarray(prefix.length);
  const cipher = createDecipheriv('aes-256-cbc', key, data.subarray(0, 16));
  return JSON.parse(String(Buffer.concat([cipher.update(data.subarray(16)), cipher.final()])));
}

function inFolder<T>(use: (dir: string) => T): T {
  const dir = mkdtempSync(`${tmpdir()}/requorum-archive-`);
  try {
    return use(dir);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

export const pack = (objects, config?: string, others: Record<string, string> = {}) =>
  inFolder((dir) => {
    const files = objects.map((object) => {
      const [version, group = ''] = object.apiVersion.split('/').reverse();
      const { namespace, name } = object.metadata;
      const path = [`${pluralOf(object.kind)}.${group}#${version}`, namespace, `${name}.json`]
        .filter(Boolean)
        .join('/');
      return [path, JSON.stringify(seal(object, config))];
    });
    for (const [path, content] of [...files, ['filters/filters.json', '{}'], ...Object.entries(others)]) {
      mkdirSync(dirname(`${dir}/${path}`), { recursive: true });
      writeFileSync(`${dir}/${path}`, content);
    }
    return execFileSync('tar', ['-cz', '--format=pax', '--sort=name', '-C', dir, ...readdirSync(dir)]);
  });

export const unpack = (archive: Buffer, config?: string) =>
  inFolder((dir) => {
    execFileSync('tar', ['-xz', '-C', dir], { input: archive });
    return readdirSync(dir, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith('.json') && !path.startsWith('filters'))
      .map((path) => unseal(JSON.parse(readFileSync(`${dir}/${path}`, 'utf8')), config));
  });
