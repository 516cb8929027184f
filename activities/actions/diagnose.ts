import { describeRecommendation, memberTable } from '../../core/doctor/describe.js';
import { info, type Finding } from '../../core/finding.js';
import { clusterOf } from '../../core/plan/plan.js';
import { examine } from '../doctor/examine.js';
import type { StepRequest } from '../steps/readiness.js';
import type { Context } from '../session.js';

export async function diagnose(context: Context, { operation }: StepRequest): Promise<Finding[]> {
  const { facts, findings, recommended } = await examine(context, clusterOf(operation));
  const input = JSON.stringify({ cluster: operation.cluster.name, inputs: recommended?.inputs });
  return [
    ...findings,
    ...(recommended
      ? [
          info('recommended', `run ${recommended.runbook}`, `Start that workflow type with ${input}`, {
            evidence: describeRecommendation(recommended),
          }),
        ]
      : []),
    info('members', 'what each member sees', 'Nothing.', { evidence: memberTable(facts) }),
  ];
}
