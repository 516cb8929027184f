import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { error, Fault } from '../../core/finding.js';
import { serversOf } from '../../core/plan/plan.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { cachedSnapshot, fetchSnapshot } from '../snapshots/fetch-snapshot.js';
import { discover } from '../observe/observe.js';
import { stage } from '../steps/stage.js';
import type { HostAction, Step } from '../steps/step.js';

export const stageSnapshot: HostAction<'stage-snapshot'> = async (step) => {
  const snapshot = step.operation.snapshot!;
  const { place, size, bytes, sha256, alarms } = snapshot;

  // Retention may have removed the seed's own copy since preflight, so a retry sends the worker's.
  const isAsStored = size === bytes && !alarms?.length;
  const isAtHand = place.kind === 'server' && place.node === step.node.name && isAsStored && step.attempt === 1;
  await stage(step, snapshot, { onWorker: await onWorker(step), onSeed: isAtHand ? place.path : undefined });
  await rm(cachedSnapshot(step, sha256), { force: true });
};

/** Preflight's copy, unless another worker ran preflight. */
async function onWorker(step: Step): Promise<string> {
  const { operation, session } = step;
  const snapshot = operation.snapshot!;
  const cached = cachedSnapshot(step, snapshot.sha256);
  if (existsSync(cached)) return cached;

  const servers = await Promise.all(serversOf(operation).map((node) => discover(session, node)));
  const { path, sha256 } = await fetchSnapshot(step, { cluster: operation.cluster, servers }, snapshot);
  if (sha256 === snapshot.sha256) return path;
  const message = `${describePlace(snapshot.place)} has changed since preflight verified it`;
  throw new Fault(error('snapshot-changed', message, 'Put the file back, or abort and start a new run.'));
}
