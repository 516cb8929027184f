import { Context as Activity } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import { ignore } from '../../core/finding.js';
import type { Reopened } from '../../core/planner/reopen.js';
import { RESUME } from '../../core/run/temporal.js';
import { readHistory } from '../observe/history.js';

/**
 * A run that changes no host leaves nothing on the servers, so it cannot be continued. But the finally steps that it
 * owes are in its history. Undefined for any other run.
 */
export async function owedByRun(id: string, cluster: string): Promise<Reopened | undefined> {
  const handle = Activity.current().client.workflow.getHandle(id);
  if (!(await handle.describe().catch(ignore(WorkflowNotFoundError)))?.closeTime) return undefined;
  const { plan, run } = await readHistory(handle);
  const { owed = [], values } = run;
  if (!plan || plan.operation.changes || plan.operation.cluster.name !== cluster || !owed.length) return undefined;
  return {
    plan: {
      ...plan,
      // Under its runbook's name it would count as a drill that has passed, say.
      runbook: RESUME,
      summary: `Run the finally steps that ${id} owes.`,
      batches: plan.batches.filter((batch) => batch.finally && owed.includes(batch.step)),
      costs: [],
      findings: [],
      reads: undefined,
    },
    follows: [],
    approved: [],
    disrupted: false,
    owed,
    values,
  };
}
