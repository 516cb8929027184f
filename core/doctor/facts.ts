import type { SeenNode, SilentNode } from '../host/observation.js';
import type { Hashes } from '../etcd/clusters.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import type { Databases } from '../etcd/survivors.js';
import type { FindingCode } from '../finding-codes.js';
import type { Finding } from '../finding.js';
import type { HeldClaim, OperationOnNode } from '../host/claims.js';
import type { Plan } from '../plan/plan.js';
import type { RunStanding } from '../preflight/observables.js';
import type { RecordingStatus } from '../recording/status.js';
import { describePlace, newestFirst, type SnapshotCopy } from '../snapshots/copies.js';
import type { StoredMembers } from './leftover-members.js';

/** A surveyed server, with what only the doctor reads there. */
export interface ExaminedServer extends SurveyedServer {
  /** Whether its unit was seen to restart, or is down after many restarts. */
  looping: boolean;
  /** What its logs show, if it is unhealthy. */
  symptoms: Finding[];
  /** The most decisive line of each of those logs. */
  lastWords: string[];
  /** Why it could not join, if it lost its database. */
  cannotJoin: string | undefined;
  /** Why its next start would fail, though it may run now. */
  nextStart: Finding[];
  /** The join overrides that requorum has left there, and what would go wrong without them. */
  overrides: string[];
  withoutOverrides: string | undefined;
  /** The members in its database, if its etcd serves. */
  stored: StoredMembers | undefined;
  /** The operation that has cordoned its Node, if its etcd serves. */
  cordon?: { by: string | undefined } | { problem: string } | undefined;
}

export type RunClaim = HeldClaim & { state: RunStanding };

/** The operation that holds the cluster. */
export interface OpenOperation {
  /** One for each run that holds a server, with what the asker's Temporal knows of it. A take-over may be half done. */
  claims: [RunClaim, ...RunClaim[]];
  /** Undefined if the servers' copies cannot be used. A resume then says why. */
  plan: Plan | undefined;
}

/** All that the doctor has seen. Free of secrets. */
export interface ClusterFacts {
  cluster: string;
  at: number;
  servers: ExaminedServer[];
  agents: SeenNode[];
  silent: SilentNode[];
  obstacles: Finding[];
  /** What the servers have recorded of past operations. */
  operations: OperationOnNode[];
  /** The open operation that has to be seen to first. */
  open?: OpenOperation | undefined;
  /** Others, which began on servers that it could not reach. */
  alsoOpen?: OpenOperation[] | undefined;
  /** The HashKV of each member of the main cluster. */
  hashes: Hashes;
  databases: Databases;
  /** For the hosts of members that do not serve: whether another server reaches their peer port. */
  answers: Partial<Record<string, boolean>>;
  /** Former members that run etcd again, and that neither the cluster nor its file lists. */
  returned?: Finding[] | undefined;
  /** The snapshots that are not known to be another cluster's. */
  snapshots: SnapshotCopy[];
  /** Null if the cluster file has none. */
  recording?: RecordingStatus | null;
  /** Why the newest of the snapshots cannot be recommended. */
  noLatest?: Finding | undefined;
  /** Places whose snapshots could not be listed. */
  unlisted: Finding[];
  /** What is amiss with the bucket's folder, or keeps the snapshots from being told from other clusters'. */
  folder: Finding[];
  /** What keeps the nodes that Rancher provisioned from their plans. */
  rancher?: Finding[];
  /** What operations have moved aside on the servers. */
  kept?: { node: string; operation: string; bytes: number }[];
  /** One for each node on which requorum has paused Rancher's agent. */
  paused?: Finding[];
}

/** One run that mends something. */
export interface Repair {
  runbook: string;
  inputs: Record<string, string | string[]>;
  loses: string;
  /** Whether it locks out a run that the asker's Temporal does not know. */
  takeOver?: boolean | undefined;
  /** What to do if preflight refuses it with one of these codes. Any other refusal can be mended, and loses less. */
  orElse?: { codes: FindingCode[]; repair: Repair } | undefined;
}

/** A finding with its repair. An error with no repair prevents the other repairs, unless it has `blocksNothing`. */
export interface Diagnosed extends Finding {
  repair?: Repair | undefined;
  blocksNothing?: boolean;
}

export const silentServers = ({ silent }: Pick<ClusterFacts, 'silent'>) =>
  silent.filter(({ node }) => node.role === 'server');

export const openOperations = ({ open, alsoOpen = [] }: Pick<ClusterFacts, 'open' | 'alsoOpen'>) =>
  open ? [open, ...alsoOpen] : [];

export const isStopped = ({ service }: SeenNode) => ['inactive', 'failed'].includes(service.state);

/** What a restore could go back to, newest first: the snapshots, and the end of the recording. */
export function restorePoints({
  snapshots,
  noLatest,
  recording,
}: ClusterFacts): Pick<SnapshotCopy, 'name' | 'createdAt'>[] {
  const ends = (recording?.spans ?? []).slice(-1).map(({ timeline, toRevision: revision, to }) => ({
    name: describePlace({ kind: 'recording', timeline, revision, base: '' }),
    createdAt: to,
  }));
  return [...ends, ...(noLatest ? [] : newestFirst(snapshots))].sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}

/** The errors that say why no snapshot can be recommended, where there may be one. */
export const whyNoSnapshot = ({ noLatest, unlisted }: ClusterFacts): Finding[] =>
  noLatest ? [noLatest] : unlisted.map((found) => ({ ...found, severity: 'error' }));
