// What an unfinished operation means for the other findings, and how to get out of it.
import { does, type Effect } from '../effects.js';
import { survivorsOf } from '../etcd/survivors.js';
import type { FindingCode } from '../finding-codes.js';
import { error, type Finding } from '../finding.js';
import { disrupts, entriesOf } from '../host/journal.js';
import { isRestoredBy, viewOf, type SeenNode } from '../host/observation.js';
import { absentServers } from '../plan/plan-copies.js';
import type { Plan } from '../plan/plan.js';
import { pausedUntilItEnds } from '../rancher/provisioned.js';
import { RESUME } from '../run/temporal.js';
import { namesOf } from '../text.js';
import { openOperations, type ClusterFacts, type Diagnosed, type OpenOperation, type Repair } from './facts.js';
import { giveUp, REPAIRS } from './repairs.js';

/** What any cluster looks like between the stop and the last start of a restore. */
const WHILE_STOPPED: FindingCode[] = [
  'quorum-lost',
  'databases-differ',
  'database-missing',
  'not-a-member',
  'stale-member',
  'member-down',
  'service-stopped',
  'api-unavailable',
];

const WHILE_JOINING: FindingCode[] = ['not-a-member', 'stale-member', 'stuck-learner'];

const CANNOT_RESUME: FindingCode[] = ['seed-fenced', 'fenced-member', 'later-operation', 'foreign-file'];
const CANNOT_UNDO: FindingCode[] = [
  'no-survivor',
  'kept-missing',
  'undo-of-undo',
  'membership-changed',
  'later-operation',
];

/** To pause Rancher's agent changes nothing that the cluster shows. */
const touchedServices = (servers: SeenNode[], operation: string) =>
  entriesOf(servers, operation).some((entry) => disrupts(entry) && !does('pauses-rancher')(entry));

const willRun = (plan: Plan | undefined) => plan?.batches.filter(({ skip }) => !skip) ?? [];

const replacesAllData = (plan: Plan | undefined) => willRun(plan).some(does('resets', 'undoes'));

/** The claim of the run that is open on the asker's Temporal, if there is one. */
export const claimOf = ({ claims }: OpenOperation) =>
  claims.find(({ state }) => state === 'open' || state === 'waiting') ?? claims[0];

/** Whether a restore, a recovery or an undo has yet to start a server that it has stopped. */
export const isMidRestore = ({ servers }: { servers: SeenNode[] }, { claims: [claim], plan }: OpenOperation) =>
  replacesAllData(plan) &&
  touchedServices(servers, claim.operation) &&
  servers.some((server) => server.hasFence && server.claim?.operation === claim.operation);

/** Puts the operation first. It drops only the findings that are the operation's own doing, or what it sets out to mend. */
export function duringOperation(facts: ClusterFacts, open: OpenOperation, health: Diagnosed[]): Diagnosed[] {
  const all = openOperations(facts);
  const others = health.filter((found) => !all.some((one) => isExplained(facts, one, found)));
  const repair = claimOf(open).state === 'open' ? undefined : wayOut(facts, open, others);
  const remedy = !repair
    ? 'Its run is still going.'
    : repair.takeOver
      ? 'Its run may still be going elsewhere, so ask the person who started it. After --take-over, that run can change nothing more.'
      : all.length > 1
        ? 'No operation can go on while another holds a server, so this one has to be given up.'
        : 'It has to be finished or given up before any other repair.';
  return [
    { ...unfinished(facts, open, remedy), repair },
    ...all.slice(1).map((one) => ({
      ...unfinished(facts, one, `Deal with operation ${claimOf(open).operation} first.`),
      blocksNothing: true,
    })),
    ...others.map(({ repair: own, ...found }) => {
      if (!own) return found;
      if (own.runbook === 'start-servers' && repair?.runbook === RESUME && replacesAllData(open.plan)) return found;
      const isOff = facts.silent.some(({ node }) => node.name === found.node);
      const first = isOff
        ? 'Switch it on if you can. Otherwise make sure that it stays off.'
        : 'Deal with the unfinished operation first.';
      return { ...found, remedy: first, blocksNothing: true };
    }),
  ];
}

function unfinished(facts: ClusterFacts, open: OpenOperation, remedy: string): Finding {
  const { operation, holder, node } = claimOf(open);
  const isAlone = openOperations(facts).length === 1;
  const held = facts.servers.filter(({ claim }) => isAlone || claim?.operation === operation);
  const barred = namesOf(held.filter(({ hasFence }) => hasFence));
  const paused = [...held, ...facts.agents].filter(({ rancher }) => rancher?.paused);
  const evidence = [
    holder,
    ...(barred.length ? [`locked against starting: ${barred.join(', ')}`] : []),
    ...(paused.length ? [pausedUntilItEnds(namesOf(paused))] : []),
  ];
  const stage = touchedServices(facts.servers, operation)
    ? 'has stopped or started services'
    : 'has stopped no service';
  const message = `operation ${operation} is unfinished: it holds ${isAlone ? 'the cluster' : namesOf(held).join(', ')}, and ${stage}`;
  return error('operation-open', message, remedy, { node, evidence });
}

function isExplained(facts: ClusterFacts, open: OpenOperation, { code, node, repair }: Diagnosed): boolean {
  if (facts.silent.some((one) => one.node.name === node)) return false;
  if (isMidRestore(facts, open)) return WHILE_STOPPED.includes(code);
  const { plan } = open;
  if (!plan) return false;
  // Another engineer's file may give the servers other names.
  const { nodeName } = facts.servers.find(({ name }) => name === node) ?? {};
  const planned = plan.operation.nodes.find((one) => one.nodeName === nodeName)?.name ?? '';
  const isTarget = (...effects: Effect[]) =>
    plan.batches.filter(does(...effects)).some(({ nodes }) => nodes.includes(planned));
  if (!replacesAllData(plan))
    return node
      ? (!!repair || code === 'not-a-member') && isTarget('stops', 'starts')
      : repair?.runbook === plan.runbook;
  // Until it stops anything, a restore is itself the repair.
  if (!touchedServices(facts.servers, plan.operation.id)) return !!repair && code === 'quorum-lost';
  return WHILE_JOINING.includes(code) && isTarget('adds-member');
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
  if (facts.alsoOpen?.length) return free;
  if (!plan) return by(resume);
  const repairs = others.flatMap(({ repair }) => repair?.runbook ?? []).filter((name) => name !== 'save-snapshot');
  const finishing = by(resume, [...CANNOT_RESUME, 'plan-unconfirmed'], free);

  if (!replacesAllData(plan)) {
    // A repair was planned for the members as they were. What a user's own runbook still has to do is not known.
    const changes = willRun(plan).filter(does('disrupts'));
    const isRepair = !!plan.operation.live || (changes.length > 0 && changes.every(does('starts')));
    const hasLostServer =
      absentServers(
        plan.operation,
        facts.servers.map((seen) => ({ seen })),
      ).length > 0;
    return isRepair && (repairs.length || hasLostServer) ? free : finishing;
  }
  if (!touchedServices(facts.servers, claim.operation)) return finishing;
  // A unit that is merely stopped can be started by hand, and the restore then finished.
  if (repairs.some((name) => name !== 'start-servers') && !isMidRestore(facts, open)) return free;
  // An undo would set aside what the new cluster has taken since it started.
  const back = hasNewData(facts, claim.operation) ? free : by(REPAIRS.undo(claim.operation), CANNOT_UNDO, free);
  return by(resume, CANNOT_RESUME, back);
}

function hasNewData({ servers, databases }: ClusterFacts, operation: string): boolean {
  if (servers.some((server) => !server.hasFence && isRestoredBy(server, [operation]))) return true;
  const serving = servers.flatMap((server) => (viewOf(server)?.serving ? (viewOf(server) ?? []) : []));
  return [...serving, ...survivorsOf(servers, databases)].some(({ marker }) => marker?.startsWith(`${operation}/`));
}
