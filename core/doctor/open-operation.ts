// What an unfinished operation means for the other findings, and how to get out of it.
import { does } from '../effects.js';
import { survivorsOf } from '../etcd/survivors.js';
import type { FindingCode } from '../finding-codes.js';
import { error } from '../finding.js';
import { hasDisrupted } from '../host/journal.js';
import { viewOf, type SeenNode } from '../host/observation.js';
import { absentServers } from '../plan/plan-copies.js';
import type { Plan } from '../plan/plan.js';
import { namesOf } from '../text.js';
import type { ClusterFacts, Diagnosed, OpenOperation, Repair } from './facts.js';
import { giveUp, REPAIRS } from './repairs.js';

/** What any cluster looks like between the stop and the last start of a restore. */
const WHILE_STOPPED: FindingCode[] = [
  'quorum-lost',
  'databases-differ',
  'not-a-member',
  'stale-member',
  'member-down',
  'service-stopped',
  'api-unavailable',
];

const CANNOT_RESUME: FindingCode[] = ['seed-fenced', 'fenced-member', 'later-operation', 'foreign-file'];
const CANNOT_UNDO: FindingCode[] = [
  'no-survivor',
  'kept-missing',
  'undo-of-undo',
  'membership-changed',
  'later-operation',
];

const replacesAllData = (plan: Plan | undefined) => !!plan?.batches.some(does('resets', 'undoes'));

/** The claim of the run that is open on the asker's Temporal, if there is one. */
export const claimOf = ({ claims }: OpenOperation) =>
  claims.find(({ state }) => state === 'open' || state === 'waiting') ?? claims[0];

/** Whether a restore, a recovery or an undo has yet to start a server that it has stopped. */
export const isMidRestore = ({ servers }: { servers: SeenNode[] }, { claims: [claim], plan }: OpenOperation) =>
  replacesAllData(plan) &&
  hasDisrupted(servers, claim.operation) &&
  servers.some((server) => server.hasFence && server.claim?.operation === claim.operation);

/** Puts the operation first. It drops only the findings that are the operation's own doing, or what it sets out to mend. */
export function duringOperation(facts: ClusterFacts, open: OpenOperation, health: Diagnosed[]): Diagnosed[] {
  const others = health.filter((found) => !isExplained(facts, open, found));
  const claim = claimOf(open);
  const barred = namesOf(facts.servers.filter(({ hasFence }) => hasFence));
  const evidence = [claim.holder, ...(barred.length ? [`barred from starting: ${barred.join(', ')}`] : [])];
  const stage = hasDisrupted(facts.servers, claim.operation)
    ? 'has stopped or started services'
    : 'has stopped no service';
  const message = `operation ${claim.operation} is unfinished: it holds the cluster, and ${stage}`;
  const repair = claim.state === 'open' ? undefined : wayOut(facts, open, others);
  const remedy = !repair
    ? 'Its run is still going.'
    : repair.takeOver
      ? 'Its run may still be going elsewhere, so ask who runs it. --take-over locks that run out.'
      : 'It has to end before any other repair.';
  return [
    { ...error('operation-open', message, remedy, { node: claim.node, evidence }), repair },
    ...others.map(({ repair: own, ...found }) => {
      if (!own) return found;
      const isOff = facts.silent.some(({ node }) => node.name === found.node);
      const first = isOff
        ? 'Switch it on if you can. Otherwise make sure that it stays off.'
        : 'See to the open operation first.';
      return { ...found, remedy: first, blocksNothing: true };
    }),
  ];
}

function isExplained(facts: ClusterFacts, open: OpenOperation, { code, node, repair }: Diagnosed): boolean {
  if (facts.silent.some((one) => one.node.name === node)) return false;
  if (isMidRestore(facts, open)) return WHILE_STOPPED.includes(code);
  const { plan } = open;
  if (!plan) return false;
  // Until it stops anything, a restore is itself the repair.
  if (replacesAllData(plan))
    return !!repair && code === 'quorum-lost' && !hasDisrupted(facts.servers, plan.operation.id);
  const targets = plan.batches.filter(does('stops', 'starts')).flatMap(({ nodes }) => nodes);
  return repair?.runbook === plan.runbook || ((!!repair || code === 'not-a-member') && targets.includes(node ?? ''));
}

function wayOut(facts: ClusterFacts, open: OpenOperation, others: Diagnosed[]): Repair {
  const [{ claims, plan }, claim] = [open, claimOf(open)];
  // The open run has left out a server that is back. Any input starts a new run, which takes that server in.
  const resume: Repair = {
    ...REPAIRS.resume(),
    inputs: claim.state === 'waiting' && claims.length > 1 ? { fenced: [] } : {},
  };
  const by = (repair: Repair, codes: FindingCode[] = [], next?: Repair): Repair => ({
    ...repair,
    takeOver: claims.some(({ state }) => state === 'unknown'),
    orElse: next && { codes, repair: next },
  });
  const free = by(giveUp(claim.operation));
  if (!plan) return by(resume);
  const needsAnother = others.some(({ repair }) => repair);
  const isDisrupted = hasDisrupted(facts.servers, claim.operation);
  const givingUp: FindingCode[] = [...CANNOT_RESUME, 'plan-unconfirmed'];

  if (!replacesAllData(plan)) {
    // It was planned for the members as they were, and its old database is of no use to a member that it has removed.
    const hasLostServer =
      absentServers(
        plan.operation,
        facts.servers.map((seen) => ({ seen })),
      ).length > 0;
    return needsAnother || hasLostServer ? free : by(resume, givingUp, free);
  }
  if (!isDisrupted) return by(resume, givingUp, free);
  if (needsAnother && !isMidRestore(facts, open)) return free;
  // An undo would set aside what the new cluster has taken since it started.
  const back = hasNewData(facts, claim.operation) ? free : by(REPAIRS.undo(claim.operation), CANNOT_UNDO, free);
  return by(resume, CANNOT_RESUME, back);
}

function hasNewData({ servers, databases }: ClusterFacts, operation: string): boolean {
  const serving = servers.flatMap((server) => (viewOf(server)?.serving ? (viewOf(server) ?? []) : []));
  return [...serving, ...survivorsOf(servers, databases)].some(({ marker }) => marker?.startsWith(`${operation}/`));
}
