import type { Client } from '@temporalio/client';
import { readCluster } from '../activities/catalog.js';
import { storedPlanIn } from '../activities/observe/history.js';
import { undefinedOn } from '../core/expected-errors.js';
import { Fault } from '../core/finding.js';
import { OPEN_RUNS } from '../core/run/temporal.js';
import { openBindings, openCatalog } from '../worker/home.js';
import type { VariableUser } from '../worker/service-variables.js';
import { unlessGone } from './schedules.js';
import { variablesFor } from './variables.js';

/** The open runs and the schedules of the embedded service, each with the variables that it reads. */
export async function variableUsers(client: Client, steered: string | undefined): Promise<VariableUser[]> {
  const users: VariableUser[] = [];
  for await (const { workflowId: id, type, memo } of client.workflow.list({ query: OPEN_RUNS })) {
    const plan = storedPlanIn(await client.workflow.getHandle(id).fetchHistory());
    const variables = variablesFor(plan ?? filesOf(memo?.cluster, type));
    users.push({ name: `run ${id}`, variables, isSteered: id === steered });
  }
  for await (const { scheduleId: id } of client.schedule.list()) {
    const action = (await unlessGone(client.schedule.getHandle(id).describe()))?.action;
    if (!action) continue;
    const [input] = (action.args ?? []) as ({ cluster?: unknown } | null)[];
    const variables = variablesFor(filesOf(input?.cluster, action.workflowType));
    users.push({ name: `schedule ${id}`, variables, isSteered: false });
  }
  return users;
}

/** A file that is gone or broken stops its run before any variable is read. */
function filesOf(cluster: unknown, runbook: string): unknown[] {
  const catalog = openCatalog();
  const clusterIn = (path?: string) => path && readCluster(path).cluster;
  return [
    () => clusterIn(catalog.pathOf('cluster', String(cluster))),
    // A schedule stays with the file that it was applied from.
    () => clusterIn(openBindings().recordOf(String(cluster))?.schedules.file),
    () => catalog.readRunbook(catalog.pathOf('runbook', runbook)),
  ].map((read) => undefinedOn<unknown>([Fault], read));
}
