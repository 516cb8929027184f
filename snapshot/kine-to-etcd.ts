import { unique } from '../core/text.js';
import { writeEtcdFile } from './etcd-file.js';
import { readKeyspace } from './keyspace.js';
import { hashOfValue } from './sha256.js';
import { liveEntries, liveRevisions, withKine } from './kine/read.js';

/** As many as the API server puts on one, so that none takes long to expire. */
const KEYS_PER_LEASE = 1000;

/**
 * Writes an etcd snapshot that has each live key of kine's database, with its value and its revisions. kine's lease is a
 * number of seconds, which each of its starts counts anew, so a key gets an etcd lease of that length. Gives how many do.
 */
export async function writeEtcdSnapshot(source: string, to: string): Promise<{ expiring: number }> {
  const leases = new Map<string, number>();
  const filling = new Map<number, { id: string; keys: number }>();
  let expiring = 0;

  function leaseOf(seconds: number): string {
    let lease = filling.get(seconds);
    if (!lease || lease.keys === KEYS_PER_LEASE) {
      filling.set(seconds, (lease = { id: String(leases.size + 1), keys: 0 }));
      leases.set(lease.id, seconds);
    }
    lease.keys++;
    expiring++;
    return lease.id;
  }

  await withKine(source, async (sqlite) => {
    const { live } = await liveRevisions(sqlite);
    async function* entries() {
      // kine counts no versions, and Kubernetes reads none.
      for await (const { key, revision, createdAt, lease, value } of liveEntries(sqlite, live))
        yield {
          key,
          value,
          revision,
          createdAt: createdAt || revision,
          version: 1,
          lease: lease > 0 ? leaseOf(lease) : '',
        };
    }
    await writeEtcdFile(to, entries(), { leases });
  });
  return { expiring };
}

/** The keys that only one of two databases has, or that differ in value or revision. Each file has a reader of its own. */
export async function differingKeys(one: string, other: string): Promise<string[]> {
  const extract = (_key: string, value: Buffer, revision: number) => `${revision} ${hashOfValue(value)}`;
  const { keys: ones } = await readKeyspace(one, { digest: false, extract });
  const { keys: others } = await readKeyspace(other, { digest: false, extract, checks: true });
  return unique([...ones.keys(), ...others.keys()]).filter((key) => ones.get(key) !== others.get(key));
}
