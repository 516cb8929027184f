import type { z } from 'zod';
import type { ConditionName } from '../conditions/index.js';

/** The part that a node plays in one operation. */
export type RunbookRole = 'seed' | 'peer' | 'control-plane' | 'agent';

/** An approval is known to the workflow, not seen on a host. */
export type Fact = ConditionName | 'approval: given';

export interface Need {
  on: 'node' | 'seed' | 'servers';
  fact: Fact;
}

/** All that the planner knows about an action. Its side effects live in the activity of the same name. */
export interface Action<With = unknown> {
  summary: string;
  inputs: z.ZodType<With>;
  /** Whom a step without `nodes` acts on: the seed, nobody, or it must name them. */
  without: 'seed' | 'nobody' | 'invalid';
  /** The nodes that it may act on. */
  parts: readonly RunbookRole[];
  /** `changes` claims the cluster. After `disrupts`, only finishing the operation frees it. */
  effect: 'none' | 'changes' | 'disrupts';
  needs?(inputs: With): Need[];
  gives?(inputs: With): Fact[];
  /** The values that may refer to secrets. */
  secrets?(inputs: With): unknown[];
  /** Subjects, such as `etcd`, of which nothing is known afterwards. */
  takes?: string[];
  /** Its place in the life of the data, which decides where the marker key is written and required. */
  milestone?: 'reset' | 'start' | 'wipe' | 'join' | 'undo';
  /** Whether it is done again, though it finished, while its check has not passed. A person may have undone it. */
  repeats?: 'always' | 'on-resume';
  /** For the action, and again for its check. */
  timeout: string;
  /** Whether the default timeout grows with the snapshot's size. */
  scales?: boolean;
  /** @default 5 */
  attempts?(inputs: With): number;
  /** Whether it works on a cluster that goes on serving, and so leaves out the servers that are not part of it. */
  live?: boolean;
  /** Whether it looks at the cluster for itself, and so also works on one that preflight would refuse. */
  standsAlone?: boolean;
  /** Whether its failure is a verdict, which ends the run: nobody could mend it and resume. */
  endsRun?: boolean;
  /** Why it cannot run on several nodes at once. */
  oneAtATime?: string;
  /** Whether a failure on an agent is a warning. */
  agentsOnlyWarn?: boolean;
  /** What the plan says is lost or disturbed on these nodes. */
  costs?(nodes: string): string;
}

export const action = <With>(declaration: Action<With>) => declaration;

export const DOWN = ['fence: set', 'service: stopped', 'etcd: down'] as const;

export const SERVERS: RunbookRole[] = ['seed', 'peer', 'control-plane'];
export const ANY_NODE: RunbookRole[] = [...SERVERS, 'agent'];

export const needs = (on: Need['on'], ...facts: Fact[]): Need[] => facts.map((fact) => ({ on, fact }));
