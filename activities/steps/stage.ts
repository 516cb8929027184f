import { randomBytes } from 'node:crypto';
import { datastoreOf } from '../../core/host/datastore.js';
import { stagedFile } from '../../core/host/layout.js';
import { nextRevision } from '../../core/etcd/revision.js';
import { describeProven, type FrozenSnapshot } from '../../core/snapshots/content.js';
import { snapshotCopy } from '../../core/snapshots/copies.js';
import { bumpRevision } from '../../snapshot/bump.js';
import type { SnapshotContent } from '../../snapshot/inspect.js';
import { sqliteHeader } from '../../snapshot/kine/sqlite.js';
import { writeStaged } from '../../snapshot/kine/staged.js';
import { withScratchFile } from '../scratch-file.js';
import type { Step } from './step.js';

/**
 * Puts the snapshot on the seed with its revision bumped, and notes that file's checksum, size and revision there.
 * `seedsFile` is a file on the seed with the same database in it, which spares the upload.
 */
export async function stage(step: Step, snapshot: FrozenSnapshot, workersFile: string, seedsFile?: string) {
  const planned = step.operation.revision ?? 0;
  const revision = planned > snapshot.revision ? planned : nextRevision(snapshot.revision, Date.now());
  if (!(await sqliteHeader(workersFile)))
    return send(step, { ...snapshot, revision }, await bumpRevision(workersFile, revision), workersFile, seedsFile);
  return withScratchFile(step, 'staged', async (file) => {
    const { sha256, bytes: end } = await writeStaged(workersFile, file, revision);
    await send(step, { ...snapshot, revision }, { head: Buffer.alloc(0), end, tail: Buffer.alloc(0), sha256 }, file);
  });
}

type Patch = Awaited<ReturnType<typeof bumpRevision>>;

async function send(step: Step, snapshot: FrozenSnapshot, patch: Patch, workersFile: string, seedsFile?: string) {
  const { operation, node, install, session } = step;
  const { head, end, tail, sha256 } = patch;
  const staged = stagedFile(install.dataDir, operation.id);
  const part = `${staged}.${randomBytes(4).toString('hex')}`;
  if (!seedsFile) {
    step.progress(`sending the snapshot to ${node.name}`);
    await session.host(node).upload(workersFile, part, `${staged}.`);
  }
  await step.change('stage', {
    staged,
    part,
    sha256,
    source: seedsFile ?? '',
    // etcd's restore makes its own copy.
    spare_for: datastoreOf(operation).hasMembers ? '' : `${install.dataDir}/server/db`,
    head: head.toString('base64'),
    end,
    tail: tail.toString('base64'),
    facts: JSON.stringify({ ...snapshot, sha256, bytes: end + tail.length }),
  });
}

/** The same for a snapshot that the operation has made itself, which its Plan cannot describe. */
export function stageMade(step: Step, content: SnapshotContent, seedsFile?: string): Promise<void> {
  const staged = stagedFile(step.install.dataDir, step.operation.id);
  const copy = snapshotCopy({ kind: 'server', node: step.node.name, path: staged }, content.bytes, new Date());
  return stage(step, describeProven(copy, content), content.path, seedsFile);
}
