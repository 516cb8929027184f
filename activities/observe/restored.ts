import { Fault, ignore } from '../../core/finding.js';
import { datastoreOn, type Datastore } from '../../core/host/datastore.js';
import { databaseFile, stagedFile } from '../../core/host/layout.js';
import type { Probes, ReachedNode } from '../../core/host/observation.js';
import type { Operation } from '../../core/plan/plan.js';
import { checksumOn } from '../../remote/checksum.js';
import type { Host } from '../../remote/host.js';
import { readKeyspace } from '../../snapshot/keyspace.js';
import type { Context, Session } from '../session.js';
import { withDatabase } from './databases.js';
import { bucketOn } from './stored-members.js';

/** The host reads the file again only if it has changed since a step noted its checksum. */
export const checksumOf = async (session: Session, { node, seen }: ReachedNode, path: string) =>
  seen.checksums?.[path] ?? checksumOn(session.host(node), path);

/** For etcd, the revision of its last compaction. For SQLite, whether it has a log, which means that K3s has had it open. */
export async function readDatabaseState(host: Host, dataDir: string, datastore: Datastore) {
  const database = databaseFile(dataDir, datastore);
  if (!datastore.hasMembers) return { hasLog: !(await host.run('absent', { paths: [`${database}-wal`] })) };
  const stamp = (await bucketOn(host, database, 'meta')).get('finishedCompactRev');
  return { compacted: Number(stamp?.readBigUInt64BE(0) ?? 0) };
}

/** What shows which data a stopped server has. Its database is fetched only if the staged file cannot vouch for it. */
export async function restoredOn(
  context: Context,
  operation: Operation,
  server: ReachedNode & { databaseState?: Awaited<ReturnType<typeof readDatabaseState>> | undefined },
): Promise<Probes['content']> {
  const { session } = context;
  const { install, node, seen } = server;
  const datastore = datastoreOn(install);
  const state = async () => server.databaseState ?? readDatabaseState(session.host(node), install.dataDir, datastore);
  const isStaged = async (path: string) =>
    !!seen.staged && seen.staged.sha256 === (await checksumOf(session, server, path).catch(ignore(Fault)));

  if (!datastore.hasMembers) {
    if ((await isStaged(databaseFile(install.dataDir, datastore))) && (await state()).hasLog === false)
      return { isCopy: true };
  } else if (operation.revision && (await isStaged(stagedFile(install.dataDir, operation.id)))) {
    // No file but the staged one was compacted at that revision, and etcd verifies a file as it restores it.
    return { compacted: (await state()).compacted ?? 0 };
  }
  return withDatabase(context, server, async (copy) => {
    // The reset writes a few keys of its own, after the snapshot's last revision.
    const upTo = operation.snapshot?.revision ?? 0;
    const { digest, compacted } = await readKeyspace(copy, { upTo, extract: () => null });
    if (compacted > upTo) throw new Error(`its history has been compacted past revision ${upTo}`);
    return { digest };
  });
}
