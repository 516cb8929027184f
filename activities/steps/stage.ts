import { randomBytes } from 'node:crypto';
import { stagedFile } from '../../core/host/layout.js';
import { nextRevision } from '../../core/etcd/revision.js';
import { describeProven, type FrozenSnapshot } from '../../core/snapshots/content.js';
import { snapshotCopy } from '../../core/snapshots/copies.js';
import { bumpRevision } from '../../snapshot/bump.js';
import type { SnapshotContent } from '../../snapshot/inspect.js';
import type { Step } from './step.js';

/**
 * Puts the snapshot on the seed with its revision bumped, and notes that file's checksum, size and revision there.
 * `seedsFile` is a file on the seed with the same database in it, which spares the upload.
 */
export async function stage(step: Step, snapshot: FrozenSnapshot, workersFile: string, seedsFile?: string) {
  const { operation, node, install, session } = step;
  const planned = operation.revision ?? 0;
  const revision = planned > snapshot.revision ? planned : nextRevision(snapshot.revision, Date.now());
  const { head, end, tail, sha256 } = await bumpRevision(workersFile, revision);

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
    head: head.toString('base64'),
    end,
    tail: tail.toString('base64'),
    facts: JSON.stringify({ ...snapshot, sha256, revision, bytes: end + tail.length }),
  });
}

/** The same for a snapshot that the operation has made itself, which its Plan cannot describe. */
export function stageMade(step: Step, content: SnapshotContent, seedsFile?: string): Promise<void> {
  const staged = stagedFile(step.install.dataDir, step.operation.id);
  const copy = snapshotCopy({ kind: 'server', node: step.node.name, path: staged }, content.bytes, new Date());
  return stage(step, describeProven(copy, content), content.path, seedsFile);
}
