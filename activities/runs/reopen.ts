import { isServer, type Cluster } from '../../core/cluster/cluster-file.js';
import { isSameMember } from '../../core/cluster/members.js';
import { does } from '../../core/effects.js';
import { fencedMajority } from '../../core/etcd/membership.js';
import { undefinedOn } from '../../core/expected-errors.js';
import { Fault, info } from '../../core/finding.js';
import { disrupts, entriesAfter, hasDisrupted } from '../../core/host/journal.js';
import { hasReceipt, viewOf, type ReachedNode } from '../../core/host/observation.js';
import type { Claim } from '../../core/host/state-files.js';
import { contentOf, notAsStarted, unconfirmed } from '../../core/plan/plan-copies.js';
import {
  claimsTakenBy,
  putsFilesBack,
  seedOf,
  serversOf,
  stagesSnapshot,
  wantedBy,
  type Plan,
} from '../../core/plan/plan.js';
import { adopt } from '../../core/planner/adopt.js';
import { missingAgents, resumedPlan } from '../../core/planner/resumed-plan.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import type { OperationOnServer } from '../../core/preflight/observables.js';
import { claimedByOthers } from '../../core/preflight/servers.js';
import { refuseUnlessWaived } from '../../core/preflight/waivers.js';
import type { ResumeRequest } from '../../core/run/request.js';
import { resolveInputs, RESUME_INPUTS } from '../../core/runbook/inputs.js';
import { groupBy, namesOf, splitList, unique } from '../../core/text.js';
import type { Catalog } from '../catalog.js';
import { observe } from '../observe/observe.js';
import { originalPlan, stateOfRun } from '../observe/other-runs.js';
import { listOperations, readOperation } from '../observe/past-operations.js';
import type { Context } from '../session.js';

export interface Reopened {
  plan: Plan;
  /** The Plan as the servers have it, if one of them lacks its copy. */
  frozen?: Plan | undefined;
  /** Whether a person has to see the Plan before the run claims anything. */
  asks?: boolean;
  /** The owners of the earlier runs. */
  follows: string[];
  disrupted: boolean;
  /** The approvals that still stand. One does once a service has stopped on the strength of it. */
  approved: string[];
}

/** Finds the operation to continue from the hosts alone, since its Temporal may be gone. Changes nothing. */
export async function reopen(
  context: Context,
  cluster: Cluster,
  request: ResumeRequest,
  owner: string,
): Promise<Reopened> {
  const { session, catalog } = context;
  // After an approval this runs again, and the session then knows the hosts by the Plan's names.
  session.reset();
  const inputs = resolveInputs(RESUME_INPUTS, request.inputs ?? {}, namesOf(cluster.nodes));
  const fenced = cluster.nodes.filter(({ name }) => ((inputs.fenced ?? []) as string[]).includes(name));
  const asked = cluster.nodes.filter((node) => isServer(node) && !fenced.includes(node));
  context.progress("reading the servers' receipts");
  const { reached, silent } = await observe(session, asked);
  const servers = reached.map(({ seen }) => seen);
  const claims = servers.flatMap(({ claim }) => claim ?? []);

  const entries = await listOperations(session, reached);
  const ids = claims.length ? claims.map(({ operation }) => operation) : entries.map(({ id }) => id);
  const reference = request.operation ?? ids.sort().at(-1);
  if (!reference)
    throw silent.length
      ? new Fault(silent.map(({ problem }) => problem))
      : nothingToResume('no operation has run on this cluster');
  const { plan: frozen, holders, closings } = await readOperation(session, entries, reference);
  const { id } = frozen.operation;

  const own = claims.filter(({ operation }) => operation === id);
  const ending = closings.find(({ outcome }) => outcome === 'undone' || (!own.length && outcome === 'succeeded'));
  const straggler = servers.find(({ claim }) => claim?.operation === id);
  if (ending && straggler) throw leftOutOfUndo(straggler.name, id, cluster.name);
  if (ending) throw nothingToResume(`operation ${id} has ${ending.outcome === 'undone' ? 'been undone' : 'succeeded'}`);
  const rivals = claimedByOthers(servers, id, ...claimsTakenBy(frozen.operation));
  if (rivals.length) throw new Fault(rivals);
  const later = entriesAfter(servers, id).find(disrupts);
  if (later) {
    const remedy = `Start a new run. If a server still holds its claim, delete the file "claim" in that server's state folder.`;
    const message = `operation ${later.operation} has changed the cluster since ${id}`;
    throw Fault.of('later-operation', message, remedy);
  }
  const rest = request.takeOver ? [] : groupBy(own, (claim) => `${claim.owner} ${claim.run}`).values();
  for (const [claim] of rest) await requireEnded(claim, request.replaces, cluster.name);

  const resumed = resumedPlan(frozen, { cluster, owner, present: reached, silent, fenced });
  requireNotJoined(resumed, reached);
  const { operation, batches } = resumed;
  const isOwn = await beganHere(frozen, entries, cluster.name);
  // The session knows hosts by name, and from here on the names are the Plan's.
  session.reset();
  const receipts = (await observe(session, serversOf(operation), id)).reached.map(({ seen }) => seen);
  const stage = batches.find(stagesSnapshot)?.step ?? '';
  const { plan, findings: foreign } = isOwn
    ? { plan: resumed, findings: [] }
    : adopt(resumed, {
        runbooks: runbooksNamed(catalog, frozen.runbook),
        isStaged: receipts.some((seen) => seen.name === seedOf(operation).name && hasReceipt(seen, stage, 'verified')),
        localFiles: context.localFiles,
      });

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
      inputs: { ...plan.inputs, accept: accept || undefined },
      costs: [...plan.costs, ...risks],
      findings: [...plan.findings, ...session.scrub(findings)],
    },
    frozen: holders.length < answering.length ? frozen : undefined,
    asks,
    disrupted,
    follows: unique([...own, ...closings].map((one) => one.owner)),
    approved: approvals.map(({ step }) => step).filter(isApproved),
  };
}

/** Whether this Temporal itself froze the Plan, which then needs nothing else to vouch for it. */
async function beganHere(frozen: Plan, entries: OperationOnServer[], cluster: string): Promise<boolean> {
  const { id, owner } = frozen.operation;
  for (const run of unique(entries.flatMap((entry) => (entry.id === id ? entry.runs.slice(0, 1) : [])))) {
    const original = await originalPlan(run, owner);
    if (original?.operation.id !== id) continue;
    const sent = parsePlan(JSON.stringify(original), { node: 'Temporal', file: run, operation: id });
    if (contentOf(sent) !== contentOf(frozen)) throw new Fault(notAsStarted(id, cluster));
    // A server of another cluster may have been given a true copy.
    return original.operation.cluster.name === cluster;
  }
  return false;
}

/** A runbook that cannot be read vouches for no step. */
const runbooksNamed = (catalog: Catalog, name: string) =>
  catalog.names('runbook').flatMap((file) => {
    const runbook = undefinedOn([Fault], () => catalog.readRunbook(catalog.pathOf('runbook', file)));
    return runbook?.name === name ? runbook : [];
  });

const takenOver = ({ operation, inputs }: Plan, holders: string[], claim: Claim | undefined) =>
  info(
    'taken-over',
    `this is the plan of operation ${operation.id} as ${holders.join(', ')} gave it`,
    'Approve it if it is the operation that you mean to finish. Any other run of it is then locked out.',
    { evidence: [...(claim ? [claim.holder] : []), `inputs: ${JSON.stringify(inputs)}`] },
  );

const nothingToResume = (why: string) =>
  Fault.of('nothing-to-resume', `there is nothing to resume: ${why}`, 'Start a new run with "requorum run".');

function leftOutOfUndo(node: string, id: string, cluster: string): Fault {
  const message = `it still holds the claim of operation ${id}, which was undone without it`;
  const remedy = `Leave its fence, and give it the cluster's data: requorum run add-server -c ${cluster} --set server=${node}. If etcd still lists it, run replace-server instead.`;
  return Fault.of('stale-claim', message, remedy, { node });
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
  const remedy = `Bring it back and resume, or go back without it${operation.undo ? '' : ' and then restore again'}: requorum run undo -c ${operation.cluster.name} --set fenced=${joined.name}`;
  throw Fault.of('fenced-member', 'it has already joined the restored cluster', remedy, { node: joined.name });
}

async function requireEnded(claim: Claim, replaces: string | undefined, cluster: string): Promise<void> {
  const state = await stateOfRun(claim);
  if ((state === 'open' || state === 'waiting') && claim.run !== replaces) {
    const remedy = `Resume that run itself: requorum resume ${claim.run}`;
    throw Fault.of('run-open', `run ${claim.run} is still working on operation ${claim.operation}`, remedy);
  }
  if (state === 'unknown') {
    const message = `operation ${claim.operation} belongs to a run on another Temporal, which may still be going: ${claim.holder}`;
    const remedy = `Ask who runs it. To lock that run out and finish it here: requorum resume -c ${cluster} --take-over (in the UI, "takeOver": true)`;
    throw Fault.of('cluster-claimed', message, remedy);
  }
}
