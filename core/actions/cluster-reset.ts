import { z } from 'zod';
import { isServer } from '../cluster/cluster-file.js';
import { memberLabel } from '../cluster/members.js';
import { does } from '../effects.js';
import { entryFor, etcdClustersOf } from '../etcd/clusters.js';
import { beyondTheFile } from '../etcd/damaged-log.js';
import { describePosition, type Database } from '../etcd/survivors.js';
import { error, isError, warning, type Finding } from '../finding.js';
import { datastoreOf } from '../host/datastore.js';
import { viewOf } from '../host/observation.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { seedAgentTokenProblems } from '../preflight/agent-token.js';
import { seedsData } from '../preflight/survey.js';
import { workerInside } from '../preflight/worker-inside.js';
import { formatDuration, namesOf } from '../text.js';
import { action, DISRUPTS, DOWN, needs, stages, type BoundStep, type Draft, type StepPlan } from './action.js';
import { unfitForNewData } from './new-data.js';
import { logHasChanged, stagesDatabase } from './stage-database.js';

const isFirst = ({ id }: BoundStep, steps: BoundStep[]) => steps.find(does('resets'))?.id === id;

export const clusterReset = action({
  name: 'cluster-reset',
  summary: "Keep a copy of the seed's data, then reset etcd with the seed as its only member",
  inputs: z.strictObject({ from: z.enum(['staged', 'current']) }),
  effects: [...DISRUPTS, 'moves-data', 'resets'],
  runsOn: ['seed'],
  timeout: '15m',
  timeoutGrowsWithSize: true,
  attempts: () => 3,
  runsOnlyOwnScripts: true,

  needs: ({ from }) => [
    ...needs('node', 'approval: given', from === 'current' ? 'database: current' : 'snapshot: staged'),
    ...needs('servers', ...DOWN),
  ],
  gives: ({ from }) => (from === 'current' ? ['etcd: down'] : ['etcd: down', 'data: snapshot']),
  implies: ({ nodes }) => ({
    nodes: nodes.filter(({ runbookRole }) => runbookRole === 'peer'),
    holds: 'member: absent',
    ends: 'database: current',
  }),
  order({ nodes, after }, known) {
    const stale = nodes.filter((node) => !known.atEnd(node).some((fact) => fact.startsWith('database: ')));
    if (!stale.length || after.some(does('resets'))) return [];
    const names = namesOf(stale).join(', ');
    const message = `leaves ${names} with old data, which could form a second cluster, and no later step wipes it`;
    return [{ message, remedy: 'Add wipe-db and rejoin steps on peers.', onlyWithPeers: true }];
  },

  scope: (step, steps) => ({ movesData: true, trustsSeed: step.with.from === 'current' && isFirst(step, steps) }),
  plansAgain: true,
  *plan(step, draft) {
    const { survey, steps, choices } = draft;
    if (!isFirst(step, steps)) return {};
    const { hasMembers, label } = datastoreOf(choices);
    if (!hasMembers && step.with.from === 'current') return { skip: `${label} has no members to reset` };
    const data = seedsData(survey);
    if (data?.fileOnly && step.with.from === 'current') return withoutReplay(step, draft);
    const fileLoss = data ? lossOfLog(survey.seed, data) : [];
    // An undo has proven its own seed, and keeps one copy of its database more.
    if (choices.undo) return { findings: unfitForNewData(draft, 5), losses: fileLoss };
    const isFromCurrent = step.with.from === 'current' || (!choices.snapshot && steps.some(stagesDatabase));
    const findings = [
      ...(isFromCurrent ? yield* seedAgentTokenProblems(survey) : []),
      ...unfitForNewData(draft, 4),
      ...(yield* workerInside(survey.reached)),
      // A server that could not be asked may well be serving.
      ...(survey.findings.some(isError) ? [] : milderRepair(survey.servers, !isFromCurrent)),
    ];
    return {
      findings,
      losses: isFromCurrent && fileLoss.length ? [...fileLoss, ...lossOfOthers(draft)] : lossOf(draft, isFromCurrent),
    };
  },
  rewrite: (batches, { id, order, with: { from } }, operation) =>
    batches.map((batch) => {
      if (batch.order > order) return { ...batch, reset: { step: id, from, wipes: [] } };
      if (batch.order < order) return batch;
      if (!datastoreOf(operation).hasMembers)
        return {
          ...batch,
          summary: "Move the server's database and credentials aside, then put the prepared database in their place",
        };
      const summary =
        "Move the seed's data aside, then restore the prepared snapshot with the seed as etcd's only member";
      return from === 'staged' ? { ...batch, summary } : batch;
    }),
});

/** A reset from the seed's own data replays its log. With a damaged one, only a restore of the database file is left. */
function withoutReplay({ id }: BoundStep, { steps, survey, approved }: Draft): StepPlan {
  const { seed } = survey;
  if (approved) return { findings: [logHasChanged(seed, true)] };
  const later = steps.slice(steps.findIndex((step) => step.id === id) + 1);
  const [staging, restoring] = later.filter((step) => stages(step) || does('moves-data', 'starts')(step));
  const restores = restoring && does('resets')(restoring) && restoring.gives.includes('data: snapshot');
  if (staging && stagesDatabase(staging) && restores) return { skip: `the write-ahead log of ${seed} is damaged` };
  const message = `the write-ahead log of ${seed} is damaged, so a reset from its current data would fail`;
  const remedy = 'Run recover-quorum, which restores its database file.';
  return { findings: [error('database-damaged', message, remedy, { node: seed })] };
}

const hasOneServer = ({ cluster }: Draft) => cluster.nodes.filter(isServer).length === 1;

const lossOfLog = (seed: string, data: Database) =>
  data.fileOnly
    ? [
        `The write-ahead log of ${seed} is damaged. Its database file is whole, and all that it has is kept: ${describePosition(data)}.`,
        beyondTheFile(data.fileOnly),
      ]
    : [];

const lossOfOthers = (draft: Draft) => (hasOneServer(draft) ? [] : ['Writes that had not reached the seed are lost.']);

function lossOf(draft: Draft, isFromCurrent: boolean): string[] {
  const { snapshot, changesSince = [] } = draft.choices;
  if (!snapshot && isFromCurrent && hasOneServer(draft)) return ["All the data in the server's database is kept."];
  if (!snapshot)
    return isFromCurrent
      ? ['Writes that had not reached the seed are lost. Everything that the seed has is kept.']
      : ['Every change to the cluster after the snapshot that this run saves is lost.'];
  const age = formatDuration(draft.now - Date.parse(snapshot.createdAt));
  return [
    `The snapshot is ${age} old: every change to the cluster since ${snapshot.createdAt} is lost.`,
    ...changesSince,
    'Volumes, and anything outside the cluster, are not turned back: they stay as they are now.',
  ];
}

/** People have rolled a whole cluster back to mend one server. */
export function milderRepair(servers: SurveyedServer[], isFromSnapshot: boolean): Finding[] {
  const [etcdCluster, another] = etcdClustersOf(servers);
  if (!etcdCluster || another) return [];
  const down = etcdCluster.members.filter(({ id }) => !etcdCluster.servers.some((server) => viewOf(server)?.id === id));
  // Data that was deleted is a good reason to restore a cluster that is in perfect health.
  if (isFromSnapshot && !down.length) return [];
  const evidence = down.map(
    (member) =>
      `${servers.find((server) => entryFor(etcdCluster, server) === member)?.name ?? memberLabel(member)} does not serve`,
  );
  const remedy =
    'If only one member is broken, "requorum doctor -c CLUSTER" names a repair with no outage and no loss.';
  return [warning('quorum-intact', 'etcd still has quorum', remedy, { evidence })];
}
