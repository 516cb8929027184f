import { isSeen, type Observation } from '../host/observation.js';
import { unknown, type Condition, type Verdict } from './condition.js';
import { DATA_CONDITIONS } from './data.js';
import { ETCD_CONDITIONS } from './etcd.js';
import { HOST_CONDITIONS } from './host.js';

const TABLE = { ...HOST_CONDITIONS, ...ETCD_CONDITIONS, ...DATA_CONDITIONS };

/** A condition is named as a runbook's `expect` spells it: `subject: value`. */
export type ConditionName = keyof typeof TABLE;

export const CONDITIONS: Record<ConditionName, Condition> = TABLE;

export const CONDITION_NAMES = Object.keys(TABLE) as ConditionName[];

export const subjectOf = (name: string) => name.replace(/: .*/, '');

/** One condition on some nodes. */
export interface Expectation {
  condition: ConditionName;
  nodes: string[];
}

export interface Result extends Verdict {
  condition: ConditionName;
  node: string;
}

export function evaluate(observation: Observation, expectations: Expectation[]): Result[] {
  return expectations.flatMap(({ condition, nodes }) =>
    nodes.map((name) => {
      const node = observation.nodes.find((candidate) => candidate.name === name);
      const verdict =
        node && isSeen(node)
          ? CONDITIONS[condition].test(observation, node)
          : unknown(node?.problem.message ?? 'not observed');
      return { condition, node: name, ...verdict };
    }),
  );
}
