import type { Cluster, ClusterNode } from '../cluster/cluster-file.js';
import { nodeOfMember, type Leaving, type NamedPeer } from '../cluster/members.js';
import { formatEndpoint } from '../cluster/network.js';
import type { Finding } from '../finding.js';
import type { FrozenSnapshot } from '../snapshots/content.js';
import { unique } from '../text.js';
import type { DatastoreName } from './datastore.js';
import { kindOfDatastore } from './external-datastore.js';
import type { Install } from './install.js';
import type { Claim, Closing, JournalEntry, Receipt } from './state-files.js';

/** Ids are hexadecimal, as etcd logs them. */
export type Member = Required<NamedPeer>;

/** What one etcd member says of itself and its cluster. SQLite has no id, leader or members. */
export interface EtcdView {
  id: string;
  leader: string | null;
  isLearner: boolean;
  revision: number;
  /** Null where the member refuses to list them, as a learner does. */
  members: Member[] | null;
  /** Whether a read that needs quorum succeeded. */
  serving: boolean;
  errors: string[];
  /** The size of its database file, which counts against the quota. */
  bytes: number;
  /** The restore marker: null if there is none, undefined if it could not be read. */
  marker?: string | null;
}

/** One node that answered. Free of secrets. */
export interface SeenNode extends Summary {
  /** `settling`: it is active, but has not yet stayed so for long enough to be believed. */
  service: Summary['service'] & { settling?: boolean };
  /** The member's own view, or why it gave none. */
  etcd: EtcdView | { silent: string };
  claim: Claim | undefined;
  /** This operation's receipts, by step. */
  receipts: Record<string, Receipt[]>;
  /** How this operation ended there, if it has. */
  closed: Closing | undefined;
  journal: JournalEntry[];
  /** The snapshot that this operation has staged there. */
  staged?: FrozenSnapshot | undefined;
  /** The SHA-256 that a step found for a file, by its path, if nothing has written to it since. */
  checksums?: Record<string, string>;
  /** When its node password was written, in milliseconds. */
  passwordAt?: number | undefined;
}

/** A node that SSH has reached: its cluster file entry, its install and its state. Only `seen` is free of secrets. */
export interface ReachedNode {
  node: ClusterNode;
  install: Install;
  seen: SeenNode;
}

/** A node that did not answer, and why. */
export interface SilentNode {
  node: ClusterNode;
  problem: Finding;
}

export type NodeObservation = SeenNode | { name: string; problem: Finding };

/** A result, or why there is none. */
export type Probed<T> = T | { problem: string };

/** Evidence that is costly to get, and so is gathered only for the conditions that need it. */
export interface Probes {
  staged: Probed<{ sha256: string }>;
  /** A stopped database: that it is the staged file, or the revision that it was last compacted at, or a hash of its keys. */
  content: Probed<{ isCopy: true } | { compacted: number } | { digest: string }>;
  hashes: Probed<{ hash: string; revision: number; compacted: number }>;
  api: Probed<{ writer: string }>;
  leases: Probed<{ revision: number | null; inUse: boolean }>;
}

/** The last reset of an operation, and the steps since that move old databases aside. */
export interface ResetInfo {
  step: string;
  from: 'staged' | 'current';
  wipes: string[];
}

/** What the conditions compare the cluster with. */
export interface Wanted {
  datastore?: DatastoreName | undefined;
  seed: string;
  /** The nodes that should be etcd members. */
  members: string[];
  snapshot?: { sha256: string; digest: string; revision: number; hasLeases: boolean } | undefined;
  reset?: ResetInfo | undefined;
  marker?: string | undefined;
  /** For an undo: each server's member name before the operation. */
  undo?: { members: Record<string, string | null>; sqlite?: string[] | undefined; undone?: string[] } | undefined;
  /** How many members may be listed that take no part, since they are off or broken. */
  absent?: number | undefined;
  leaving?: Leaving | undefined;
}

export interface Observation {
  wanted: Wanted;
  nodes: NodeObservation[];
  probes: { [Kind in keyof Probes]?: Record<string, Probes[Kind]> };
}

export const isSeen = (node: NodeObservation): node is SeenNode => !('problem' in node);

export const seenNode = (observation: Observation, name: string) =>
  observation.nodes.filter(isSeen).find((node) => node.name === name);

export const viewOf = (node: SeenNode | undefined) => (node && 'id' in node.etcd ? node.etcd : undefined);

/** A member's errors include every alarm of its cluster, with ids in decimal. */
export const alarmsOf = (view: EtcdView | undefined) =>
  (view?.errors ?? []).flatMap((text) => {
    const [, id = '0', alarm] = /(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)/.exec(text) ?? [];
    return alarm ? { id: BigInt(id).toString(16), alarm } : [];
  });

/** The name of the Node that it has registered. A member is named after its Node, but for the id of `with-node-id`. */
export function nodeNameOf({ cloudName, member, nodeName }: SeenNode): string {
  if (cloudName || !member) return cloudName ?? nodeName;
  const byMember = nodeOfMember({ name: member, peerUrl: '' });
  return nodeName.replace(/-[\da-f]{8}$/, '') === byMember ? nodeName : byMember;
}

export const hasReceipt = (node: SeenNode, step: string, receipt: Receipt) =>
  Object.hasOwn(node.receipts, step) && !!node.receipts[step]?.includes(receipt);

export const isRestoredBy = ({ restoredBy }: SeenNode, operations: string[]) =>
  operations.some((id) => restoredBy?.startsWith(`${id}/`));

/** Whether its etcd serves the data of this very reset. */
export const carriesMarker = (node: SeenNode, { marker }: Wanted) => !!marker && viewOf(node)?.marker === marker;

export const runsEtcd = ({ role, settings }: Install) => role === 'server' && !settings.enabled('disable-etcd');

type Summary = ReturnType<typeof summarise>;

/** What may be recorded of an install, which is all but its secrets. */
export function summarise(name: string, install: Install) {
  const { role, settings, status, database } = install;
  const endpoint = settings.get('datastore-endpoint');
  return {
    name,
    role,
    distro: install.distro,
    unit: install.unit,
    dataDir: install.dataDir,
    nodeName: install.nodeName,
    peerEndpoint: install.peerEndpoint,
    /** Whether requorum bars its unit from starting. */
    hasFence: install.hasFence,
    database,
    /** Whether it has nothing of any cluster. */
    isBlank: database === 'none' && !install.serverCa && !install.storedToken,
    etcdProcesses: install.etcdProcesses,
    cloudName: install.cloudName,
    rancher: install.rancher,
    /** Its `datastore-endpoint`, without the value. */
    endpoint: endpoint
      ? { kind: kindOfDatastore(endpoint), source: settings.sourceOf('datastore-endpoint') }
      : undefined,
    /** The name that its etcd database goes by, which only a reset or a wipe changes. Null without one. */
    member: database === 'etcd' ? install.memberName : null,
    restoredBy: database === 'sqlite' ? install.restoredBy : undefined,
    /** Whether it holds the datastore, which may also be SQLite. */
    runsEtcd: runsEtcd(install),
    runsApi: role === 'server' && !settings.enabled('disable-apiserver'),
    runsKubelet: !settings.enabled('disable-agent'),
    service: {
      state: status.ActiveState ?? 'unknown',
      detail: status.SubState ?? '',
      restarts: Number(status.NRestarts ?? 0),
      pid: Number(status.MainPID ?? 0),
    },
    etcdListeners: install.etcdListeners.map(formatEndpoint),
  };
}

/** A server that does not answer is still known to those that do, as a member. */
export const nodeNamesOf = (servers: ReachedNode[]) =>
  unique(
    servers.flatMap(({ seen }) => [
      seen.nodeName,
      nodeNameOf(seen),
      ...(viewOf(seen)?.members ?? []).map(nodeOfMember),
    ]),
  ).filter(Boolean);

/** Asks about all of the nodes at once, and gives the answers by their names. */
export async function byName<T>(nodes: ReachedNode[], ask: (one: ReachedNode) => T | Promise<T>) {
  return Object.fromEntries(await Promise.all(nodes.map(async (one) => [one.node.name, await ask(one)] as const)));
}

/** What it takes to reach a cluster's snapshots, and the tokens that open them. */
export interface Source {
  cluster: Pick<Cluster, 's3' | 'token' | 'recording'>;
  servers: ReachedNode[];
}

/** A search has to be told why servers are missing from it, or it would take their silence for having nothing. */
export interface SearchedSource extends Source {
  silent: Finding[];
  /** Whether the token alone says whose snapshots are meant, since the servers are new. */
  byToken?: boolean;
}

/** A cluster with the servers that answer, and why the others do not. */
export interface ReachedCluster {
  cluster: Cluster;
  servers: ReachedNode[];
  silent: Finding[];
}
