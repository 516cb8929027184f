// The steps of a move share what the inspection of the backup has chosen, and one survey of the downstream nodes.
import { z } from 'zod';
import { error, Fault, isError, type Finding } from '../../finding.js';
import type { ReachedNode } from '../../host/observation.js';
import type { WantedChart } from '../../kubernetes/chart-index.js';
import { observable, type Planning } from '../../plan/rounds.js';
import type { Move, Pinned } from '../../rancher/move.js';
import { isOnTheWay, isRepairable, notWorking, type NodeAgent } from '../../rancher/verdict.js';
import type { BoundStep, Draft, StepPlan } from '../action.js';

export interface DownstreamNodes {
  pinned: Pinned[];
  agents: NodeAgent[];
  findings: Finding[];
}

export const clusterNames = z.string().describe('Names of cluster files, with commas between.');

/** The nodes of these cluster files that have a rancher-system-agent. */
export const surveyDownstream = observable<string, DownstreamNodes>('downstream nodes');
export const chartProblems = observable<{ servers: ReachedNode[]; chart: WantedChart }, Finding[]>('chart');
/** What is wrong with each node's agent. Undefined if the cluster does not run Rancher. */
export const agentProblems = observable<{ servers: ReachedNode[]; pinned: Pinned[] }, Finding[] | undefined>(
  'node agents',
);

export interface Downstream {
  clusters: Pinned[];
  /** Whether preflight has said what is not checked. */
  hasWarned: boolean;
}

/** The `forLater` of these steps. A `move` is missing where the inspection has refused. */
export interface Shared {
  downstream?: { names: string; nodes: DownstreamNodes };
  inspection?: { move?: Move | undefined };
}

const earlier = ({ steps }: Draft) => steps.map(({ forLater }) => (forLater ?? {}) as Shared);

const inspectionIn = (draft: Draft) => earlier(draft).findLast(({ inspection }) => inspection)?.inspection;

/** Only the first step that asks gets the findings. */
export function* downstreamOf(draft: Draft, names: string) {
  const known = earlier(draft).find(({ downstream }) => downstream?.names === names)?.downstream?.nodes;
  return { names, nodes: known ? { ...known, findings: [] } : yield* surveyDownstream(names) };
}

export function planMove(draft: Draft, more?: (move: Move) => StepPlan): StepPlan<Move> {
  const inspection = inspectionIn(draft);
  if (inspection) return inspection.move ? { ...more?.(inspection.move), planned: inspection.move } : {};
  const remedy = 'Put a step that uses inspect-rancher-backup before it.';
  throw Fault.of('unsafe-order', 'a step moves Rancher with no backup inspected', remedy);
}

/** These charts are installed after the previous Rancher has stopped, when a refusal by Helm would be an outage. */
export function* planChart(draft: Draft, chartOf: (move: Move) => WantedChart | false): Planning<StepPlan<Move>> {
  const { planned } = planMove(draft);
  const chart = planned && chartOf(planned);
  return { planned, findings: chart ? yield* chartProblems({ servers: draft.survey.reached, chart }) : [] };
}

export function* planDownstream(step: BoundStep<{ downstream: string }>, draft: Draft) {
  const downstream = yield* downstreamOf(draft, step.with.downstream);
  const { pinned: clusters, findings } = downstream.nodes;
  const planned: Downstream = { clusters, hasWarned: !!inspectionIn(draft) };
  return { planned, findings, forLater: { downstream } satisfies Shared };
}

/** With Rancher already here, the plan can say what is wrong with each node. */
export function* planRepair(step: BoundStep<{ downstream: string }>, draft: Draft): Planning<StepPlan<Downstream>> {
  const plan = yield* planDownstream(step, draft);
  if (inspectionIn(draft) || plan.findings.some(isError)) return plan;
  const pinned = plan.planned.clusters;
  const problems = yield* agentProblems({ servers: draft.survey.reached, pinned });
  return { ...plan, findings: [...plan.findings, ...graded(problems, pinned)] };
}

function graded(problems: Finding[] | undefined, pinned: Pinned[]): Finding[] {
  if (!problems)
    return [error('rancher-absent', 'this cluster does not run Rancher', 'Give the management cluster with -c.')];
  if (!pinned.some(({ nodes }) => nodes.length)) {
    const remedy = 'Name the files of clusters that Rancher provisioned.';
    return [error('no-node-agents', 'no downstream node has a rancher-system-agent', remedy)];
  }
  const canHelp = problems.some(isRepairable);
  return problems.map((found) => {
    if (isRepairable(found)) return { ...found, severity: 'info', remedy: 'This run repairs that.' };
    return isOnTheWay(found) && !canHelp ? found : notWorking(found);
  });
}
