import { appendFile } from 'node:fs/promises';
import protobuf from 'protobufjs';
import { buildBbolt } from './bbolt-build.js';
import { readKeyspace } from './keyspace.js';
import { sha256Of, hashOfValue } from './sha256.js';
import { liveEntries, liveRevisions, withKine } from './kine/read.js';

/** As many as the API server puts on one, so that none takes long to expire. */
const KEYS_PER_LEASE = 1000;
/** etcd's MaxLeaseTTL. */
const MAX_SECONDS = 9_000_000_000;

/** Every release of etcd fills these itself. */
const EMPTY = ['alarm', 'auth', 'authRoles', 'authUsers', 'cluster', 'members', 'members_removed', 'meta'];

function bigEndian(value: number): string {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(BigInt(value));
  return bytes.toString('latin1');
}

/** A protobuf message whose fields are numbered from 1. */
function message(...fields: (Buffer | number)[]): Buffer {
  const writer = protobuf.Writer.create();
  for (const [at, field] of fields.entries())
    if (typeof field === 'number') writer.uint32((at + 1) << 3).int64(field);
    else writer.uint32(((at + 1) << 3) | 2).bytes(field);
  return Buffer.from(writer.finish());
}

/**
 * Writes an etcd snapshot that has each live key of kine's database, with its value and its revisions. kine's lease is a
 * number of seconds, which each of its starts counts anew, so a key gets an etcd lease of that length. Gives how many do.
 * See KeyValue in etcd's api/mvccpb/kv.proto, and Lease in server/lease/leasepb/lease.proto.
 */
export async function writeEtcdSnapshot(source: string, to: string): Promise<{ expiring: number }> {
  const leases = new Map<string, Buffer>();
  const filling = new Map<number, { id: number; keys: number }>();
  let expiring = 0;

  function leaseOf(seconds: number): number {
    let lease = filling.get(seconds);
    if (!lease || lease.keys === KEYS_PER_LEASE) {
      filling.set(seconds, (lease = { id: leases.size + 1, keys: 0 }));
      leases.set(bigEndian(lease.id), message(lease.id, Math.min(seconds, MAX_SECONDS)));
    }
    lease.keys++;
    expiring++;
    return lease.id;
  }

  await withKine(source, async (sqlite) => {
    const { live } = await liveRevisions(sqlite);
    async function* keys(): AsyncIterable<[string, Buffer]> {
      for await (const { key, revision, createdAt, lease, value } of liveEntries(sqlite, live)) {
        // kine counts no versions, and Kubernetes reads none.
        const entry = message(key, createdAt || revision, revision, 1, value, lease > 0 ? leaseOf(lease) : 0);
        yield [`${bigEndian(revision)}_${bigEndian(0)}`, entry];
      }
    }
    await buildBbolt(to, { key: keys(), lease: leases, ...Object.fromEntries(EMPTY.map((name) => [name, []])) });
  });
  await appendFile(to, await sha256Of(to), 'hex');
  return { expiring };
}

/** The keys that only one of two databases has, or that differ in value or revision. Each file has a reader of its own. */
export async function differingKeys(one: string, other: string): Promise<string[]> {
  const extract = (_key: string, value: Buffer, revision: number) => `${revision} ${hashOfValue(value)}`;
  const { keys: ones } = await readKeyspace(one, { digest: false, extract });
  const { keys: others } = await readKeyspace(other, { digest: false, extract, checks: true });
  return [...new Set([...ones.keys(), ...others.keys()])].filter((key) => ones.get(key) !== others.get(key));
}
