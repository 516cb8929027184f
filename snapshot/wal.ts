// etcd's write-ahead log. The format is that of server/storage/wal in https://github.com/etcd-io/etcd.
// Only etcd's Go code reads it, so the framing is ours.
import crc32c from 'crc-32/crc32c.js';
import protobuf from 'protobufjs';
import { undefinedOn } from '../core/expected-errors.js';
import type { LogRemains } from '../core/etcd/damaged-log.js';
import { unique } from '../core/text.js';
import { DamagedDatabase } from './bbolt.js';

const { root } = protobuf.parse(`
  syntax = "proto2";
  message Record { optional int64 type = 1; optional uint32 crc = 2; optional bytes data = 3; }
  message Entry { optional int32 type = 1; optional uint64 term = 2; optional uint64 index = 3; optional bytes data = 4; }
  message HardState { optional uint64 term = 1; optional uint64 commit = 3; }
  message Snapshot { optional uint64 index = 1; optional uint64 term = 2; }
  message Request { optional Key put = 4; optional Key delete = 5; optional Txn txn = 6; }
  message Txn { repeated Op success = 2; repeated Op failure = 3; }
  message Op { optional Key put = 2; optional Key delete = 3; optional Txn txn = 4; }
  message Key { optional bytes key = 1; }`);

type Op = Record<'put' | 'delete', { key: Buffer } | null> & { txn: Record<'success' | 'failure', Op[]> | null };

interface Messages {
  Record: { type: number; crc: number; data: Buffer };
  Entry: { type: number; term: number; index: number; data: Buffer };
  HardState: { term: number; commit: number };
  Snapshot: { term: number; index: number };
  Request: Op;
}

function decode<Name extends keyof Messages>(name: Name, bytes: Buffer): Messages[Name] {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: Number, defaults: true, arrays: true }) as Messages[Name];
}

const encode = <Name extends keyof Messages>(name: Name, message: Messages[Name]) =>
  Buffer.from(root.lookupType(name).encode(message).finish());

const RECORD = { metadata: 1, entry: 2, state: 3, crc: 4, snapshot: 5 };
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

/** What can still be read of a damaged log's last files, oldest first, beyond the entry `applied`. */
export function readRemains(files: Buffer[], applied: number): LogRemains {
  const entries: Messages['Entry'][] = [];
  let [isEndRead, commit] = [false, 0];
  for (const record of files.flatMap((file) => [...recordsAroundDamage(file)])) {
    // No checksum covers a record's type, so what it holds may be of another.
    const read = <Name extends keyof Messages>(name: Name) =>
      record && undefinedOn([Error], () => decode(name, record.data));
    if (record?.type === RECORD.state) commit = read('HardState')?.commit ?? Infinity;
    if (record && record.type !== RECORD.entry) continue;
    const entry = read('Entry');
    isEndRead = !!entry;
    if (!entry) continue;
    while ((entries.at(-1)?.index ?? -1) >= entry.index) entries.pop();
    entries.push(entry);
  }
  const beyond = entries.filter(({ index }) => index > applied);
  const last = entries.at(-1)?.index ?? 0;
  // A request of etcd's v2 store is another message, and has none of Kubernetes' keys.
  const requests = beyond
    .filter(({ type }) => type === NORMAL_ENTRY)
    .flatMap(({ data }) => undefinedOn([Error], () => decode('Request', data)) ?? []);
  return {
    entries: Math.max(0, last - applied),
    read: beyond.length,
    keys: unique(requests.flatMap(keysOf)),
    // A log that stops short of the database file, or of what it marks as committed, has lost its end.
    isEndRead: isEndRead && last >= Math.max(applied, commit),
  };
}

const keysOf = ({ put, delete: deleted, txn }: Op): string[] => [
  ...[put, deleted].flatMap((request) => request?.key.toString('latin1') ?? []),
  ...(txn ? [...txn.success, ...txn.failure].flatMap(keysOf) : []),
];

/**
 * Gives undefined for what cannot be read. Every record stores the checksum so far, so the one after a damaged record,
 * or at worst the next but one, can be checked again.
 */
function* recordsAroundDamage(file: Buffer) {
  let [crc, isInDamage] = [0, false];
  for (let at = 0; at + 8 <= file.length; at += 8) {
    if (!file.readUInt32LE(at) && !file.readUInt32LE(at + 4)) continue;
    const length = file.readUIntLE(at, 6);
    const bytes = file.subarray(at + 8, at + 8 + length);
    // A record begins with the tag of its type.
    const record = bytes.length === length && bytes[0] === 8 ? recordIn(bytes) : undefined;
    const isSound = record && (record.type === RECORD.crc ? at === 0 : continues(record, crc));
    if (isSound || !isInDamage) yield isSound ? record : undefined;
    if (isSound) at += Math.ceil(length / 8) * 8;
    [crc, isInDamage] = [record?.crc ?? crc, !isSound];
  }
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

// protobufjs has no type of error for a message that is malformed.
const recordIn = (bytes: Buffer) => undefinedOn([Error], () => decode('Record', bytes));

const continues = ({ type, data, crc }: Messages['Record'], before: number) =>
  Object.values(RECORD).includes(type) && crc === crc32c.buf(data, before) >>> 0;

function soundRecord(bytes: Buffer, crc: number): Messages['Record'] | undefined {
  const record = recordIn(bytes);
  return record && (record.type === RECORD.crc || continues(record, crc)) ? record : undefined;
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
