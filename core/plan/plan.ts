import type { Cluster, ClusterNode } from '../cluster/cluster-file.js';
import type { Leaving } from '../cluster/members.js';
import type { Endpoint } from '../cluster/network.js';
import type { Expectation } from '../conditions/index.js';
import { does, type Effect } from '../effects.js';
import type { FencedNode } from '../etcd/membership.js';
import { Fault, type Finding } from '../finding.js';
import type { ResetInfo, SeenNode, Wanted } from '../host/observation.js';
import type { FrozenSnapshot, SnapshotCopy } from '../snapshots/copies.js';

export const PLAN_VERSION = 3;

export type InputValue = string | number | boolean | string[];
export type Inputs = Partial<Record<string, InputValue>>;

/** The role by which a runbook's `nodes` selects a node in one operation. */
export type RunbookRole = 'seed' | 'peer' | 'control-plane' | 'agent';

export interface PlannedNode extends ClusterNode {
  runbookRole: RunbookRole;
  /** As preflight found it. A step refuses to act if it has moved since. */
  dataDir: string;
  /** Its name in Kubernetes, which is the same in everyone's cluster file. */
  nodeName: string;
  peerEndpoint: Endpoint;
  /** The name of its etcd member before the operation, by which undo knows that database. Null if it had none. */
  member: string | null;
}

/** What an undo goes back to. */
export interface Undo {
  operation: string;
  /** That operation's steps that keep data, in order. */
  steps: string[];
  /** By server: its member's name before that operation, or null if it had no database. */
  members: Record<string, string | null>;
  /** Whether only its claim has to go: it stopped nothing, or the operator has asked for no more (`onlyFree`). */
  harmless: boolean;
  onlyFree?: boolean | undefined;
  /**
   * Whether the restored cluster may have served. Putting the files back would then take etcd's revision backwards, so
   * the cluster is rebuilt from a copy of the seed's old database.
   */
  rebuilds?: boolean;
  /** Unfinished earlier undos of that operation, with their steps that keep data. This one takes their place. */
  replaces?: { operation: string; steps: string[] }[];
}

/** The frozen choices of one operation: all that an activity needs besides its batch. */
export interface Operation {
  id: string;
  /** The run that holds the claims. */
  owner: string;
  /** It lists its nodes only where a step stands alone. */
  cluster: Cluster;
  /** The nodes that take part. */
  nodes: PlannedNode[];
  fenced: FencedNode[];
  snapshot?: FrozenSnapshot | undefined;
  /** The revision at which etcd starts from the staged snapshot: above any that a client has seen. */
  revision?: number | undefined;
  token?: { fingerprint: string; location: string } | undefined;
  undo?: Undo | undefined;
  /** Operations that were undone while a server was off, and whose claims that server still holds. */
  staleClaims?: string[] | undefined;
  /** For a change to a cluster that goes on serving: how many of its members take no part, and who leaves. */
  live?: { absent: number; leaving?: Leaving | undefined } | undefined;
  /** The size of the seed's database, for an operation that brings no snapshot. */
  databaseBytes?: number | undefined;

  /** Whether it changes hosts, and so claims them and leaves receipts. */
  changes: boolean;
}

/** One step on some nodes at once, and the check that follows. */
export interface Batch {
  step: string;
  /** The step's place in the runbook. A host never starts a step once it has begun a later one. */
  order: number;
  action: string;
  summary: string;
  effects: readonly Effect[];
  with: unknown;
  /** What its action has planned for it. Only that action knows the shape. */
  planned?: unknown;
  /** Empty for a step that runs once. */
  nodes: string[];
  /** Those of them on which a failure is only a warning. */
  optional: string[];
  /** Why the step does not run. */
  skip?: string | undefined;
  checks: Expectation[];
  /** Whether its check is the last proof that the cluster is sound. No receipt, which may be days old, replaces it. */
  conclusive?: boolean | undefined;
  /** Members that have just joined, and whose views its check does not wait for. */
  settling?: string[] | undefined;
  timeoutMs: number;
  retry: { attempts: number; delayMs: number };
  /** The last reset before it. */
  reset?: ResetInfo | undefined;
  /** The folders in which it keeps what it displaces. */
  keeps: { node: string; path: string }[];
}

/** All that a run will do. It holds no secret, and editing files never changes it. */
export interface Plan {
  version: typeof PLAN_VERSION;
  runbook: string;
  summary: string;
  inputs: Inputs;
  createdAt: string;
  operation: Operation;
  batches: Batch[];
  /** The snapshot that a step reads without staging it. */
  reads?: SnapshotCopy | undefined;
  /** What will be lost or disturbed, in sentences. */
  costs: string[];
  findings: Finding[];
  /** Of the cluster's membership, quorum, token and configuration. If one changes, an approval lapses. */
  fingerprints: Record<string, string>;
}

export const hasCheck = ({ checks }: Batch, wanted: Expectation['condition']) =>
  checks.some(({ condition }) => condition === wanted);

export const stagesSnapshot = (batch: Batch) => hasCheck(batch, 'snapshot: staged');

/** Whether its change outlasts the run. A staged snapshot does not, since the end of a run removes it. */
export const lasts = (batch: Batch) => !batch.skip && does('changes')(batch) && !stagesSnapshot(batch);

/** For what preflight has put into every Plan with such a step. A Plan that comes back from the hosts may lack it. */
export function required<Value>(value: Value | undefined, what: string): Value {
  if (value !== undefined) return value;
  throw Fault.of('plan-invalid', `the plan has no ${what}`, 'Abort this run, and start a new one.');
}

export const serversOf = ({ nodes }: Operation) => nodes.filter(({ runbookRole }) => runbookRole !== 'agent');

export function seedOf({ nodes }: Operation): PlannedNode {
  const seed = nodes.find(({ runbookRole }) => runbookRole === 'seed');
  return required(seed, 'seed');
}

/** The names of the servers that run etcd. */
export const membersOf = ({ nodes }: Operation) =>
  nodes.filter(({ runbookRole }) => runbookRole === 'seed' || runbookRole === 'peer').map(({ name }) => name);

/** Whether it is an undo that gives every server its own database back. */
export const putsFilesBack = ({ undo }: Operation) => !!undo && !undo.rebuilds;

/** The operations that an undo closes for good. */
export const undoneBy = (undo: Undo | undefined) =>
  undo ? [undo, ...(undo.replaces ?? [])].map(({ operation }) => operation) : [];

/** The etcd servers that an undo leaves without a database, as they were. They must not start. */
export const leftEmpty = (operation: Operation) =>
  membersOf(operation).filter((name) => putsFilesBack(operation) && operation.undo?.members[name] === null);

/** The servers that an operation leaves behind a fence on purpose. */
export const staysDown = (operation: Operation) => [
  ...leftEmpty(operation),
  ...(operation.live?.leaving?.forGood ? [operation.live.leaving.name] : []),
];

/** The staged file differs from the planned one, or is made by the operation itself, so the seed has its facts. */
export const withStagedSnapshot = (operation: Operation, seen: SeenNode[]): Operation => ({
  ...operation,
  snapshot: seen.find(({ name }) => name === seedOf(operation).name)?.staged ?? operation.snapshot,
});

/** The same operation with only the agents named, so that a large cluster does not fill the history. */
export const narrowed = (operation: Operation, agents: string[]): Operation => ({
  ...operation,
  nodes: operation.nodes.filter(({ runbookRole, name }) => runbookRole !== 'agent' || agents.includes(name)),
});

/** The servers that get their old database back. In a rebuild, the others get their data from the seed. */
function originals(operation: Operation): Wanted['undo'] {
  if (!operation.undo?.rebuilds) return operation.undo;
  const { name } = seedOf(operation);
  return { members: { [name]: operation.undo.members[name] ?? null } };
}

export const wantedBy = (operation: Operation, reset?: ResetInfo): Wanted => ({
  seed: operation.nodes.length ? seedOf(operation).name : '',
  members: membersOf(operation).filter((name) => !staysDown(operation).includes(name)),
  snapshot: operation.snapshot,
  reset,
  marker: reset && `${operation.id}/${reset.step}`,
  undo: originals(operation),
  // The cluster that an undo brings back still lists the members that were off.
  absent: putsFilesBack(operation) ? operation.fenced.length + leftEmpty(operation).length : operation.live?.absent,
  leaving: operation.live?.leaving,
});

/** Leaves nodes out of a batch and its checks. */
export function without(batch: Batch, gone: (string | null)[]): Batch {
  const rest = (nodes: string[]) => nodes.filter((node) => !gone.includes(node));
  return {
    ...batch,
    nodes: rest(batch.nodes),
    checks: batch.checks.map((check) => ({ ...check, nodes: rest(check.nodes) })),
    keeps: batch.keeps.filter(({ node }) => !gone.includes(node)),
  };
}

/** The same for many batches. A step that has no node left is skipped, for the reason given. */
export function withoutNodes(batches: Batch[], gone: string[], skip: string): Batch[] {
  const isEmptied = ({ nodes }: Batch) => nodes.length > 0 && nodes.every((node) => gone.includes(node));
  return batches.flatMap((batch) => {
    if (!isEmptied(batch)) return without(batch, gone);
    const siblings = batches.filter(({ step }) => step === batch.step);
    return siblings[0] === batch && siblings.every(isEmptied) ? { ...without(batch, gone), checks: [], skip } : [];
  });
}
