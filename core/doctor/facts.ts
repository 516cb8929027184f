import type { SeenNode, SilentNode } from '../host/observation.js';
import type { Hashes } from '../etcd/clusters.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import type { Databases } from '../etcd/survivors.js';
import type { Finding } from '../finding.js';
import type { SnapshotCopy } from '../snapshots/copies.js';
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
  /** The join overrides that requorum has left there. */
  overrides: string[];
  /** The members in its database, if its etcd serves. */
  stored: StoredMembers | undefined;
}

/** All that the doctor has seen. Free of secrets. */
export interface ClusterFacts {
  cluster: string;
  at: number;
  servers: ExaminedServer[];
  agents: SeenNode[];
  silent: SilentNode[];
  obstacles: Finding[];
  /** The HashKV of each member of the main cluster. */
  hashes: Hashes;
  databases: Databases;
  /** For the hosts of members that do not serve: whether another server reaches their peer port. */
  answers: Partial<Record<string, boolean>>;
  /** Former members that run etcd again, and that neither the cluster nor its file lists. */
  returned?: Finding[] | undefined;
  /** The snapshots that are not known to be another cluster's. */
  snapshots: SnapshotCopy[];
  /** Why the newest of them cannot be recommended. */
  noLatest?: Finding | undefined;
  /** Places whose snapshots could not be listed. */
  unlisted: Finding[];
  /** What is amiss with the bucket's folder. */
  folder: Finding[];
  /** What keeps the nodes that Rancher provisioned from their plans. */
  rancher?: Finding[];
}

/** One run that mends something. */
export interface Repair {
  runbook: string;
  inputs: Record<string, string | string[]>;
  loses: string;
}

export interface Recommendation extends Repair {
  command: string;
}

/** A finding with its repair. An error with no repair prevents the other repairs, unless it has `blocksNothing`. */
export interface Diagnosed extends Finding {
  repair?: Repair | undefined;
  blocksNothing?: boolean;
}

export const silentServers = ({ silent }: Pick<ClusterFacts, 'silent'>) =>
  silent.filter(({ node }) => node.role === 'server');

export const isStopped = ({ service }: SeenNode) => ['inactive', 'failed'].includes(service.state);
