import type { Need, RunbookRole } from '../actions/action.js';
import type { ActionName } from '../actions/index.js';
import type { Cluster, ClusterNode } from '../cluster/cluster-file.js';
import type { Leaving } from '../cluster/members.js';
import type { Endpoint } from '../cluster/network.js';
import type { ResetInfo, SeenNode, Wanted } from '../host/observation.js';
import type { Expectation } from '../conditions/index.js';
import type { Finding } from '../finding.js';
import type { SnapshotCopy } from '../snapshots/copies.js';
import type { Inputs } from '../runbook/inputs.js';

/** Version 2 adds optional fields only, but a release that knows just version 1 would carry such a Plan out wrongly. */
export const PLAN_VERSION = 2;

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

export interface FencedNode {
  name: string;
  /** Where its etcd would answer if it were on. */
  peerEndpoints: Endpoint[];
  /** Whether the operation began with it, so that it has a claim and receipts. */
  late?: boolean;
}

export interface FrozenSnapshot extends SnapshotCopy {
  /** Of the unzipped file. */
  sha256: string;
  bytes: number;
  revision: number;
  keys: number;
  /** Of its live keys and values. */
  digest: string;
  hasLeases: boolean;
  kubernetesVersions: string[];
  /** The alarms that the original has, and the staged file has not. */
  alarms?: string[] | undefined;
}

/** What has to change in Kubernetes before servers join. */
export interface Tidy {
  /** Nodes to delete. */
  nodes: string[];
  /** Nodes whose password has to be forgotten. */
  passwords: string[];
  /** Whether requests to remove an etcd member have to be withdrawn. */
  removals: boolean;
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
  /** Earlier undos of that operation which did not finish, with their steps that keep data. This one takes their place. */
  replaces?: { operation: string; steps: string[] }[];
}

/** The frozen choices of one operation: all that an activity needs besides its batch. */
export interface Operation {
  id: string;
  /** The run that holds the claims. */
  owner: string;
  cluster: Omit<Cluster, 'nodes'>;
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
  tidy?: Tidy | undefined;
  /** The size of the seed's database, for an operation that brings no snapshot. */
  databaseBytes?: number | undefined;

  /** All the nodes of the cluster file, for steps that look at them for themselves. */
  examined?: ClusterNode[] | undefined;
  /** Whether it changes hosts, and so claims them and leaves receipts. */
  changes: boolean;
}

/** One step on some nodes at once, and the check that follows. */
export interface Batch {
  step: string;
  /** The step's place in the runbook. A host never starts a step once it has begun a later one. */
  order: number;
  action: ActionName;
  summary: string;
  with: unknown;
  /** What the action's own preflight chose for it. */
  prepared?: unknown;
  /** Empty for a step that runs once. */
  nodes: string[];
  /** Why the step does not run. */
  skip?: string;
  needs: Need[];
  checks: Expectation[];
  disrupts: boolean;
  /** Whether it changes what the end of a run does not take back. Older Plans do not say. */
  lasts?: boolean;
  /** Members that have just joined, and whose views its check does not wait for. */
  settling?: string[] | undefined;
  /** Nodes on which a failure is only a warning. */
  optional: string[];
  timeoutMs: number;
  attempts: number;
  retryDelayMs: number;
  /** Whether its failure ends the run, and does not block it. */
  endsRun?: boolean | undefined;
  reset?: ResetInfo | undefined;
  /** The seed's first start after a reset writes the marker key. */
  writesMarker: boolean;
  /** The last proof that the cluster is sound. No receipt stands in for it, since that may be days old. */
  conclusive: boolean;
  /** The folders in which it keeps what it displaces. */
  keeps: { node: string; path: string }[];
}

/** All that a run will do. It holds no secret, and editing files never changes it. */
export interface Plan {
  version: 1 | typeof PLAN_VERSION;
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
  /** What an approval rests on, by aspect. If any of it changes, the approval lapses. */
  fingerprints: Record<string, string>;
}

/** For a step that stands alone. */
export const clusterOf = ({ cluster, examined }: Operation): Cluster => ({ ...cluster, nodes: examined! });

export const serversOf = ({ nodes }: Operation) => nodes.filter(({ runbookRole }) => runbookRole !== 'agent');

export const seedOf = ({ nodes }: Operation) => nodes.find(({ runbookRole }) => runbookRole === 'seed')!;

const membersOf = ({ nodes }: Operation) =>
  nodes.filter(({ runbookRole }) => runbookRole === 'seed' || runbookRole === 'peer').map(({ name }) => name);

/** Whether it is an undo that gives every server its own database back. */
export const putsFilesBack = ({ undo }: Operation) => !!undo && !undo.rebuilds;

/** The operations that an undo closes for good. */
export const undoneBy = (undo: Undo | undefined) =>
  undo ? [undo, ...(undo.replaces ?? [])].map(({ operation }) => operation) : [];

/** The etcd servers that an undo leaves without a database, as they were. They must not start. */
export const leftEmpty = (operation: Operation) =>
  membersOf(operation).filter((name) => putsFilesBack(operation) && operation.undo?.members[name] === null);

/** The servers that an operation leaves fenced on purpose. */
export const staysDown = (operation: Operation) => [
  ...leftEmpty(operation),
  ...(operation.live?.leaving?.forGood ? [operation.live.leaving.name] : []),
];

/** The staged file is made during the operation, so the seed keeps the facts of it. */
export const withMadeSnapshot = (operation: Operation, seen: SeenNode[]): Operation => ({
  ...operation,
  snapshot: seen.find(({ name }) => name === seedOf(operation).name)?.made ?? operation.snapshot,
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
