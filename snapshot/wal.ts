// etcd's write-ahead log. The format is that of server/storage/wal in https://github.com/etcd-io/etcd.
import crc32c from 'crc-32/crc32c.js';
import protobuf from 'protobufjs';
import { undefinedOn } from '../core/expected-errors.js';
import { DamagedDatabase } from './bbolt.js';

const { root } = protobuf.parse(`
  syntax = "proto2";
  message Record { optional int64 type = 1; optional uint32 crc = 2; optional bytes data = 3; }
  message Entry { optional int32 type = 1; optional uint64 term = 2; optional uint64 index = 3; }
  message HardState { optional uint64 term = 1; optional uint64 commit = 3; }
  message Snapshot { optional uint64 index = 1; optional uint64 term = 2; }`);

interface Messages {
  Record: { type: number; crc: number; data: Buffer };
  Entry: { type: number; term: number; index: number };
  HardState: { term: number; commit: number };
  Snapshot: { term: number; index: number };
}

function decode<Name extends keyof Messages>(name: Name, bytes: Buffer): Messages[Name] {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: Number, defaults: true }) as Messages[Name];
}

const encode = <Name extends keyof Messages>(name: Name, message: Messages[Name]) =>
  Buffer.from(root.lookupType(name).encode(message).finish());

const RECORD = { entry: 2, state: 3, crc: 4, snapshot: 5 };
const NORMAL_ENTRY = 0;
const SECTOR = 512;

export interface WriteAheadLog {
  /** Its last entry. Raft compares two logs by this term, and then by this index. */
  last: { term: number; index: number };
  /** Whether the files that were read reach back to the last entry that is marked as committed. */
  isWhole: boolean;
  /** What to write at which byte of the last file, so that the writes after that entry count as committed too. */
  commit: { at: number; record: Buffer } | undefined;
}

/** Reads a log's last files, oldest first. */
export function readWal(files: Buffer[]): WriteAheadLog {
  const entries: Messages['Entry'][] = [];
  const snapshots: Messages['Snapshot'][] = [];
  let state = { term: 0, commit: 0 };
  let [crc, at] = [0, 0];
  for (const file of files) {
    at = 0;
    for (const { record, end } of recordsIn(file)) {
      [crc, at] = [record.crc, end];
      if (record.type === RECORD.state) state = decode('HardState', record.data);
      if (record.type === RECORD.snapshot) snapshots.push(decode('Snapshot', record.data));
      if (record.type !== RECORD.entry) continue;
      const entry = decode('Entry', record.data);
      // A new leader overwrites what the old one had not committed.
      while ((entries.at(-1)?.index ?? -1) >= entry.index) entries.pop();
      entries.push(entry);
    }
  }

  const newest = entries.at(-1);
  // A member that was far behind got a snapshot in place of entries. etcd ignores one that is not committed.
  const snapshot = snapshots.findLast(({ index }) => index <= state.commit) ?? { term: 0, index: 0 };
  const { term, index } = newest && newest.index > snapshot.index ? newest : snapshot;
  const pending = entries.filter((entry) => entry.index > state.commit);
  const isWhole = index >= state.commit && (pending[0]?.index ?? 0) <= state.commit + 1;
  // A change of members that was never confirmed might remove this very member.
  const change = pending.findIndex(({ type }) => type !== NORMAL_ENTRY);
  const upTo = isWhole ? (change < 0 ? pending : pending.slice(0, change)).at(-1) : undefined;
  const record = upTo && stateRecord({ term: Math.max(state.term, term), commit: upTo.index }, crc);
  return { last: { term, index }, isWhole, commit: record && { at, record } };
}

/** Each record follows its length, and is padded to 8 bytes. Its checksum continues that of the record before. */
function* recordsIn(file: Buffer) {
  for (let at = 0, crc = 0; at + 8 <= file.length && file.readBigUInt64LE(at);) {
    const [start, length] = [at + 8, file.readUIntLE(at, 6)];
    const end = start + Math.ceil(length / 8) * 8;
    const record = end <= file.length ? soundRecord(file.subarray(start, start + length), crc) : undefined;
    if (!record) {
      if (end > file.length || hasUnwrittenSector(file, start, end)) return;
      throw new DamagedDatabase(`its write-ahead log is damaged at byte ${at}`);
    }
    yield { record, end };
    [at, crc] = [end, record.crc];
  }
}

function soundRecord(bytes: Buffer, crc: number): Messages['Record'] | undefined {
  // protobufjs has no type of error for a message that is malformed.
  const record = undefinedOn([Error], () => decode('Record', bytes));
  const isSound = record && (record.type === RECORD.crc || record.crc === crc32c.buf(record.data, crc) >>> 0);
  return isSound ? record : undefined;
}

/** This is how etcd tells a write that a crash cut off, and that it never acknowledged, from damage. */
function hasUnwrittenSector(file: Buffer, start: number, end: number): boolean {
  for (let at = start - (start % SECTOR); at < end; at += SECTOR)
    if (!file.subarray(Math.max(at, start), Math.min(at + SECTOR, end)).some(Boolean)) return true;
  return false;
}

function stateRecord(state: Messages['HardState'], crc: number): Buffer {
  const data = encode('HardState', state);
  const record = encode('Record', { type: RECORD.state, crc: crc32c.buf(data, crc) >>> 0, data });
  const padding = -record.length & 7;
  const framed = Buffer.alloc(8 + record.length + padding);
  framed.writeUInt32LE(record.length);
  if (padding) framed[7] = 0x80 | padding;
  record.copy(framed, 8);
  return framed;
}
