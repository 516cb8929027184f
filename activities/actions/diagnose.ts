import * as declared from '../../core/actions/list.js';
import { describeRecommendation, memberTable } from '../../core/doctor/describe.js';
import { info } from '../../core/finding.js';
import { examine } from '../doctor/examine.js';
import { onWorker } from '../steps/activity.js';

export const diagnose = onWorker(declared.diagnose, async ({ operation, ...context }) => {
  const { facts, findings, recommended } = await examine(context, operation.cluster);
  const members = info('members', 'what each member sees', 'Nothing.', { evidence: memberTable(facts) });
  if (!recommended) return [...findings, members];
  const input = JSON.stringify({ cluster: operation.cluster.name, inputs: recommended.inputs });
  const [remedy, evidence] = [`Start that workflow type with ${input}`, describeRecommendation(recommended)];
  return [...findings, info('recommended', `run ${recommended.runbook}`, remedy, { evidence }), members];
});
