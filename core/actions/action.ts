import { z } from 'zod';
import type { Cluster } from '../cluster/cluster-file.js';
import type { ConditionName } from '../conditions/index.js';
import type { Effect } from '../effects.js';
import type { Finding } from '../finding.js';
import type { Reference } from '../plan/late-values.js';
import type { Batch, Inputs, Operation, Plan, PlannedNode, RunbookRole } from '../plan/plan.js';
import type { Planning } from '../plan/rounds.js';
import type { Scope, Survey, SurveyRequest } from '../preflight/survey.js';
import type { Chosen, NotChosen } from '../snapshots/chosen.js';
import type { SnapshotCopy, StoredNode } from '../snapshots/copies.js';

/** Only the workflow knows of an approval, so that fact is no condition on a host. */
export type Fact = ConditionName | 'approval: given';

export interface Need {
  on: 'node' | 'seed' | 'servers';
  fact: Fact;
}

/** All that the rules of order know of a node. */
export type Participant = Pick<PlannedNode, 'name' | 'runbookRole'>;

/** A runbook's step, with inputs in place of their references. An action knows other steps only by these fields. */
export interface BoundStep<With = unknown> {
  id: string;
  uses: string;
  with: With;
  effects: readonly Effect[];
  /** The nodes that it names by an input, and not by a role. */
  named: string[];
  /** Undefined for a step that runs once, and before the cluster has been surveyed. */
  nodes?: Participant[] | undefined;
  needs: Need[];
  gives: Fact[];
  expect: ConditionName[];
  /** Why it does not run. */
  skip?: string | undefined;
  planned?: unknown;
  forLater?: unknown;
}

/** A step among the others that will run. */
export interface StepInOrder<With> {
  step: BoundStep<With>;
  before: BoundStep[];
  after: BoundStep[];
  nodes: Participant[];
}

export interface OrderProblem {
  /** In words that follow the step's name. */
  message: string;
  remedy: string;
  /** Whether it is no problem on a cluster of one server. */
  onlyWithPeers?: boolean;
}

/** What has been planned so far. */
export interface Draft {
  cluster: Cluster;
  inputs: Inputs;
  /** When planning began, in milliseconds. */
  now: number;
  /** The Plan that is being checked again, after its approval. */
  approved?: Plan | undefined;
  /** Empty for a runbook whose steps all stand alone. */
  survey: Survey;
  /** The steps that will run. Earlier ones have their `planned` and `forLater`. */
  steps: BoundStep[];
  /** The choices that hold for the whole operation. */
  choices: Partial<
    Pick<
      Operation,
      'datastore' | 'snapshot' | 'token' | 'revision' | 'undo' | 'databaseBytes' | 'newServers' | 'objects'
    >
  > & {
    /** The snapshot, or why there is none, where a survey has had to open it before the step that stages it. */
    chosen?: Chosen | NotChosen;
    /** The Nodes in the snapshot that is restored. */
    storedNodes?: StoredNode[];
    /** What has changed in the cluster since that snapshot. */
    changesSince?: string[];
    /** A stored snapshot that a step reads without staging it, and that must not be pruned meanwhile. */
    reads?: SnapshotCopy | undefined;
  };
}

/** What an action adds to the Plan for one step. */
export interface StepPlan<Planned = never> {
  /** For its own activity. It must be small, and hold no secret. */
  planned?: Planned | undefined;
  /** For the planning of later steps. It is not recorded. */
  forLater?: unknown;
  choices?: Draft['choices'];
  /** An error among them refuses the run. */
  findings?: Finding[] | undefined;
  /** The data that is lost, in sentences. A plan says these before its other `costs`. */
  losses?: string[];
  costs?: string[];
  /** Why the step has nothing to do. */
  skip?: string | undefined;
  /** Nodes on which no step may run, and why. */
  leaveOut?: { nodes: string[]; why: string };
}

/** Its `planned` is for the step that has made it. */
export interface OwnSurvey extends StepPlan<unknown> {
  survey: Survey;
  /** Findings that only describe the Plan, and so are no part of a refusal. */
  remarks?: Finding[] | undefined;
  /** The steps that do not run after all, by id, with the reason. */
  skips?: Map<string, string>;
}

/** All that the planner knows about an action. It does no I/O: that is left to the action's activity. */
interface Declaration<With, Planned> {
  /** As a runbook's `uses` has it. */
  name: string;
  summary: string;
  inputs?: z.ZodType<With>;
  /** The shape of what it plans for its activity. A Plan that comes back from the hosts is held to it. */
  planned?: z.ZodType<Planned>;
  effects: readonly Effect[];
  /** Whom a step without `nodes` acts on: the seed, nobody, or it must name them. */
  defaultNodes?: 'seed' | 'nobody' | 'invalid';
  /** The roles of the nodes on which it may run. */
  runsOn?: readonly RunbookRole[];
  /** Why it cannot run on several nodes at once. */
  oneAtATime?: string;
  /** The values that may refer to secrets. */
  secrets?(values: With): unknown[];
  /**
   * How this place in its values takes a field of an earlier step's result, if it does. An action that has this gives
   * a result too, and may be a finally step.
   */
  dataAt?(this: void, at: Reference['at']): 'text' | 'segment' | 'json' | undefined;
  /** What its schema cannot say is wrong with a step as it was written. */
  rejects?(step: { with?: Record<string, unknown>; expect?: object }): (OrderProblem & { path: string[] }) | undefined;
  /** Values that depend on the other steps. */
  defaults?(place: StepInOrder<With>): Partial<With> | undefined;

  // Its rules of order.
  /** What has to hold before it, and what its check then waits for. */
  needs?(values: With): Need[];
  gives?(values: With): Fact[];
  /** Subjects, such as `etcd`, of which nothing is known afterwards. */
  takes?: string[];
  /** What it makes true or untrue beyond what it gives its own nodes, and what no check waits for. */
  implies?(place: StepInOrder<With>): { nodes: Participant[]; holds: Fact; ends?: Fact } | undefined;
  /** Rules that `needs` cannot express. `known` has what is assured of a node before the step, and at the end. */
  order?(place: StepInOrder<With>, known: Record<'before' | 'atEnd', (node: Participant) => Fact[]>): OrderProblem[];

  // Its planning.
  /** What the survey of the cluster has to cover for it. */
  scope?(step: BoundStep<With>, steps: BoundStep[]): Scope;
  /** Takes the place of the usual survey, for an action that has to choose the seed or the steps. */
  survey?(step: BoundStep<With>, draft: Draft, request: SurveyRequest): Planning<OwnSurvey | undefined>;
  /** By server: the drop-in that it will write. The usual survey is then made again, as if they had that. */
  assumes?(step: BoundStep<With>, survey: Survey): Planning<Record<string, string>>;
  /** Decides what the step will do, or refuses it. */
  plan?(step: BoundStep<NoInfer<With>>, draft: Draft): StepPlan<Planned> | Planning<StepPlan<Planned>>;
  /** Whether `plan` runs again after an approval, to refuse what has become unsafe. Its choices stay frozen. */
  plansAgain?: boolean;
  /** What a plan says is lost or disturbed on these nodes. */
  costs?(nodes: string, survey: Survey): string;
  /** Rewrites the batches, as to add checks to later ones. The steps get their turn in the runbook's order. */
  rewrite?(batches: Batch[], step: BoundStep<With> & { order: number }, operation: Operation): Batch[];

  // How it runs.
  /** For the action, and again for its check. */
  timeout: string;
  /** Whether the default timeout grows with the snapshot's size. */
  timeoutGrowsWithSize?: boolean;
  /** @default 5 */
  attempts?(values: With): number;
  /** Whether it is done again, though it finished, while its check has not passed. A person may have undone it. */
  repeats?: 'always' | 'on-resume';
  /** Whether a failure on an agent is a warning. */
  agentsOnlyWarn?: boolean;
  /** Whether it runs only requorum's scripts, on the cluster's own nodes. A take-over then needs no runbook for it. */
  runsOnlyOwnScripts?: boolean;
}

export type Action<With = unknown, Planned = unknown> = Declaration<With, Planned> &
  Required<Pick<Declaration<With, Planned>, 'inputs' | 'runsOn' | 'defaultNodes'>>;

/** By default it takes no values and runs once. If it runs on nodes other than the seed, a step must name them. */
export function action<With = object, Planned = undefined>(own: Declaration<With, Planned>): Action<With, Planned> {
  const { inputs = z.strictObject({}) as z.ZodType<With>, runsOn = [] } = own;
  const onNodes = runsOn.every((role) => role === 'seed') ? 'seed' : 'invalid';
  return { defaultNodes: runsOn.length ? onNodes : 'nobody', ...own, inputs, runsOn };
}

export type ValuesOf<Declared> = Declared extends Action<infer With, unknown> ? With : never;

export const DISRUPTS = ['changes', 'disrupts'] as const;
export const DOWN = ['fence: set', 'service: stopped', 'etcd: down'] as const;

export const SERVERS: RunbookRole[] = ['seed', 'peer', 'control-plane'];
export const ANY_NODE: RunbookRole[] = [...SERVERS, 'agent'];

export const needs = (on: Need['on'], ...facts: Fact[]): Need[] => facts.map((fact) => ({ on, fact }));

export const stages = ({ gives }: BoundStep) => gives.includes('snapshot: staged');

export const subjectsOf = <Node extends Participant>({ on }: Need, own: Node[], all: Node[]) =>
  on === 'node'
    ? own
    : all.filter(({ runbookRole }) => (on === 'seed' ? runbookRole === 'seed' : runbookRole !== 'agent'));

export const leavesServersOut = ({ step, nodes }: Pick<StepInOrder<unknown>, 'step' | 'nodes'>) =>
  nodes.some((node) => node.runbookRole !== 'agent' && !step.nodes?.includes(node));
