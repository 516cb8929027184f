// What every survey of a cluster asks and gives. A run either takes the whole cluster, or changes one that goes on
// serving.
import { isServer, type Cluster, type ClusterNode } from '../cluster/cluster-file.js';
import { fingerprint } from '../cluster/token.js';
import type { LiveChange, LiveRequest } from '../etcd/live-change.js';
import type { FencedNode } from '../etcd/membership.js';
import { usableData, type Databases } from '../etcd/survivors.js';
import { warning, type Finding } from '../finding.js';
import { viewOf, type ReachedNode } from '../host/observation.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { unique } from '../text.js';

/** What a step needs the survey to cover. */
export interface Scope {
  /** Whether it resets or wipes, so that every member and join address has to be known. */
  movesData?: boolean;
  /** Whether the seed's own data is all that there is, so that the newest has to be found. */
  trustsSeed?: boolean;
  /** The servers that start with whatever data they have. */
  starting?: string[];
  /** For a change to a cluster that goes on serving. Servers that are not members are then left out. */
  live?: LiveRequest | undefined;
}

export interface SurveyRequest extends Scope {
  nodes: ClusterNode[];
  fenced: ClusterNode[];
  /** The seed that the operator has named, and whose data they so vouch for. */
  seed: string | undefined;
  /** The seed of an approved Plan. It stays the seed where any server would do. */
  approvedSeed?: string | undefined;
  /** The cluster file's. */
  token?: Cluster['token'];
}

export interface Survey {
  /** The nodes that take part. */
  reached: ReachedNode[];
  servers: SurveyedServer[];
  /** Empty if no server can be the seed. */
  seed: string;
  fenced: FencedNode[];
  findings: Finding[];
  /** What the operator's own inputs put at risk, for the plan to say. */
  costs: string[];
  /** Edits of a unit that are not in effect yet. They matter only on the servers that a run starts. */
  edits?: Finding[];
  fingerprints: Record<string, string>;
  change?: LiveChange;
  /** The servers that were surveyed with settings that they do not have yet. */
  assumed?: string[];
  /** The databases among which the seed was chosen. */
  databases?: Databases;
}

export const reachedServers = ({ reached }: Pick<Survey, 'reached'>) => reached.filter(({ node }) => isServer(node));

export const surveyedSeed = ({ servers, seed }: Survey) => servers.find(({ name }) => name === seed);

/** What the seed has, where it was chosen for its data. */
export const seedsData = ({ databases, seed }: Survey) => usableData(databases?.[seed]);

export const leftOut = ({ node, message, evidence }: Finding, remedy: string) =>
  warning('left-out', `it is left out: ${message}`, remedy, { node, evidence });

export function fingerprintsOf(reached: ReachedNode[], servers: SurveyedServer[]): Survey['fingerprints'] {
  const digest = (value: unknown) => fingerprint(JSON.stringify(value));
  const tokensOn = ({ install }: ReachedNode) =>
    [install.storedToken, install.join.token].flatMap((token) => (token ? fingerprint(token.password) : []));
  return {
    membership: digest(unique(servers.flatMap(({ liveMembers = [] }) => liveMembers.map(({ name }) => name))).sort()),
    quorum: String(servers.some((server) => viewOf(server)?.serving)),
    token: digest(reached.map(tokensOn)),
    configuration: digest([
      servers.map(({ version }) => version),
      reached.map(({ install }) => [install.binary, install.dataDir, install.settings.outline()]),
    ]),
  };
}
