import * as declared from '../../core/actions/list.js';
import { describeRecommendation, memberTable } from '../../core/doctor/describe.js';
import { info } from '../../core/finding.js';
import { examine } from '../doctor/examine.js';
import { onWorker } from '../steps/activity.js';

export const diagnose = onWorker(declared.diagnose, async ({ operation, ...context }) => {
  const { facts, findings, recommended } = await examine(context, operation.cluster);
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
});
