import { existsSync } from 'node:fs';
import { Fault } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { serversOf } from '../../core/plan/plan.js';
import type { FrozenSnapshot } from '../../core/snapshots/content.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { discover } from '../observe/observe.js';
import type { OperationContext } from '../session.js';
import { cachedSnapshot, fetchSnapshot } from './fetch-snapshot.js';

/** Preflight's copy, unless another worker ran preflight. */
export async function copyOnWorker(
  step: OperationContext,
  snapshot: FrozenSnapshot,
  reached?: ReachedNode[],
): Promise<string> {
  const { operation, session } = step;
  const cached = cachedSnapshot(step, snapshot.sha256);
  if (existsSync(cached)) return cached;

  const servers = reached ?? (await Promise.all(serversOf(operation).map((node) => discover(session, node))));
  const { path, sha256 } = await fetchSnapshot(step, { cluster: operation.cluster, servers }, snapshot);
  if (sha256 === snapshot.sha256) return path;
  const message = `${describePlace(snapshot.place)} has changed since preflight verified it`;
  throw Fault.of('snapshot-changed', message, 'Put the file back, or abort and start a new run.');
}
