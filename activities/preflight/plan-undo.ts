import { keptRoots, stateDir } from '../../core/cluster/layout.js';
import { parseRecords } from '../../core/cluster/records.js';
import { entriesOf, lastDisruption, needsUndo } from '../../core/diagnosis/journal.js';
import {
  laterOperations,
  membershipChanges,
  missingKeptData,
  undoCaveats,
  type KeptFiles,
} from '../../core/diagnosis/undo.js';
import { error, Fault, isError, warning, type Finding } from '../../core/finding.js';
import type { Undo } from '../../core/runbook/plan.js';
import { absentServers, notInClusterFile } from '../../core/runbook/recast.js';
import { lines, unique } from '../../core/text.js';
import type { Sighting } from '../cluster/observe.js';
import { listOperations, readOperation } from '../cluster/past-operations.js';
import type { Context, Session } from '../session.js';
import type { Survey } from './survey.js';

export interface UndoProof {
  undo?: Undo;
  findings: Finding[];
}

const nothingToUndo = (why: string) =>
  new Fault(error('nothing-to-undo', `there is nothing to undo: ${why}`, 'To go back further, restore a snapshot.'));

/** Finds the operation on the servers, and proves that what it moved can be put back. */
export async function planUndo(
  { session }: Context,
  survey: Survey,
  reference: string | undefined,
): Promise<UndoProof> {
  const { servers } = survey;
  const sightings = survey.sightings.filter(({ seen }) => seen.role === 'server');
  const chosen = reference ?? servers.find(({ claim }) => claim)?.claim?.operation ?? lastDisruption(servers);
  if (!chosen) throw nothingToUndo('no operation has stopped a service of this cluster');
  const { plan, closings } = await readOperation(session, await listOperations(session, sightings), chosen);
  const { operation, batches } = plan;
  const { id } = operation;

  const isOpen = servers.some(({ claim }) => claim?.operation === id);
  if (operation.undo) {
    const remedy = isOpen ? `Finish it: requorum resume -c ${operation.cluster.name}` : 'Restore the snapshot again.';
    throw new Fault(error('undo-of-undo', `operation ${id} is itself an undo, which cannot be undone`, remedy));
  }
  // An old database would be of no use to a member that has been removed, so only the claims can go.
  const changesMembers = !!operation.live && batches.some(({ action }) => ['remove-member', 'rejoin'].includes(action));
  const repair = `See what is left to do with: requorum doctor -c ${operation.cluster.name}`;
  if (changesMembers && !isOpen) {
    const message = `operation ${id} changed etcd's members, which cannot be undone`;
    throw new Fault(error('membership-changed', message, 'Use add-server or remove-server.'));
  }
  const harmless = changesMembers || !entriesOf(servers, id).some(needsUndo);
  if (harmless && !isOpen) throw nothingToUndo(`operation ${id} stopped no service`);

  const before = (nodeName: string) => operation.nodes.find((node) => node.nodeName === nodeName);
  const members = Object.fromEntries(
    servers.map((server) => [server.name, (before(server.nodeName) ?? server).member]),
  );
  const undo = {
    operation: id,
    members,
    harmless,
    steps: unique(batches.filter(({ keeps }) => keeps.length).map(({ step }) => step)),
  };
  const later = laterOperations(servers, id);
  // After a later operation, the rest would only be its consequences.
  if (later.some(({ code }) => code === 'later-operation')) return { undo, findings: later };

  const missing = await Promise.all(
    servers.map(async (server) =>
      missingKeptData(
        server,
        members[server.name]!,
        await keptFiles(
          session,
          sightings.find(({ seen }) => seen.name === server.name)!,
          id,
        ),
      ),
    ),
  );
  const absent = absentServers(operation, sightings);
  const unaccounted = absent.length > survey.fenced.length && !survey.findings.some(isError) ? absent : [];
  return {
    undo,
    findings: [
      ...later,
      ...(changesMembers
        ? [warning('not-undone', 'this only frees the cluster; its members and fences stay as they are', repair)]
        : []),
      ...unaccounted.map((node) => notInClusterFile(node, operation)),
      ...(harmless ? [] : [...membershipChanges(plan, closings[0], servers), ...missing.flat()]),
      ...undoCaveats(plan, servers, harmless ? [] : absent),
    ],
  };
}

async function keptFiles(session: Session, { node, seen }: Sighting, operation: string): Promise<KeptFiles> {
  const folders = keptRoots(seen.dataDir).map((root) => `${root}/${operation}`);
  const vars = { operation, folders, state_dir: stateDir(node), data_dir: seen.dataDir };
  const records = parseRecords(await session.host(node).run('kept-files', vars));
  return {
    noted: lines(records.get('noted')),
    present: lines(records.get('present')),
    members: lines(records.get('members')).map((line) => line.slice(1)),
  };
}
