import { Context as Activity } from '@temporalio/activity';
import { error, Fault, messageOf } from '../../core/finding.js';
import type { ReachedCluster } from '../../core/host/observation.js';
import type { RunState } from '../../core/run/state.js';
import { OPEN_RUNS } from '../../core/run/temporal.js';
import { stem } from '../../core/snapshots/copies.js';
import { queryIfReplays, readHistory } from '../observe/history.js';
import { readPlanOn } from '../observe/past-operations.js';
import type { Context } from '../session.js';

/** The names, without `.zip`, of the snapshots of operations that hold a claim. Their runs may be elsewhere. */
export async function claimedSnapshots({ session }: Context, { servers }: ReachedCluster): Promise<string[]> {
  const names = servers.map(async ({ node, seen: { claim } }) => {
    if (!claim) return [];
    const { snapshot } = (await readPlanOn(session, node, claim.operation)).operation;
    return snapshot ? stem(snapshot.name) : [];
  });
  return (await Promise.all(names)).flat();
}

/** The same for the open runs on this Temporal, of any cluster. */
export async function runsSnapshots(cluster: string): Promise<string[]> {
  const { client, info } = Activity.current();
  const unsure = (message: string, cause?: unknown) =>
    new Fault(error('snapshot-in-use', message, 'Prune again once that run has ended.'), true, { cause });
  const names = [];
  for await (const { workflowId } of client.workflow.list({ query: OPEN_RUNS })) {
    if (workflowId === info.workflowExecution?.workflowId) continue;
    const handle = client.workflow.getHandle(workflowId);
    const ask = async () => (await queryIfReplays<RunState>(handle, 'status')) ?? (await readHistory(handle)).run;
    const run = await client.withDeadline(Date.now() + 10_000, ask).catch((thrown: unknown) => {
      throw unsure(`run ${workflowId} does not say which snapshot it uses: ${messageOf(thrown)}`, thrown);
    });
    if (run.cluster === cluster && run.state === 'planning')
      throw unsure(`run ${workflowId} may be choosing a snapshot`);
    if (run.snapshot) names.push(stem(run.snapshot.name));
  }
  return names;
}
