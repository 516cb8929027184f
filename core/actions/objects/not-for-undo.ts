// `undo` rolls etcd back. Whoever types it after a restore of objects does not mean that.
import { does } from '../../effects.js';
import { Fault } from '../../finding.js';
import { entriesAfter, lastDisruption } from '../../host/journal.js';
import type { SeenNode } from '../../host/observation.js';
import type { Plan } from '../../plan/plan.js';
import { runCommand } from '../../run/command.js';

const changesObjects = does('changes-objects');

/** The operation that a bare `undo` means: the last that stopped a service, unless objects were restored since. */
export function lastToUndo(servers: SeenNode[]): string | undefined {
  const last = lastDisruption(servers);
  const since = last ? entriesAfter(servers, last) : servers.flatMap(({ journal }) => journal);
  return since.findLast(changesObjects)?.operation ?? last;
}

export function refuseObjects({ runbook, batches, operation: { id, cluster } }: Plan, isOpen: boolean): void {
  if (!batches.some(changesObjects) || batches.some(does('disrupts'))) return;
  const free = `It still holds the cluster, so first abort its run, or: ${runCommand('undo', cluster.name, { onlyFree: true })}. `;
  throw Fault.of(
    'objects-operation',
    `operation ${id} is a run of ${runbook}, which moved no data that "undo" could put back`,
    `${isOpen ? free : ''}To take back the objects that were restored: ${runCommand('undo-objects', cluster.name, {})}`,
  );
}
