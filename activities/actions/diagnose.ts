import * as declared from '../../core/actions/list.js';
import { memberTable } from '../../core/doctor/describe.js';
import { info } from '../../core/finding.js';
import { describeNext } from '../../core/run/advice.js';
import { onWorker } from '../steps/activity.js';

export const diagnose = onWorker(declared.diagnose, async ({ operation: { cluster }, ...context }, { advise }) => {
  const { facts, advice } = await advise(context, cluster);
  const members = info('members', advice.verdict.summary, 'Nothing.', { evidence: memberTable(facts) });
  if (!advice.recommended) return [...advice.findings, members];
  const { runbook, inputs, takeOver } = advice.recommended;
  const input = JSON.stringify({ cluster: cluster.name, inputs, takeOver: takeOver || undefined });
  const [remedy, evidence] = [`Start that workflow type with ${input}`, describeNext(advice, 'Run:  ')];
  return [...advice.findings, info('recommended', `run ${runbook}`, remedy, { evidence }), members];
});
