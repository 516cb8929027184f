import { does } from '../../effects.js';
import { chooseSurvivor, usableData } from '../../etcd/survivors.js';
import { error, isError, warning, type Finding } from '../../finding.js';
import { hasDisrupted } from '../../host/journal.js';
import type { ReachedNode } from '../../host/observation.js';
import { undoneBy, type Undo } from '../../plan/plan.js';
import { observable, orFindings, type Planning } from '../../plan/rounds.js';
import { seedAgentTokenProblems } from '../../preflight/agent-token.js';
import { compareDatabases, readClaims } from '../../preflight/observables.js';
import { wouldLeaveSqlite } from '../../preflight/sqlite.js';
import { surveyCluster } from '../../preflight/survey-cluster.js';
import { fingerprintsOf, reachedServers, type Survey, type SurveyRequest } from '../../preflight/survey.js';
import { isBeyondWaiver } from '../../preflight/waivers.js';
import { workerInside } from '../../preflight/worker-inside.js';
import { initNodeFirst } from '../../rancher/provisioned.js';
import type { LiveKey } from '../../snapshots/objects.js';
import type { BoundStep, Draft, OwnSurvey } from '../action.js';
import { findUndo, type UndoProof, type UndoRequest } from './find-undo.js';
import { cannotRebuild, hadData } from './findings.js';

/** Names the objects that going back to these keys would lose, change and bring back. */
export const compareWithOldData = observable<{ servers: ReachedNode[]; entries: Map<string, LiveKey> }, string[]>(
  'old data',
);

/** An undo comes first in planning, since it decides which steps run, and on which seed. */
export function* surveyForUndo({ steps }: Draft, request: SurveyRequest, asked: UndoRequest): Planning<OwnSurvey> {
  const survey = yield* surveyCluster(request);
  const withoutUndo = { survey, skips: unusedSteps(steps, undefined) };
  if (!survey.servers.length) return withoutUndo;
  const proof = yield* orFindings(findUndo(survey, asked));
  if (!('undo' in proof)) return { ...withoutUndo, findings: proof.findings };

  const { undo, wayOut } = proof;
  const isChecked = steps.some(does('only-checks'));
  const findings = [
    ...proof.findings,
    ...(undo.rebuilds && !steps.some(does('resets')) ? [cannotRebuild(undo.operation)] : []),
    ...(undo.harmless || isChecked
      ? []
      : [warning('not-checked', 'whether the cluster serves again is not checked', 'Check it by hand.')]),
    ...leavingSqlite(survey, undo),
    ...(yield* workerInside(survey.reached)),
  ];
  // Reading every database takes long, and would add nothing to a refusal.
  const isRefused = [...survey.findings, ...findings].some(isBeyondWaiver);
  const rebuild = undo.rebuilds && !isRefused ? yield* chooseSeed(survey, request, proof) : { survey };
  const withWayOut = (found: Finding) =>
    wayOut && ['no-survivor', 'kept-missing'].includes(found.code)
      ? { ...found, remedy: `${found.remedy} ${wayOut}` }
      : found;
  return {
    survey: undo.onlyFree ? yield* withoutRivals(survey, undo) : rebuild.survey,
    skips: unusedSteps(steps, undo),
    choices: { ...rebuild.choices, undo, datastore: datastoreAfter(undo) },
    findings: [...findings, ...(rebuild.findings ?? [])].map(withWayOut),
    losses: [...lossOf(undo), ...(rebuild.losses ?? [])],
  };
}

/** People add `cluster-init` after a move to etcd. A rebuild's undo takes the settings of another cluster away itself. */
const leavingSqlite = ({ servers }: Survey, { sqlite = [], harmless, otherCluster }: Undo) =>
  servers.flatMap(({ name, startsEtcd }) =>
    startsEtcd && sqlite.includes(name) && !harmless && !otherCluster ? wouldLeaveSqlite(name, startsEtcd) : [],
  );

const datastoreAfter = ({ sqlite = [], members }: Undo) => (sqlite.length && !hadData({ members }) ? 'sqlite' : 'etcd');

/** Two operations that each hold some servers would otherwise bar each other from ever being freed. */
function* withoutRivals(survey: Survey, undo: Undo): Planning<Survey> {
  const isOwn = (operation: string) => undoneBy(undo).includes(operation);
  const { open } = yield* readClaims(reachedServers(survey));
  const [holder] = open.filter(({ operation }) => isOwn(operation));
  if (!holder || open.every(({ operation }) => isOwn(operation))) return survey;
  const reached = reachedServers(survey).filter(({ seen: { claim } }) => !claim || isOwn(claim.operation));
  const servers = survey.servers.filter(({ name }) => reached.some(({ node }) => node.name === name));
  return { ...survey, reached, servers, seed: holder.node, fingerprints: fingerprintsOf(reached, servers) };
}

/** After an approval. The old databases do not change, so the seed stays, and only the operation is proven again. */
export function* surveyApprovedUndo(operation: string, planned: Undo, request: SurveyRequest): Planning<OwnSurvey> {
  const found = yield* surveyCluster({ ...request, movesData: !!planned.rebuilds });
  // The servers that are freed need not include one with etcd.
  const survey = { ...found, findings: found.findings.filter(({ code }) => !planned.onlyFree || code !== 'no-seed') };
  const choices = { undo: planned };
  if (survey.findings.some(isError) || hasDisrupted(survey.servers, operation)) return { survey, choices };
  const { undo, findings } = yield* findUndo(survey, planned);
  if (undo.harmless === planned.harmless && !!undo.rebuilds === !!planned.rebuilds)
    return { survey, choices, findings };
  const message = `this plan no longer fits what operation ${planned.operation} has done`;
  return { survey, choices, findings: [error('plan-outdated', message, 'Start a new undo.')] };
}

/** A rebuild has the server with the newest old database as its seed. */
function* chooseSeed(
  survey: Survey,
  request: SurveyRequest,
  { undo, kept, damagedLogs }: UndoProof,
): Planning<OwnSurvey> {
  const datastore = datastoreAfter(undo);
  const databases = yield* compareDatabases({
    datastore,
    servers: survey.reached.filter(({ node }) => undo.members[node.name] !== null || undo.sqlite?.includes(node.name)),
    keptIn: Object.fromEntries(Object.entries(kept).map(([name, { database }]) => [name, database])),
    token: request.token,
    damagedLogs,
  });
  const asBefore = survey.servers.map((server) => ({
    ...server,
    member: undo.members[server.name] ?? null,
    etcd: kept[server.name]?.database ? { silent: 'its old database is not in use' } : server.etcd,
  }));
  const { seed = '', findings } = chooseSurvivor(asBefore.sort(initNodeFirst), databases, request.seed);
  const database = usableData(databases[seed]);
  if (!database) return { survey, findings };

  // A server that has not been reset or wiped yet says nothing of the restored cluster.
  const restored = survey.reached.filter(({ node }) => kept[node.name]?.database ?? undo.sqlite?.includes(node.name));
  const losses =
    database.keys && restored.length ? yield* compareWithOldData({ servers: restored, entries: database.keys }) : [];
  const again = yield* surveyCluster({ ...request, seed, movesData: true });
  return {
    survey: { ...again, databases },
    losses,
    choices: { databaseBytes: database.bytes },
    findings: [...findings, ...(yield* seedAgentTokenProblems(again, kept[seed]?.passwords))],
  };
}

/**
 * There are two ways on from putting the files back: to rebuild, which runs from the first reset to the last wipe or
 * rejoin, or to start the servers. Gives the steps of the way that is not taken.
 */
export function unusedSteps(steps: BoundStep[], undo: Undo | undefined): Map<string, string> {
  const skipping = (some: BoundStep[], why: string) => new Map(some.map(({ id }) => [id, why]));
  if (undo?.harmless) {
    const rest = steps.filter((step) => !does('asks-approval')(step));
    return skipping(rest, undo.onlyFree ? 'it only frees the cluster' : 'there is no data to put back');
  }
  const from = steps.findIndex(does('resets'));
  const last = steps.findLastIndex(does('moves-data', 'adds-member'));
  if (from < 0) return new Map();
  if (!undo?.rebuilds)
    return skipping(steps.slice(from, last + 1), 'not needed, because no restored cluster has served');
  const hasJoined = steps[last]?.effects.includes('adds-member');
  return skipping(hasJoined ? steps.slice(last + 1).filter(does('starts')) : [], 'the steps above start the servers');
}

function lossOf({ operation, harmless, rebuilds, sqlite }: Undo): string[] {
  const setAside = `Every change made to the cluster since operation ${operation} moved its data is set aside.`;
  const rebuilt =
    'The restored cluster may have served, so the cluster is rebuilt from the old database of the seed. Writes that had not reached that database when it stopped do not come back.';
  // The one server of SQLite had every write.
  return harmless ? [] : rebuilds && !sqlite?.length ? [setAside, rebuilt] : [setAside];
}
