import type { InputsOf } from '../../core/actions/index.js';
import { keptRoots, stateDir } from '../../core/host/layout.js';
import type { SeenNode } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import type { Claim, Closing } from '../../core/host/state-files.js';
import { entriesOf, lastDisruption, needsUndo } from '../../core/host/journal.js';
import { unconfirmed } from '../../core/plan/plan-copies.js';
import {
  endsRun,
  hadData,
  laterOperations,
  leftWithNewData,
  mayHaveServed,
  membershipChanges,
  missingKeptData,
  undoCaveats,
  type KeptFiles,
} from '../../core/actions/put-back/findings.js';
import { error, Fault, isError, type Finding } from '../../core/finding.js';
import { undoneBy, type Plan, type Undo } from '../../core/plan/plan.js';
import { absentServers, notInClusterFile } from '../../core/planner/resumed-plan.js';
import { groupBy, lines, unique } from '../../core/text.js';
import type { ReachedNode } from '../observe/observe.js';
import { listOperations, readOperation } from '../observe/past-operations.js';
import { hasTemporal, stateOfRun } from '../observe/other-runs.js';
import type { Context, Session } from '../session.js';
import type { Survey } from './survey.js';

export type UndoRequest = InputsOf<'put-back'>;

export interface UndoProof {
  undo: Undo;
  findings: Finding[];
  /** By server: where its old database and password file are kept, unless they are still in place. */
  kept: Record<string, { database?: string | undefined; passwords?: string | undefined }>;
  /** For an operation that is unfinished: what to say where it cannot be undone. */
  wayOut: string | undefined;
}

const nothingToUndo = (why: string) =>
  new Fault(error('nothing-to-undo', `there is nothing to undo: ${why}`, 'To go back further, restore a snapshot.'));

/** Finds the operation on the servers, and proves that what it moved can be put back. */
export async function planUndo(
  { session, localFiles }: Context,
  survey: Survey,
  { operation: reference, onlyFree }: UndoRequest,
): Promise<UndoProof> {
  const { servers } = survey;
  const reached = survey.reached.filter(({ seen }) => seen.role === 'server');
  const { plan, holders, closings, isOpen, tried, triedHolders } = await findUndone(session, reached, reference);
  const { operation, batches } = plan;
  const { id } = operation;
  const earlier = tried?.operation.undo;
  const absent = absentServers(operation, reached);
  const hasServed = !!earlier?.rebuilds || mayHaveServed(plan, servers, tried ? [] : absent);

  if (operation.undo || (tried && !hasServed && !onlyFree)) {
    const remedy = isOpen ? `Finish it: requorum resume -c ${operation.cluster.name}` : 'Restore the snapshot again.';
    const message = `operation ${tried?.operation.id ?? id} is itself an undo, which cannot be undone`;
    throw new Fault(error('undo-of-undo', message, remedy));
  }
  if (onlyFree && !isOpen) throw nothingToUndo(`operation ${id} has ended, and holds no claim to free`);
  // An old database would be of no use to a member that has been removed, so only the claims can go.
  const changesMembers = !!operation.live && batches.some(({ action }) => ['remove-member', 'rejoin'].includes(action));
  if (changesMembers && !isOpen) {
    const message = `operation ${id} changed etcd's members, which cannot be undone`;
    throw new Fault(error('membership-changed', message, 'Use add-server or remove-server.'));
  }
  const harmless = changesMembers || !!onlyFree || !entriesOf(servers, id).some(needsUndo);
  if (harmless && !isOpen) throw nothingToUndo(`operation ${id} stopped no service`);

  // A server that was fenced during the operation still had its old database when the first undo began.
  const memberBefore = ({ nodeName, member }: SeenNode) => {
    const [planned, later] = [plan, tried].map((one) =>
      one?.operation.nodes.find((node) => node.nodeName === nodeName),
    );
    return planned ? planned.member : later && earlier ? (earlier.members[later.name] ?? null) : member;
  };
  const members = Object.fromEntries(servers.map((server) => [server.name, memberBefore(server)]));
  const undo = {
    operation: id,
    members,
    harmless,
    onlyFree,
    steps: keepingSteps(plan),
    rebuilds: hasServed && !harmless && (hadData(members) || absent.some(({ member }) => member !== null)),
    replaces: tried
      ? [...(earlier?.replaces ?? []), { operation: tried.operation.id, steps: keepingSteps(tried) }]
      : [],
  };
  const wayOut = isOpen
    ? `A new restore needs the cluster freed first: requorum run undo -c ${operation.cluster.name} --set onlyFree=true`
    : undefined;
  const later = laterOperations(servers, id, undoneBy(undo));
  // After a later operation, the rest would only be its consequences.
  if (later.some(({ code }) => code === 'later-operation')) return { undo, findings: later, kept: {}, wayOut };

  const kept = await Promise.all(
    reached.map(async (reachedNode) => {
      const { seen } = reachedNode;
      const [had, files] = [members[seen.name] ?? null, await keptFiles(session, reachedNode, undo)];
      return {
        name: seen.name,
        database: seen.member === had ? undefined : files.databases.find(({ member }) => member === had)?.folder,
        passwords: files.present.find((file) => file.endsWith('/cred/passwd'))?.replace(/^\d+ /, ''),
        missing: missingKeptData(seen, had, files),
      };
    }),
  );
  const unaccounted = absent.length > survey.fenced.length && !survey.findings.some(isError) ? absent : [];
  const claims = servers.flatMap(({ claim }) => (claim && undoneBy(undo).includes(claim.operation) ? claim : []));
  const answering = servers.map(({ name }) => name);
  const hasFinished = closings.some(({ outcome }) => outcome === 'succeeded');
  const leftOut = [
    ...leftWithNewData(plan, absent, hasFinished),
    ...(tried && earlier?.rebuilds ? leftWithNewData(tried, absentServers(tried.operation, reached), false) : []),
  ];
  return {
    undo,
    wayOut,
    kept: Object.fromEntries(kept.map((one) => [one.name, one])),
    findings: [
      ...later,
      ...(await runsEnded(claims, closings, localFiles)),
      ...(harmless ? [] : unconfirmed(holders, answering, id)),
      ...(harmless || !tried ? [] : unconfirmed(triedHolders, answering, tried.operation.id)),
      ...unaccounted.map((node) => notInClusterFile(node, operation)),
      ...(harmless || tried ? [] : membershipChanges(plan, closings[0], servers)),
      ...(harmless ? [] : kept.flatMap(({ missing }) => missing)),
      // A server may have been the seed of both.
      ...(harmless ? [] : new Map(leftOut.map((one) => [one.node, one])).values()),
      ...undoCaveats(plan, undo, servers, changesMembers),
    ],
  };
}

/**
 * As with `resume`, no take-over is needed for a run that has ended, or that waits on this Temporal for anyone to
 * answer. And where the worker is the operator's own, so are all its runs.
 */
function runsEnded(claims: Claim[], closings: Closing[], isOwnWorker: boolean): Promise<Finding[]> {
  const runs = [...groupBy(claims, ({ owner, run }) => `${owner} ${run}`).values()];
  return Promise.all(
    runs.map(async ([claim]) => {
      if (!hasTemporal()) return endsRun(claim, undefined);
      const state = await stateOfRun(claim);
      // A server that was off keeps the claim of a run that all the others have seen end.
      const isLeftOver = closings.filter(({ owner }) => owner === claim.owner).length > claims.length;
      return endsRun(claim, state === 'unknown' ? !isLeftOver : state === 'open' && !isOwnWorker);
    }),
  );
}

/** The operation to undo. An unfinished undo of it, which has `tried` that already, gives way to this one. */
async function findUndone(session: Session, servers: ReachedNode[], reference: string | undefined) {
  const seen = servers.map((server) => server.seen);
  const claimed = seen.flatMap(({ claim }) => claim?.operation ?? []);
  const chosen = reference ?? claimed[0] ?? lastDisruption(seen);
  if (!chosen) throw nothingToUndo('no operation has stopped a service of this cluster');
  const entries = await listOperations(session, servers);
  const named = await readOperation(session, entries, chosen);
  const { id } = named.plan.operation;

  const holder = claimed[0] && claimed[0] !== id ? await readOperation(session, entries, claimed[0]) : named;
  const { id: holderId, undo } = holder.plan.operation;
  // A server that was off may hold the claim of an undo that has long ended.
  const hasEnded = holder.closings.some(({ outcome }) => outcome === 'succeeded' || outcome === 'undone');
  if (undo && claimed.includes(holderId) && !hasEnded && [holderId, ...undoneBy(undo)].includes(id)) {
    const undone = await readOperation(session, entries, undo.operation);
    return { ...undone, isOpen: true, tried: holder.plan, triedHolders: holder.holders };
  }
  return { ...named, isOpen: claimed.includes(id), tried: undefined, triedHolders: [] };
}

const keepingSteps = ({ batches }: Plan) => unique(batches.filter(({ keeps }) => keeps.length).map(({ step }) => step));

async function keptFiles(session: Session, { node, seen }: ReachedNode, undo: Undo): Promise<KeptFiles> {
  const folders = undoneBy(undo).flatMap((id) => keptRoots(seen.dataDir).map((root) => `${root}/${id}`));
  const vars = { operation: undo.operation, folders, state_dir: stateDir(node), data_dir: seen.dataDir };
  const records = parseRecords(await session.host(node).run('kept-files', vars));
  return {
    noted: lines(records.get('noted')),
    present: lines(records.get('present')),
    databases: [...(records.get('databases') ?? '').matchAll(/^(\S*) (.*)$/gm)].map(([, member = '', folder = '']) => ({
      member,
      folder,
    })),
  };
}
