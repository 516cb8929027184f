// K3s's own move to etcd, by `cluster-init`, drops leases, starts the revision again from 1, stops at the first large
// object, and is tried only once. So the database is made into an etcd snapshot instead, for an ordinary restore.
import { z } from 'zod';
import type { Cluster } from '../cluster/cluster-file.js';
import { does } from '../effects.js';
import { error, Fault, isError, type Finding } from '../finding.js';
import { hasDisrupted } from '../host/journal.js';
import { viewOf, type ReachedNode } from '../host/observation.js';
import { etcdNumber, isNearQuota } from '../host/quota.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import type { Operation } from '../plan/plan.js';
import { observable, type Planning } from '../plan/rounds.js';
import { surveyCluster } from '../preflight/survey-cluster.js';
import { reachedServers, surveyedSeed, type Survey } from '../preflight/survey.js';
import { formatBytes, plural } from '../text.js';
import { action, DOWN, needs, type Draft, type OwnSurvey } from './action.js';
import { planRevision } from './new-data.js';

/** What a server's SQLite holds. */
export interface SqliteContent {
  revision: number;
  /** By live key, the size of its value. */
  sizes: Map<string, number>;
  /** The token that opens its bootstrap data, or the `problems` that say why none does. */
  token?: Operation['token'];
  problems: Finding[];
}

export const readSqlite = observable<{ server: ReachedNode; cluster: Cluster }, SqliteContent>('sqlite');

/**
 * For a server with an etcd database: whether it has a state.db too, and whether its etcd is what a failed `cluster-init`
 * has left. K3s saves its bootstrap data there only after the last key, and serves nothing before.
 */
export const readLeftSqlite = observable<ReachedNode, 'none' | 'unused' | 'unfinished'>('left sqlite');

/** etcd's default for max-request-bytes. */
const MAX_REQUEST = 1.5 * 2 ** 20;
/** For each key's revisions, and its place in a page. */
const BYTES_PER_KEY = 100;

export const convertDatabase = action({
  name: 'convert-database',
  summary: "Make an etcd snapshot of the server's stopped SQLite database, and compare every key",
  /** The member that a failed `cluster-init` has left. */
  planned: z.object({ unfinished: z.string().nullable() }),
  effects: ['changes', 'needs-no-undo'],
  runsOn: ['seed'],
  // The whole file is fetched, and history can make it many times the size of its data.
  timeout: '1h',
  runsOnlyOwnScripts: true,

  needs: () => needs('node', ...DOWN),
  gives: () => ['snapshot: staged'],
  // Its survey refuses any other server.
  implies: ({ nodes }) => ({
    nodes: nodes.filter(({ runbookRole }) => runbookRole === 'peer'),
    holds: 'database: absent',
  }),
  order({ after }) {
    const next = after.find(does('moves-data', 'starts'));
    if (next?.gives.includes('data: snapshot')) return [];
    const remedy = 'Put a cluster-reset with "from: staged" after it, before any start.';
    return [
      { message: 'makes a snapshot that lacks whatever is written after it, and nothing restores it first', remedy },
    ];
  },

  *survey(_, draft, request) {
    const survey = yield* surveyCluster({ ...request, movesData: true });
    if (draft.approved && hasDisrupted(survey.servers, draft.approved.operation.id)) return { survey };
    const unfinished = yield* unfinishedMember(survey);
    const own = yield* surveySqlite(unfinished ? asOnSqlite(survey) : survey, draft);
    const costs = unfinished
      ? ['An earlier cluster-init has failed. The etcd database that it left is set aside.']
      : [];
    return { ...own, costs: [...costs, ...(own.costs ?? [])], planned: { unfinished } };
  },
  plansAgain: true,
  plan: (_, draft) => planRevision(draft),
});

/** Refuses a cluster that is on etcd, unless that is the part which a failed migration has left. */
function* unfinishedMember(survey: Survey): Planning<string | null> {
  const servers = reachedServers(survey);
  const onEtcd = servers.find(({ seen }) => seen.database === 'etcd');
  if (!onEtcd) return null;
  const left = servers.length === 1 ? yield* readLeftSqlite(onEtcd) : 'none';
  if (left === 'unfinished') return onEtcd.seen.member;
  const db = `${onEtcd.install.dataDir}/server/db`;
  const remedy =
    left === 'unused'
      ? `It does not read ${db}/state.db. If that has data which etcd lacks, restore-objects takes objects from it.`
      : 'Nothing. add-server gives it more servers.';
  throw Fault.of('nothing-to-migrate', 'there is nothing to do: the cluster is on embedded etcd already', remedy);
}

/** The Plan then has the server as it was before that failure, which is what an undo goes back to. */
function asOnSqlite(survey: Survey): Survey {
  const before = { database: 'sqlite', member: null } as const;
  return {
    ...survey,
    servers: survey.servers.map((server) => ({ ...server, ...before })),
    reached: survey.reached.map((one) =>
      one.node.name === survey.seed ? { ...one, seen: { ...one.seen, ...before } } : one,
    ),
  };
}

function* surveySqlite(survey: Survey, { cluster, steps, approved }: Draft): Planning<OwnSurvey> {
  const [seed, server] = [surveyedSeed(survey), survey.reached.find(({ node }) => node.name === survey.seed)];
  const choices = { datastore: 'etcd' } as const;
  if (!seed || !server || seed.database !== 'sqlite') {
    if (survey.findings.some(isError)) return { survey, choices };
    const message = 'there is nothing to migrate: it has no SQLite database';
    throw Fault.of('nothing-to-migrate', message, 'Ask "requorum doctor -c CLUSTER".', { node: seed?.name });
  }
  // Its data is compared key by key once it has stopped.
  if (approved) return { survey, findings: portsTaken(seed) };

  const { revision, sizes, token, problems } = yield* readSqlite({ server, cluster });
  const databaseBytes = [...sizes].reduce((sum, [key, bytes]) => sum + key.length + bytes + BYTES_PER_KEY, 0);
  const saves = viewOf(seed)?.serving
    ? []
    : steps.slice(0, steps.findIndex(does('stops'))).filter(does('saves-snapshot'));
  return {
    survey: { ...survey, databases: { [seed.name]: { revision, members: [], bytes: databaseBytes } } },
    choices: { ...choices, databaseBytes, token },
    skips: new Map(saves.map(({ id }) => [id, 'SQLite does not serve; its files are kept as they are'])),
    findings: [...problems, ...portsTaken(seed), ...overQuota(seed, databaseBytes), ...tooLarge(server, sizes)],
    costs: [
      `${plural(sizes.size, 'key')} (${formatBytes(databaseBytes)}) move to etcd, which needs a fast disk, and ${seed.peerEndpoint.host} to stay the server's address.`,
    ],
  };
}

function portsTaken({ name: node, etcdListeners: evidence }: SurveyedServer): Finding[] {
  const remedy = 'Stop what listens there, or move it to other ports.';
  return evidence.length ? [error('port-in-use', "another program has etcd's ports", remedy, { node, evidence })] : [];
}

function overQuota({ name: node, quota }: SurveyedServer, bytes: number): Finding[] {
  if (!isNearQuota(bytes, quota)) return [];
  const message = `its ${formatBytes(bytes)} of data would fill etcd's quota of ${formatBytes(quota)}, which SQLite does not have`;
  const remedy = `Add "quota-backend-bytes=${2 ** Math.ceil(Math.log2(bytes * 2))}" to its "etcd-arg", or delete objects.`;
  return [error('snapshot-over-quota', message, remedy, { node })];
}

function tooLarge({ node: { name: node }, install }: ReachedNode, sizes: SqliteContent['sizes']): Finding[] {
  const limit = etcdNumber(install, 'max-request-bytes') || MAX_REQUEST;
  const large = [...sizes].filter(([, bytes]) => bytes > limit);
  if (!large.length) return [];
  const message = `${plural(large.length, 'object')} would move, but could not be changed again: etcd takes no write above ${formatBytes(limit)}`;
  const remedy = 'Add "max-request-bytes=4194304" to its "etcd-arg", or make them smaller.';
  const evidence = large.slice(0, 5).map(([key, bytes]) => `${key}: ${formatBytes(bytes)}`);
  return [error('large-objects', message, remedy, { node, evidence })];
}
