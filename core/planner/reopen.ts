// Finds the operation to continue from the hosts alone, since its Temporal may be gone.
import { isServer, type Cluster, type ClusterNode } from '../cluster/cluster-file.js';
import { isSameMember } from '../cluster/members.js';
import { does } from '../effects.js';
import { fencedMajority } from '../etcd/membership.js';
import { Fault, info } from '../finding.js';
import { claimsOn } from '../host/claims.js';
import { disrupts, entriesAfter, hasDisrupted } from '../host/journal.js';
import { hasReceipt, viewOf, type ReachedNode, type SilentNode } from '../host/observation.js';
import type { Claim } from '../host/state-files.js';
import type { StepValues } from '../plan/late-values.js';
import { unconfirmed } from '../plan/plan-copies.js';
import { putsFilesBack, seedOf, serversOf, stagesSnapshot, undoneBy, wantedBy, type Plan } from '../plan/plan.js';
import { observable, type Planning } from '../plan/rounds.js';
import { askAboutRun, listOperations, readOperation, readOwed } from '../preflight/observables.js';
import { claimedByOthers } from '../preflight/servers.js';
import { refuseUnlessWaived } from '../preflight/waivers.js';
import { runCommand } from '../run/command.js';
import type { ResumeRequest } from '../run/request.js';
import { RESUME } from '../run/temporal.js';
import { resolveInputs, RESUME_INPUTS } from '../runbook/inputs.js';
import { groupBy, namesOf, splitList, unique } from '../text.js';
import { adopt, beganHere, readOwnRunbooks } from './adopt.js';
import { inheritedSteps } from './owed.js';
import { missingAgents, resumedPlan } from './resumed-plan.js';

/** With the receipts of `operation`, if one is given. */
export const observeServers = observable<
  { servers: ClusterNode[]; operation?: string },
  { reached: ReachedNode[]; silent: SilentNode[] }
>('servers');

export interface Reopened {
  plan: Plan;
  /** The Plan as the servers have it, if one of them lacks its copy. */
  frozen?: Plan | undefined;
  /** Whether a person has to see the Plan before the run claims anything. */
  asks?: boolean;
  /** The Temporal run ids of the earlier runs, whose claims it takes. */
  follows: string[];
  disrupted: boolean;
  /** When it first stopped a server. */
  stoppedAt?: string | undefined;
  /** The approvals that still stand. One does once a service has stopped on the strength of it. */
  approved: string[];
  /** The finally steps that earlier runs have left, and for a run that holds no server, the values that they use. */
  owed?: string[] | undefined;
  values?: StepValues | undefined;
}

export function* reopen(cluster: Cluster, request: ResumeRequest, owner: string): Planning<Reopened> {
  const inputs = resolveInputs(RESUME_INPUTS, request.inputs ?? {}, namesOf(cluster.nodes));
  const fenced = cluster.nodes.filter(({ name }) => ((inputs.fenced ?? []) as string[]).includes(name));
  const asked = cluster.nodes.filter((node) => isServer(node) && !fenced.includes(node));
  const { reached, silent } = yield* observeServers({ servers: asked });
  const servers = reached.map(({ seen }) => seen);
  const entries = yield* listOperations(reached);
  const { open, stale } = claimsOn(servers, entries);

  const [claims = []] = [open, stale].filter(({ length }) => length);
  const ids = claims.length ? claims.map(({ operation }) => operation) : entries.map(({ id }) => id);
  const reference = request.operation ?? ids.sort().at(-1);
  if (!reference)
    throw silent.length
      ? new Fault(silent.map(({ problem }) => problem))
      : nothingToResume('no operation has run on this cluster');
  const { plan: frozen, holders, closings } = yield* readOperation({ entries, reference });
  const { id, undo } = frozen.operation;

  const own = [...open, ...stale].filter(({ operation }) => operation === id);
  const ending = closings.find(({ outcome }) => outcome === 'undone' || (!own.length && outcome === 'succeeded'));
  if (ending && own[0]) throw leftOutOfUndo(own[0].node, id);
  if (ending) throw nothingToResume(`operation ${id} has ${ending.outcome === 'undone' ? 'been undone' : 'succeeded'}`);
  const rivals = claimedByOthers(open, id, ...undoneBy(undo));
  if (rivals.length) throw new Fault(rivals);
  const later = entriesAfter(servers, id).find(disrupts);
  if (later)
    throw Fault.of(
      'later-operation',
      `operation ${later.operation} has changed the cluster since ${id}`,
      'Start a new run.',
    );
  const rest = request.takeOver ? [] : groupBy(own, (claim) => `${claim.owner} ${claim.run}`).values();
  for (const [claim] of rest) yield* requireEnded(claim, request.replaces, cluster.name);

  // What an undo has inherited is found again, since its own runbook cannot vouch for that.
  const ownBatches = frozen.batches.filter((batch) => !batch.finally?.of);
  const resumed = resumedPlan({ ...frozen, batches: ownBatches }, { cluster, owner, present: reached, silent, fenced });
  requireNotJoined(resumed, reached);
  const { operation, batches } = resumed;
  const isOwn = (yield* beganHere({ frozen, entries, cluster: cluster.name })) ?? !request.takeOver;
  const participants = reached.filter(({ seen }) => serversOf(operation).some((one) => one.nodeName === seen.nodeName));
  const withReceipts = yield* observeServers({ servers: participants.map(({ node }) => node), operation: id });
  const receipts = withReceipts.reached.map(({ seen }) => seen);
  const stage = batches.find(stagesSnapshot)?.step ?? '';
  const isStaged = receipts.some(
    (seen) => seen.nodeName === seedOf(operation).nodeName && hasReceipt(seen, stage, 'verified'),
  );
  const { plan, findings: foreign } = isOwn
    ? { plan: resumed, findings: [] }
    : adopt(resumed, { ...(yield* readOwnRunbooks(frozen.runbook)), isStaged });

  const inherited = yield* inheritedSteps(operation, participants, (batches.at(-1)?.order ?? 0) + 1);
  const hasFinally = batches.some((batch) => batch.finally);
  const noted = hasFinally ? yield* readOwed({ servers: participants.map(({ node }) => node), operation: id }) : [];
  const owed = [...noted, ...inherited.batches.map(({ step }) => step)];

  const off = namesOf(operation.fenced);
  // The approval was given before these servers were fenced, so it does not cover the risk that they start again.
  const risks =
    off.length > frozen.operation.fenced.length && !putsFilesBack(operation) && !operation.live
      ? fencedMajority(off, wantedBy(operation).members.length)
      : [];
  const answering = namesOf(servers);
  const asks = !isOwn || !!request.takeOver;
  const findings = refuseUnlessWaived(inputs, [
    ...(asks ? [takenOver(frozen, holders, own[0])] : []),
    ...(isOwn ? [] : unconfirmed(holders, answering, id)),
    ...missingAgents(frozen, cluster),
    ...foreign,
  ]);
  const accept = unique([plan.inputs, inputs].flatMap((given) => splitList(String(given.accept ?? '')))).join();

  const disrupted = hasDisrupted(servers, id);
  // Every server gets that receipt before the next step, so one alone cannot claim an approval.
  const isApproved = (step: string) => receipts.length && receipts.every((seen) => hasReceipt(seen, step, 'verified'));
  const approvals = disrupted && !risks.length ? batches.filter(does('asks-approval')) : [];
  return {
    plan: {
      ...plan,
      batches: [...plan.batches, ...inherited.batches],
      operation: { ...plan.operation, staleOwners: unique(stale.map((claim) => claim.owner)) },
      inputs: { ...plan.inputs, accept: accept || undefined },
      costs: [...plan.costs, ...risks],
      findings: [
        ...plan.findings.filter(({ code }) => code !== 'finally-left-out'),
        ...findings,
        ...inherited.findings,
      ],
    },
    frozen: holders.length < answering.length ? frozen : undefined,
    asks,
    disrupted,
    owed: owed.length ? owed : undefined,
    follows: unique([...own, ...closings].map((one) => one.owner)),
    approved: approvals.map(({ step }) => step).filter(isApproved),
  };
}

const takenOver = ({ operation, inputs }: Plan, holders: string[], claim: Claim | undefined) =>
  info(
    'taken-over',
    `this is the plan of operation ${operation.id} as ${holders.join(', ')} gave it`,
    'Approve it if it is the operation that you mean to finish. Any other run of it can then change nothing more.',
    { evidence: [...(claim ? [claim.holder] : []), `inputs: ${JSON.stringify(inputs)}`] },
  );

const nothingToResume = (why: string) =>
  Fault.of('nothing-to-resume', `there is nothing to resume: ${why}`, 'Start a new run with "requorum run".');

function leftOutOfUndo(node: string, id: string): Fault {
  const message = `it still holds the claim of operation ${id}, which was undone without it`;
  return Fault.of('stale-claim', message, 'Leave it locked against starting. The next run takes that claim over.', {
    node,
  });
}

/** Without a member that has joined, the new cluster may lack quorum, and can never be called healthy. */
function requireNotJoined({ operation }: Plan, servers: ReachedNode[]): void {
  const { nodeName, member } = seedOf(operation);
  const seed = servers.find(({ seen }) => seen.nodeName === nodeName)?.seen;
  // Until an undo has reset its seed, the members that the seed lists are not those of the new cluster.
  const isReset = operation.undo ? viewOf(seed)?.marker?.startsWith(`${operation.id}/`) : seed?.member !== member;
  const listed = isReset ? (viewOf(seed)?.members ?? []) : [];
  const joined = (operation.live ? [] : operation.fenced).find(({ name, peerEndpoints }) =>
    listed.some((one) => peerEndpoints.some(({ host }) => isSameMember(one, name, host))),
  );
  if (!joined) return;
  const remedy = 'Bring it back and resume. Without it, the operation cannot be finished.';
  throw Fault.of('fenced-member', 'it has already joined the restored cluster', remedy, { node: joined.name });
}

function* requireEnded(claim: Claim, replaces: string | undefined, cluster: string): Planning<void> {
  const state = (yield* askAboutRun(claim))?.state ?? 'unknown';
  if ((state === 'open' || state === 'waiting') && claim.run !== replaces) {
    const remedy = `Resume that run itself: ${runCommand(RESUME, { run: claim.run }, {})}`;
    throw Fault.of('run-open', `run ${claim.run} is still working on operation ${claim.operation}`, remedy);
  }
  if (state === 'unknown') {
    const message = `operation ${claim.operation} belongs to a run on another Temporal, which may still be going: ${claim.holder}`;
    const remedy = `Ask the person who started it. To take it away from that run and finish it here: ${runCommand(RESUME, cluster, {})} --take-over (in the UI, "takeOver": true)`;
    throw Fault.of('cluster-claimed', message, remedy);
  }
}
