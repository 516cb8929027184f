// One object of a recording: protobuf, then gzip, then AES-GCM under its chain's key and its own name.
import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { RECORDING_VERSION, type Change, type Facts } from '../core/recording/format.js';
import { decrypt, encrypt } from './cipher.js';

// A double holds every revision exactly, and needs no 64-bit type.
const Stored = protobuf
  .parse(
    `syntax = "proto3";
     message Stored { string facts = 1; repeated Change changes = 2; }
     message Change {
       double revision = 1; double time = 2; double earliest = 3; bytes key = 4; bool isDeletion = 5;
       bytes value = 6; double createdAt = 7; double version = 8; string lease = 9;
     }`,
  )
  .root.lookupType('Stored');

const HEAD = Buffer.from(`requorum-recording-${RECORDING_VERSION}\n`);
const CHECKSUM = /-([0-9a-f]{16})$/;

const checksumOf = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex').slice(0, 16);

export function pack(key: Buffer, stem: string, facts: Facts, changes: Change[] = []) {
  const plain = Stored.encode({ facts: JSON.stringify(facts), changes }).finish();
  const bytes = Buffer.concat([HEAD, encrypt(key, gzipSync(plain, { level: 2 }), stem)]);
  return { name: `${stem}-${checksumOf(bytes)}`, bytes };
}

/** Undefined if it is not, byte for byte, what was stored under this name. A base's list has no checksum in its name. */
export function unpack(key: Buffer, name: string, bytes: Buffer) {
  const [, checksum = checksumOf(bytes)] = CHECKSUM.exec(name) ?? [];
  if (checksum !== checksumOf(bytes) || !HEAD.equals(bytes.subarray(0, HEAD.length))) return undefined;
  const packed = decrypt(key, bytes.subarray(HEAD.length), name.replace(CHECKSUM, ''));
  if (!packed) return undefined;
  // gzip ends in the plain length, and one chunk of that size spares a copy.
  const plain = gunzipSync(packed, { chunkSize: packed.readUInt32LE(packed.length - 4) + 64 });
  const { facts, changes } = Stored.decode(plain) as unknown as { facts: string; changes: Change[] };
  // protobufjs gives an empty array for absent bytes.
  for (const change of changes) if (!change.value.length) change.value = Buffer.alloc(0);
  return { facts: JSON.parse(facts) as Facts, changes };
}
