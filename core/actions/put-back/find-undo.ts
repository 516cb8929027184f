import { claimsOn } from '../../host/claims.js';
import { does } from '../../effects.js';
import { Fault, isError, type Finding } from '../../finding.js';
import { entriesOf, needsUndo } from '../../host/journal.js';
import { keptFolders } from '../../host/layout.js';
import type { ReachedNode, SeenNode } from '../../host/observation.js';
import type { Claim, Closing } from '../../host/state-files.js';
import { absentServers, notInClusterFile, unconfirmed } from '../../plan/plan-copies.js';
import { seedOf, undoneBy, type Plan, type Undo } from '../../plan/plan.js';
import { observable, orFindings, together, type Planning } from '../../plan/rounds.js';
import { askAboutRun, listOperations, readOperation } from '../../preflight/observables.js';
import { reachedServers, type Survey } from '../../preflight/survey.js';
import { runCommand } from '../../run/command.js';
import { RESUME } from '../../run/temporal.js';
import { groupBy, namesOf, unique } from '../../text.js';
import { lastToUndo, refuseObjects } from '../objects/not-for-undo.js';
import { fromFileAlone } from '../stage-database.js';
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
} from './findings.js';

export const listKeptFiles = observable<{ server: ReachedNode; undo: Undo }, KeptFiles>('kept files');

export type UndoRequest = Partial<Pick<Undo, 'operation' | 'onlyFree'>>;

export interface UndoProof {
  undo: Undo;
  findings: Finding[];
  /** By server: where its old database and password file are kept, unless they are still in place. */
  kept: Record<string, { database?: string | undefined; passwords?: string | undefined }>;
  /** The servers whose old write-ahead log the operation found damaged. */
  damagedLogs?: string[];
  /** For an operation that is unfinished: what to say where it cannot be undone. */
  wayOut: string | undefined;
}

const nothingToUndo = (why: string) =>
  Fault.of('nothing-to-undo', `there is nothing to undo: ${why}`, 'To go back further, restore a snapshot.');

/** Finds the operation on the servers, and proves that what it moved can be put back. */
export function* findUndo(survey: Survey, { operation: reference, onlyFree }: UndoRequest): Planning<UndoProof> {
  const { servers } = survey;
  const reached = reachedServers(survey);
  const { plan, holders, closings, isOpen, tried, triedHolders } = yield* findUndone(reached, reference);
  const { operation, batches } = plan;
  const { id } = operation;
  if (!onlyFree) refuseObjects(plan, isOpen);
  const earlier = tried?.operation.undo;
  const absent = absentServers(operation, reached);
  // No client of the restored cluster trusts another one, so none could see its revision go back.
  const displaced = operation.newServers?.isSameCluster === false ? operation.newServers : undefined;
  const hasServed = !displaced && (!!earlier?.rebuilds || mayHaveServed(plan, servers, tried ? [] : absent));

  if (operation.undo || (tried && !hasServed && !onlyFree)) {
    const remedy = isOpen
      ? `Finish it: ${runCommand(RESUME, operation.cluster.name, {})}`
      : 'Restore the snapshot again.';
    const message = `operation ${tried?.operation.id ?? id} is itself an undo, which cannot be undone`;
    throw Fault.of('undo-of-undo', message, remedy);
  }
  if (onlyFree && !isOpen) throw nothingToUndo(`operation ${id} has ended, and no longer holds the cluster`);
  // An old database would be of no use to a member that has been removed, so only the claims can go.
  const changesMembers = !!operation.live && batches.some(does('removes-member', 'adds-member'));
  if (changesMembers && !isOpen) {
    const message = `operation ${id} changed etcd's members, which cannot be undone`;
    throw Fault.of('membership-changed', message, 'Use add-server or remove-server.');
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
  const hadSqlite = displaced?.sqlite ?? operation.nodes.flatMap((node) => (node.hadSqlite ? node.nodeName : []));
  // Beside etcd servers of its own cluster it had only fallen back to SQLite, and gets their data.
  const sqlite =
    displaced || !hadData({ members }) ? namesOf(servers.filter(({ nodeName }) => hadSqlite.includes(nodeName))) : [];
  const undo = {
    operation: id,
    members,
    harmless,
    onlyFree,
    cordons: batches.some((batch) => !batch.skip && does('cordons')(batch)) || undefined,
    hasFinally: batches.some((batch) => batch.finally) || undefined,
    steps: keepingSteps(plan),
    otherCluster: displaced && true,
    sqlite: displaced || sqlite.length ? sqlite : undefined,
    wereApart: displaced?.wereApart,
    rebuilds: hasServed && !harmless && (hadData({ members, sqlite }) || absent.some(({ member }) => member !== null)),
    replaces: tried
      ? [...(earlier?.replaces ?? []), { operation: tried.operation.id, steps: keepingSteps(tried) }]
      : [],
  };
  const wayOut = isOpen
    ? `Before a new restore, end it to free the cluster: ${runCommand('undo', operation.cluster.name, { onlyFree: true })}`
    : undefined;
  // Freeing the claims touches nothing that a later operation has made.
  const later = onlyFree ? [] : laterOperations(servers, id, undoneBy(undo));
  // Any further findings would only be consequences of that later operation. But SQLite can never take more servers.
  if (later.some(({ code }) => code === 'later-operation')) {
    const joined = hadSqlite.length && servers.length > 1 ? membershipChanges(plan, closings[0], servers) : [];
    return { undo, findings: [...joined, ...later], kept: {}, wayOut };
  }

  const kept = yield* together(
    reached.map(function* (server) {
      const { seen } = server;
      const [had, files] = [members[seen.name] ?? null, yield* listKeptFiles({ server, undo })];
      const keptSqlite = undo.steps
        .map((step) => keptFolders(seen.dataDir, id, step).database)
        .find((folder) => files.present.some((file) => file.endsWith(` ${folder}/state.db`)));
      const keptEtcd = seen.member === had ? undefined : files.databases.find(({ member }) => member === had)?.folder;
      return [
        {
          name: seen.name,
          database: sqlite.includes(seen.name) ? keptSqlite : keptEtcd,
          passwords: files.present.find((file) => file.endsWith('/cred/passwd'))?.replace(/^\d+ /, ''),
          missing: missingKeptData(seen, had, files),
        },
      ];
    }),
  );
  // On a server that is not freed, the claim is stale from then on.
  const unaccounted = !onlyFree && absent.length > survey.fenced.length && !survey.findings.some(isError) ? absent : [];
  const claims = servers.flatMap(({ claim }) => (claim && undoneBy(undo).includes(claim.operation) ? claim : []));
  const answering = namesOf(servers);
  const hasFinished = closings.some(({ outcome }) => outcome === 'succeeded');
  const leftOut = [
    ...leftWithNewData(plan, absent, hasFinished),
    ...(tried && earlier?.rebuilds ? leftWithNewData(tried, absentServers(tried.operation, reached), false) : []),
  ];
  return {
    undo,
    wayOut,
    kept: Object.fromEntries(kept.map((one) => [one.name, one])),
    damagedLogs: batches.some(({ planned }) => fromFileAlone.safeParse(planned).success)
      ? namesOf(servers.filter(({ nodeName }) => nodeName === seedOf(operation).nodeName))
      : [],
    findings: [
      ...later,
      ...(yield* runsEnded(claims, closings)),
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
const runsEnded = (claims: Claim[], closings: Closing[]) =>
  together(
    [...groupBy(claims, ({ owner, run }) => `${owner} ${run}`).values()].map(function* ([claim]) {
      const run = yield* askAboutRun(claim);
      // A server that was off keeps the claim of a run that all the others have seen end.
      const isLeftOver = closings.filter(({ owner }) => owner === claim.owner).length > claims.length;
      return [
        endsRun(claim, run && (run.state === 'unknown' ? !isLeftOver : run.state === 'open' && !run.isOwnWorker)),
      ];
    }),
  );

/** The operation to undo. An unfinished undo of it, which has `tried` that already, gives way to this one. */
function* findUndone(servers: ReachedNode[], reference: string | undefined) {
  const seen = servers.map((server) => server.seen);
  const entries = yield* listOperations(servers);
  const { open, stale } = claimsOn(seen, entries);
  const claimed = open.map(({ operation }) => operation);
  const chosen = reference ?? claimed[0] ?? lastToUndo(seen);
  if (!chosen) throw nothingToUndo('no operation has stopped a service of this cluster');
  const named = yield* readOperation({ entries, reference: chosen });
  const { id } = named.plan.operation;

  for (const holderId of unique(claimed)) {
    const holder = holderId === id ? named : yield* orFindings(readOperation({ entries, reference: holderId }));
    // Another operation whose plan is lost must not keep this one from being freed.
    const undo = 'plan' in holder && holder.plan.operation.undo;
    if (!undo || ![holderId, ...undoneBy(undo)].includes(id)) continue;
    const undone = yield* readOperation({ entries, reference: undo.operation });
    return { ...undone, isOpen: true, tried: holder.plan, triedHolders: holder.holders };
  }
  const isOpen = [...open, ...stale].some(({ operation }) => operation === id);
  return { ...named, isOpen, tried: undefined, triedHolders: [] };
}

const keepingSteps = ({ batches }: Plan) => unique(batches.filter(({ keeps }) => keeps.length).map(({ step }) => step));
