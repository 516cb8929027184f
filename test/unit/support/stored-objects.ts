// Objects as the API server stores them, written by field number, and snapshots that hold them.
import { createCipheriv, createHash, pbkdf2Sync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import { BboltWriter } from './bbolt.js';
import { folderWith } from './files.js';

type Value = string | Buffer | bigint | number | Message;
type Message = { [number: number]: Value | Value[] };

export function message(fields: Message): Buffer {
  const writer = protobuf.Writer.create();
  for (const [number, values] of Object.entries(fields))
    for (const value of [values].flat()) {
      if (typeof value === 'number' || typeof value === 'bigint') writer.uint32(+number * 8).int64(String(value));
      else
        writer
          .uint32(+number * 8 + 2)
          .bytes(typeof value === 'string' || Buffer.isBuffer(value) ? Buffer.from(value) : message(value));
    }
  return Buffer.from(writer.finish());
}

export const stored = (apiVersion: string, kind: string, fields: Message) =>
  Buffer.concat([Buffer.from('k8s\0'), message({ 1: { 1: apiVersion, 2: kind }, 2: fields })]);

/** The key and the value that hold a cluster's keys for encryption. */
export function bootstrap(password: string, providers: object[]): [string, Buffer] {
  const Content = btoa(JSON.stringify({ resources: [{ resources: ['secrets'], providers }] }));
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', pbkdf2Sync(password, 'salt', 4096, 32, 'sha1'), nonce);
  const sealed = [
    nonce,
    cipher.update(JSON.stringify({ EncryptionConfig: { Content } })),
    cipher.final(),
    cipher.getAuthTag(),
  ];
  const hash = createHash('sha256').update(password).digest('hex').slice(0, 12);
  return [`/bootstrap/${hash}`, Buffer.from(`salt:${Buffer.concat(sealed).toString('base64')}`)];
}

export function aescbc(name: string, key: Buffer, plain: Buffer): Buffer {
  const iv = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', key, iv);
  return Buffer.concat([Buffer.from(`k8s:enc:aescbc:v1:${name}:`), iv, cipher.update(plain), cipher.final()]);
}

/** A key without a value is deleted. The first write has revision 1. */
export type Write = [key: string, value?: Buffer | string];

export function snapshotOf(writes: Write[], compacted = 0): string {
  const stamp = (revision: number, mark = '') => {
    const bytes = Buffer.from(`${'\0'.repeat(8)}_${'\0'.repeat(8)}${mark}`);
    bytes.writeBigUInt64BE(BigInt(revision));
    return bytes;
  };
  const writer = new BboltWriter(4096);
  const entries = writes.map(([key, value], at): [Buffer, Buffer] => [
    stamp(at + 1, value === undefined ? 't' : ''),
    message({ 1: key.startsWith('/') ? key : `/registry/${key}`, 5: value ?? [] }),
  ]);
  const meta = writer.leaf([[Buffer.from('finishedCompactRev'), stamp(compacted)]]);
  const path = `${folderWith()}/snapshot`;
  writeFileSync(path, writer.finish({ key: writer.tree(entries), meta }));
  return path;
}
