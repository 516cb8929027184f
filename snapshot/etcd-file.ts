// Writes an etcd snapshot with no etcd. See KeyValue in etcd's api/mvccpb/kv.proto, and Lease in server/lease/leasepb/lease.proto.
import { appendFile } from 'node:fs/promises';
import protobuf from 'protobufjs';
import { buildBbolt } from './bbolt-build.js';
import { sha256Of } from './sha256.js';

export interface EtcdEntry {
  key: Buffer;
  value: Buffer;
  revision: number;
  createdAt: number;
  version: number;
  /** In decimal, or empty. */
  lease: string;
}

interface Rest {
  /** The seconds of each lease. It is read after the last entry. */
  leases: Map<string, number>;
  /** It is at this revision, even if that was a deletion, and has no history before it. */
  revision?: number;
  etcdVersion?: string;
  members?: { id: string; name: string; peerUrl: string }[];
}

/** etcd's MaxLeaseTTL. */
const MAX_SECONDS = 9_000_000_000;

/** Every release of etcd fills these itself. */
const EMPTY = ['alarm', 'auth', 'authRoles', 'authUsers', 'members_removed'];

function bigEndian(value: number | string): string {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes.toString('latin1');
}

const stamp = (revision: number, within: number) => `${bigEndian(revision)}_${bigEndian(within)}`;

/** The entries of etcd's bucket `meta` that record a finished compaction, in the order of their keys. */
export function compactionAt(revision: number) {
  const at = Buffer.from(stamp(revision, 0), 'latin1');
  return { finishedCompactRev: at, scheduledCompactRev: at };
}

/** A protobuf message whose fields are numbered from 1. A string is a number in decimal. */
function message(...fields: (Buffer | number | string)[]): Buffer {
  const writer = protobuf.Writer.create();
  for (const [at, field] of fields.entries())
    if (typeof field === 'object') writer.uint32(((at + 1) << 3) | 2).bytes(field);
    else writer.uint32((at + 1) << 3).int64(field);
  return Buffer.from(writer.finish());
}

const sorted = (entries: [string, Buffer][]) => entries.sort(([a], [b]) => (a < b ? -1 : 1));

/** `entries` are the live keys, in the order of their revisions. */
export async function writeEtcdFile(to: string, entries: AsyncIterable<EtcdEntry>, rest: Rest): Promise<void> {
  async function* keys(): AsyncIterable<[string, Buffer]> {
    let [last, within] = [0, 0];
    for await (const { key, value, revision, createdAt, version, lease } of entries) {
      [last, within] = [revision, revision === last ? within + 1 : 0];
      yield [stamp(revision, within), message(key, createdAt, revision, version, value, lease || 0)];
    }
  }
  function* leases() {
    yield* sorted(
      [...rest.leases].map(([id, seconds]) => [bigEndian(id), message(id, Math.min(seconds, MAX_SECONDS))]),
    );
  }
  const { revision, etcdVersion, members = [] } = rest;
  const records = members.map(({ id, name, peerUrl }): [string, Buffer] => [
    id,
    Buffer.from(`{"id":${BigInt(`0x${id}`)},${JSON.stringify({ peerURLs: [peerUrl], name }).slice(1)}`),
  ]);
  await buildBbolt(to, {
    key: keys(),
    lease: leases(),
    members: sorted(records),
    cluster: etcdVersion ? [['clusterVersion', Buffer.from(etcdVersion)]] : [],
    meta: revision ? Object.entries(compactionAt(revision)) : [],
    ...Object.fromEntries(EMPTY.map((name) => [name, []])),
  });
  await appendFile(to, await sha256Of(to), 'hex');
}
