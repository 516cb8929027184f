import { chooseSurvivor } from '../../core/etcd/survivors.js';
import { cannotRebuild } from '../../core/actions/put-back/findings.js';
import { isBeyondWaiver } from '../../core/preflight/waivers.js';
import { findingsOf, type Finding } from '../../core/finding.js';
import type { Undo } from '../../core/plan/plan.js';
import { oldDatabases } from '../observe/survivors.js';
import type { Context } from '../session.js';
import { planUndo, type UndoProof, type UndoRequest } from './plan-undo.js';
import { seedAgentTokenProblems } from './prove-agent-token.js';
import { surveyCluster, type Survey, type SurveyRequest } from './survey.js';

interface UndoSurvey {
  survey: Survey;
  undo?: Undo;
  /** Of the database that the cluster is rebuilt from. */
  databaseBytes?: number | undefined;
  findings: Finding[];
}

/** Surveys the cluster for an undo. One that rebuilds has the server with the newest old database as its seed. */
export async function surveyForUndo(
  context: Context,
  scope: Pick<SurveyRequest, 'nodes' | 'fenced' | 'seed'>,
  request: UndoRequest,
  canRebuild: boolean,
): Promise<UndoSurvey> {
  const survey = await surveyCluster(context, { ...scope, movesData: false });
  if (!survey.servers.length) return { survey, findings: [] };
  let proof: UndoProof;
  try {
    proof = await planUndo(context, survey, request);
  } catch (thrown) {
    return { survey, findings: findingsOf(thrown) };
  }
  const { undo, findings, kept, wayOut } = proof;
  const withWayOut = (found: Finding) =>
    wayOut && ['no-survivor', 'kept-missing'].includes(found.code)
      ? { ...found, remedy: `${found.remedy} ${wayOut}` }
      : found;
  if (undo.rebuilds && !canRebuild) findings.push(cannotRebuild(undo.operation));
  // Reading every database takes long, and would add nothing to a refusal.
  if (!undo.rebuilds || [...survey.findings, ...findings].some(isBeyondWaiver))
    return { survey, undo, findings: findings.map(withWayOut) };

  const databases = await oldDatabases(context, survey.reached, undo.members, (name) => kept[name]?.database);
  const asBefore = survey.servers.map((server) => ({
    ...server,
    member: undo.members[server.name] ?? null,
    etcd: kept[server.name]?.database ? { silent: 'its old database is not in use' } : server.etcd,
  }));
  const { seed = '', findings: choice } = chooseSurvivor(asBefore, databases, scope.seed);
  const held = databases[seed];
  if (!held || 'problem' in held) return { survey, undo, findings: [...findings, ...choice].map(withWayOut) };

  const again = await surveyCluster(context, { ...scope, seed, movesData: true });
  return {
    survey: { ...again, databases },
    undo,
    databaseBytes: held.bytes,
    findings: [...findings, ...choice, ...(await seedAgentTokenProblems(context, again, kept[seed]?.passwords))],
  };
}
