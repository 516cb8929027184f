import type { Cluster } from '../../core/cluster/cluster-file.js';
import type { ClusterFacts } from '../../core/doctor/facts.js';
import type { Advice } from '../../core/run/advice.js';
import type { Action } from '../../core/actions/action.js';
import type { Result } from '../../core/conditions/index.js';
import type { Finding } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import type { StepValues } from '../../core/plan/late-values.js';
import type { Batch, Operation, Plan } from '../../core/plan/plan.js';
import type { PlanRequest } from '../../core/planner/planner.js';
import type { StepResult } from '../../core/run/result.js';
import type { EtcdPrograms } from '../../remote/scratch-etcd.js';
import type { Observer } from '../observe/rounds.js';
import type { Context, OperationContext } from '../session.js';
import type { Unconfirmed } from './receipts.js';

export interface StepRequest {
  operation: Operation;
  batch: Batch;
  node: string | null;
  /** When a person last resumed the run, or 0. A later time lets a step that runs once run again. */
  resumedAt: number;
  /** The fields of its result that later steps use. With any, its activity answers with its `output`. */
  fields?: string[];
  /** For its references. */
  values?: StepValues | undefined;
  runDeadline?: string;
  /** From the check that came just before it, if nobody has been waited for since. */
  sight?: string;
  /** From the last check that passed. */
  unconfirmed?: Unconfirmed[];
  /** Whether an attempt that has begun goes on to its end, though the run is aborted or terminated. */
  outlastsAbort?: boolean;
}

/** What only the worker can lend an action. */
export interface Tools {
  /** An etcd that can read a database of this version. */
  findEtcd(this: void, version: string | undefined, progress: (text: string) => void): Promise<EtcdPrograms>;
  preflight(this: void, context: Context, request: PlanRequest): Promise<Plan>;
  advise(this: void, context: Context, cluster: Cluster): Promise<{ facts: ClusterFacts; advice: Advice }>;
}

/** An `output` never leaves the worker: only the fields that are used are taken from it. */
export type Outcome = StepResult | Finding[] | { output: string } | void;

export type BatchContext = OperationContext & { batch: Batch };

/** What a check shares with the work that runs beside it. Its signal aborts when the check ends. */
export interface CheckContext<Planned = unknown> extends BatchContext {
  planned: Planned;
  /** The nodes as the check last saw them, with the claim still held. */
  reached: ReachedNode[];
  /** What the check made of them, once it has. */
  results: Result[];
  /** Each replaces the detail of that result for as long as it does not hold. The newest comes first. */
  explained: Result[];
}

/** An action's side effects. */
export interface Activity<Planned = unknown> {
  action: Action;
  run(context: Context, request: StepRequest, tools: Tools): Promise<Outcome>;
  /** For what only this action's planning asks to have observed. */
  observers?: Observer[];
  /** Work that has to go on while the step's check waits. The check itself only observes. */
  besideCheck?(check: CheckContext<Planned>): Promise<void>;
  /** More evidence, for when the step's needs do not hold. */
  explainNeeds?(this: void, step: BatchContext): Promise<string[]>;
}

export type Extras<Planned> = Omit<Activity<Planned>, 'action' | 'run'>;

/** A step's request, with the types that its action declares. */
export interface WorkerStep<With = unknown, Planned = unknown> extends Context, StepRequest {
  with: With;
  planned: Planned;
}

/** For an action that runs on the worker, and reaches for whatever it needs. */
export const onWorker = <With, Planned>(
  action: Action<With, Planned>,
  act: (step: WorkerStep<With, Planned>, tools: Tools) => Promise<Outcome>,
  extras: Extras<Planned> = {},
): Activity => ({
  ...extras,
  action,
  run: (context, request, tools) =>
    act({ ...context, ...request, with: request.batch.with as With, planned: request.batch.planned as Planned }, tools),
});
