import type { Client } from '@temporalio/client';
import { readCluster } from '../activities/source-files.js';
import { storedPlanIn } from '../activities/observe/history.js';
import { undefinedOn } from '../core/expected-errors.js';
import { Fault } from '../core/finding.js';
import { hasEnded, type Phase } from '../core/run/state.js';
import { OPEN_RECORDINGS, OPEN_RUNS } from '../core/run/temporal.js';
import { secretRefsIn } from '../core/secrets.js';
import { unique } from '../core/text.js';
import { openBindings, openCatalog } from '../worker/home.js';
import { variablesOfSchedules } from '../worker/schedule-secrets.js';
import { ACCESS_VARIABLES, type VariableUser } from '../worker/service-variables.js';
import { unlessGone } from './schedules.js';

const SETTINGS = ['REQUORUM_ETCD', 'REQUORUM_SSH_CONFIG', ...ACCESS_VARIABLES];

export const secretVariables = (source: unknown) =>
  unique(secretRefsIn(source).flatMap((ref) => ('env' in ref ? ref.env : [])));

/** The variables that a worker needs for these clusters, runbooks or plans. */
export const variablesFor = (...sources: unknown[]) => unique([...SETTINGS, ...secretVariables(sources)]);

/**
 * Those that a run takes from a caller who tells it to go on. An open run keeps what the caller lacks, since its plan
 * was made with that. But unsetting a proxy or an agent may be what mends one that is blocked.
 */
export const variablesToSteer = (state: Phase, variables: string[], env = process.env) =>
  variables.filter((name) => env[name] || hasEnded(state) || (state === 'blocked' && SETTINGS.includes(name)));

/**
 * The open runs, the schedules and the recordings of the embedded service, each with the variables that it reads. The
 * clusters' schedules and the recordings that `reapplied` names are about to get the caller's secrets.
 */
export async function variableUsers(client: Client, steered: string | undefined, reapplied: string[] = []) {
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
    const cluster = String(input?.cluster);
    // These are known even while the cluster's file is broken.
    const stored = variablesOfSchedules(cluster) ?? [];
    const all = unique([...variablesFor(filesOf(cluster, action.workflowType)), ...stored]);
    users.push({
      name: `schedule ${id}`,
      variables: reapplied.includes(cluster) ? SETTINGS : all,
      isSteered: false,
      stored,
    });
  }
  for await (const { workflowId: id, memo } of client.workflow.list({ query: OPEN_RECORDINGS })) {
    const stored = variablesOfSchedules(id) ?? [];
    const variables = reapplied.includes(id) ? SETTINGS : unique([...variablesFor(), ...stored]);
    users.push({ name: `the recording of ${String(memo?.cluster)}`, variables, isSteered: false, stored });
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
