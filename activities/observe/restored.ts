import { Fault, ignore } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { databaseFile, stagedFile } from '../../core/host/layout.js';
import type { Probes, ReachedNode } from '../../core/host/observation.js';
import type { Operation } from '../../core/plan/plan.js';
import { checksumOn } from '../../remote/checksum.js';
import { readKeyspace } from '../../snapshot/keyspace.js';
import type { Context, Session } from '../session.js';
import { withDatabase } from './databases.js';
import { bucketOn } from './stored-members.js';

/** The host reads the file again only if it has changed since a step noted its checksum. */
export const checksumOf = async (session: Session, { node, seen }: ReachedNode, path: string) =>
  seen.checksums?.[path] ?? checksumOn(session.host(node), path);

/** What shows which data a stopped server has. Its database is fetched only if the staged file cannot vouch for it. */
export async function restoredOn(
  context: Context,
  operation: Operation,
  server: ReachedNode,
): Promise<Probes['content']> {
  const { session } = context;
  const { install, node, seen } = server;
  const datastore = datastoreOn(install);
  const [host, database] = [session.host(node), databaseFile(install.dataDir, datastore)];
  const isStaged = async (path: string) =>
    !!seen.staged && seen.staged.sha256 === (await checksumOf(session, server, path).catch(ignore(Fault)));

  if (!datastore.hasMembers) {
    // A log would mean that K3s has had the file open.
    if ((await isStaged(database)) && (await host.run('absent', { paths: [`${database}-wal`] })))
      return { isCopy: true };
  } else if (operation.revision && (await isStaged(stagedFile(install.dataDir, operation.id)))) {
    // No file but the staged one was compacted at that revision, and etcd verifies a file as it restores it.
    const stamp = (await bucketOn(host, database, 'meta')).get('finishedCompactRev');
    return { compacted: Number(stamp?.readBigUInt64BE(0) ?? 0) };
  }
  return withDatabase(context, server, async (copy) => {
    // The reset writes a few keys of its own, after the snapshot's last revision.
    const upTo = operation.snapshot?.revision ?? 0;
    const { digest, compacted } = await readKeyspace(copy, { upTo, extract: () => null });
    if (compacted > upTo) throw new Error(`its history has been compacted past revision ${upTo}`);
    return { digest };
  });
}
