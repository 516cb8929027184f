// What the planning of any action may have observed. activities/observe/observers.ts says how.
import { claimsOn, type OperationOnNode } from '../host/claims.js';
import type { ClusterNode } from '../cluster/cluster-file.js';
import type { Endpoint } from '../cluster/network.js';
import type { Hashes } from '../etcd/clusters.js';
import type { Databases, DatabaseState } from '../etcd/survivors.js';
import type { Finding } from '../finding.js';
import type { DatastoreName } from '../host/datastore.js';
import type { ReachedNode, SilentNode } from '../host/observation.js';
import type { Claim, Closing } from '../host/state-files.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import type { Plan } from '../plan/plan.js';
import { observable, type Planning } from '../plan/rounds.js';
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

export interface Comparison {
  datastore?: DatastoreName | undefined;
  servers: ReachedNode[];
  /** The cluster file's, for a database file that has to be proven without its log. */
  token?: SecretRef | undefined;
  /** By server, the folder of a database that has been moved aside. The others are read in place. */
  keptIn?: Partial<Record<string, string>>;
  /** The servers whose log is known to be damaged. Only its last files are read here, and etcd reads more. */
  damagedLogs?: string[];
}

/** With a hash of each value, and the end of the write-ahead log. */
export const compareDatabases = observable<Comparison, Databases>('databases');

/** Undefined if there is no such file. */
export const readHostFile = observable<{ node: ClusterNode; path: string }, string | undefined>('file');

export interface OperationOnServer extends OperationOnNode {
  server: ReachedNode;
}

export const listOperations = observable<ReachedNode[], OperationOnServer[]>('operations');

export function* readClaims(reached: ReachedNode[]): Planning<ReturnType<typeof claimsOn>> {
  const servers = reached.map(({ seen }) => seen);
  return claimsOn(servers, servers.some(({ claim }) => claim) ? yield* listOperations(reached) : []);
}

/** What the asker's Temporal knows of a run. One that is `waiting` is open, but blocked or paused. */
export type RunStanding = 'open' | 'waiting' | 'ended' | 'unknown';

/** About the run that holds a claim. Undefined where there is no Temporal to ask. */
export const askAboutRun = observable<Claim, { state: RunStanding; isOwnWorker: boolean } | undefined>('claiming run');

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

/** The finally steps that any of these servers has noted as owed. */
export const readOwed = observable<{ servers: ClusterNode[]; operation: string }, string[]>('owed steps');

/** Why the worker cannot read each of these, if it cannot. */
export const unreadableSecrets = observable<SecretRef[], Finding[]>('secrets');

/** The certificate authority that Kubernetes gives the worker's pod. Empty outside a pod. */
export const readPodAuthority = observable<void, string>('pod authority');
