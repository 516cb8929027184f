import { Context as Activity } from '@temporalio/activity';
import type { ReachedCluster } from '../../core/host/observation.js';
import { error, Fault, messageOf } from '../../core/finding.js';
import type { RunState } from '../../core/run/state.js';
import { OPEN_RUNS } from '../../core/run/temporal.js';
import { stem } from '../../core/snapshots/copies.js';
import { queryIfReplays, readHistory } from '../observe/history.js';
import { readPlanOn } from '../observe/past-operations.js';
import type { Context } from '../session.js';

/** Those of the operations that hold a server, which may be on another Temporal, or have no run. Without `.zip`. */
export async function claimedSnapshots({ session }: Context, { servers }: ReachedCluster): Promise<string[]> {
  const names = servers.map(async ({ node, seen: { claim } }) => {
    if (!claim) return [];
    const { snapshot } = (await readPlanOn(session, node, claim.operation)).operation;
    return snapshot ? stem(snapshot.name) : [];
  });
  return (await Promise.all(names)).flat();
}

/** Those of the open runs on this Temporal, of any cluster. */
export async function runsSnapshots(cluster: string): Promise<string[]> {
  const { client, info } = Activity.current();
  const unsure = (message: string) =>
    new Fault(error('snapshot-in-use', message, 'Prune again once that run has ended.'), true);
  const names = [];
  for await (const { workflowId } of client.workflow.list({ query: OPEN_RUNS })) {
    if (workflowId === info.workflowExecution?.workflowId) continue;
    const handle = client.workflow.getHandle(workflowId);
    const ask = async () => (await queryIfReplays<RunState>(handle, 'status')) ?? (await readHistory(handle)).run;
    const run = await client.withDeadline(Date.now() + 10_000, ask).catch((thrown: unknown) => {
      throw unsure(`run ${workflowId} does not say which snapshot it uses: ${messageOf(thrown)}`);
    });
    if (run.cluster === cluster && run.state === 'planning')
      throw unsure(`run ${workflowId} may be choosing a snapshot`);
    if (run.snapshot) names.push(stem(run.snapshot.name));
  }
  return names;
}
