import { randomBytes } from 'node:crypto';
import { stagedFile } from '../../core/cluster/layout.js';
import type { FrozenSnapshot } from '../../core/runbook/plan.js';
import { snapshotCopy } from '../../core/snapshots.js';
import { inspectSnapshot, type SnapshotContent } from '../../snapshot/inspect.js';
import { seal } from '../../snapshot/seal.js';
import { withDatabase } from '../cluster/databases.js';
import type { HostAction, Step } from '../steps/step.js';

/** The server stays down, so it accepts no write that the restore of this snapshot would then lose. */
export const stageDatabase: HostAction<'stage-database'> = (step) =>
  withDatabase(step, step, async (copy) => {
    await seal(copy);
    await stageMade(step, await inspectSnapshot(copy, `the database of ${step.node.name}`, ''));
  });

/** Stages a snapshot that the operation has made itself, with the facts that its Plan cannot hold. */
export async function stageMade(step: Step, content: SnapshotContent): Promise<void> {
  const { operation, node, install, session } = step;
  const { path, sha256, bytes, revision, keys, digest, hasLeases, kubernetesVersions } = content;
  const staged = stagedFile(install.dataDir, operation.id);
  const facts: FrozenSnapshot = {
    ...snapshotCopy({ kind: 'server', node: node.name, path: staged }, bytes, new Date()),
    ...{ sha256, bytes, revision, keys, digest, hasLeases, kubernetesVersions },
  };

  const part = `${staged}.${randomBytes(4).toString('hex')}`;
  step.progress(`sending the snapshot to ${node.name}`);
  await session.host(node).upload(path, part);
  await step.change('stage', { staged, part, sha256, source: '', facts: JSON.stringify(facts) });
}
