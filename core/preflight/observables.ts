// What the planning of any action may have observed. activities/observe/observers.ts says how.
import type { ClusterNode } from '../cluster/cluster-file.js';
import type { Endpoint } from '../cluster/network.js';
import type { Hashes } from '../etcd/clusters.js';
import type { Databases, DatabaseState } from '../etcd/survivors.js';
import type { Finding } from '../finding.js';
import type { ReachedNode, SilentNode } from '../host/observation.js';
import type { Closing, OperationRecord } from '../host/state-files.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import type { Plan } from '../plan/plan.js';
import { observable } from '../plan/rounds.js';
import type { SecretRef } from '../secrets.js';

export interface SurveyedNodes {
  reached: ReachedNode[];
  servers: SurveyedServer[];
  silent: SilentNode[];
  /** What keeps requorum from working on a server. */
  obstacles: Finding[];
}

export const surveyNodes = observable<ClusterNode[], SurveyedNodes>('nodes');

/** Whether any of these servers can connect to the address. It is their reach that matters, not the worker's. */
export const isPortOpen = observable<{ from: ReachedNode[]; to: Endpoint }, boolean>('open port');

export const dialPort = observable<
  { from: ClusterNode; to: Endpoint },
  'open' | 'refused' | 'prohibited' | 'unreachable' | 'unknown'
>('port');

/** Each member's HashKV. `anew` first asks them for their revisions again. */
export const readHashes = observable<{ members: ReachedNode[]; anew?: boolean }, Hashes>('hashes');

export const readDatabase = observable<ReachedNode, DatabaseState>('database');

/** With a hash of each value, and the end of the write-ahead log. `keptIn` has the folders of those that are not in place. */
export const compareDatabases = observable<
  { servers: ReachedNode[]; keptIn?: Partial<Record<string, string>> },
  Databases
>('databases');

/** Undefined if there is no such file. */
export const readHostFile = observable<{ node: ClusterNode; path: string }, string | undefined>('file');

export interface OperationOnServer extends OperationRecord {
  server: ReachedNode;
}

export const listOperations = observable<ReachedNode[], OperationOnServer[]>('operations');

export interface PastOperation {
  /** Without any way to a host or a secret. */
  plan: Plan;
  /** The servers that have a copy. All copies agree. */
  holders: string[];
  /** How it ended, on the servers where it has. */
  closings: Closing[];
}

/** `reference` is an operation's id, or that of one of its runs. */
export const readOperation = observable<{ entries: OperationOnServer[]; reference: string }, PastOperation>(
  'operation',
);

/** Why the worker cannot read each of these, if it cannot. */
export const unreadableSecrets = observable<SecretRef[], Finding[]>('secrets');

/** The certificate authority that Kubernetes gives the worker's pod. Empty outside a pod. */
export const readPodAuthority = observable<void, string>('pod authority');
