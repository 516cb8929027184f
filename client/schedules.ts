import { status } from '@grpc/grpc-js';
import {
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type Client,
  type ScheduleDescription,
} from '@temporalio/client';
import type { Schedule } from '../core/cluster/schedules.js';
import type { Tie } from '../core/cluster/ties.js';
import { ignore, messageOf, UsageFault } from '../core/finding.js';
import type { RunRequest } from '../core/run/request.js';
import { TASK_QUEUE } from '../core/run/temporal.js';
import { namesOf, unique } from '../core/text.js';
import { invalid } from '../core/yaml-source.js';
import { keepSecrets } from '../worker/schedule-secrets.js';
import { sharedTemporal } from '../worker/temporal-settings.js';

/** No cluster's or schedule's name has a colon, and no other schedule is ever touched. */
export const scheduleId = (cluster: string, name: string) => `requorum:${cluster}:${name}`;

export type Known = Awaited<ReturnType<typeof knownSchedules>>[number];

export async function knownSchedules(client: Client) {
  const known = [];
  for await (const { scheduleId: id } of client.schedule.list()) {
    const [, cluster, name] = /^requorum:([^:]+):([^:]+)$/.exec(id) ?? [];
    if (cluster && name) known.push({ id, cluster, name });
  }
  return known.sort((a, b) => a.id.localeCompare(b.id));
}

/** Temporal's list lags, so it may name one that has gone. */
export const unlessGone = <T>(call: Promise<T>) => call.catch(ignore(ScheduleNotFoundError));

/** Returns the ids of those that were there. */
export async function deleteSchedules(client: Client, ids: string[]): Promise<string[]> {
  const removed = [];
  for (const id of unique(ids)) {
    const deleted = client.schedule.getHandle(id).delete();
    if (await unlessGone(deleted.then(() => true))) removed.push(id);
  }
  return removed;
}

/** All of a cluster's, with the secrets that were kept for them. Temporal's list may still lack those in `names`. */
export async function removeSchedules(client: Client, cluster: string, names: string[] = []): Promise<string[]> {
  const listed = (await knownSchedules(client)).filter((one) => one.cluster === cluster);
  const ids = [...namesOf(listed), ...names].map((name) => scheduleId(cluster, name));
  const removed = await deleteSchedules(client, ids);
  if (!sharedTemporal()) keepSecrets(cluster, undefined);
  return removed;
}

/** What the cluster file said. Temporal keeps a cron line only in a form of its own. */
export const sourceOf = ({ action }: ScheduleDescription) => action.memo?.source as Omit<Schedule, 'at'> | undefined;

/** A pause, and its note, stay as they are. */
export async function putSchedule(client: Client, cluster: string, tiedTo: Tie, { at, ...source }: Schedule) {
  const { name, runbook, cron, timezone = 'UTC', inputs } = source;
  const id = scheduleId(cluster, name);
  const wanted = {
    spec: { cronExpressions: [cron.trim()], timezone },
    // Of the runs that were missed, at most one is made up, and only within the hour.
    policies: { overlap: 'SKIP', catchupWindow: '1h' } as const,
    action: {
      type: 'startWorkflow' as const,
      workflowType: runbook,
      workflowId: `${cluster}-${name}`,
      taskQueue: TASK_QUEUE,
      args: [{ cluster, inputs, tiedTo, by: `schedule ${id}` } satisfies RunRequest],
      memo: { cluster, state: 'planning', source },
    },
  };
  try {
    const created = await client.schedule.create({ scheduleId: id, ...wanted }).catch(ignore(ScheduleAlreadyRunning));
    if (created) return 'created';
    const handle = client.schedule.getHandle(id);
    const before = sourceOf(await handle.describe());
    // It is updated even if the cluster file is unchanged, since somebody may have edited it in Temporal.
    await handle.update(({ state }) => ({ ...wanted, state }));
    return JSON.stringify(before) === JSON.stringify(source) ? 'unchanged' : 'updated';
  } catch (thrown) {
    const { cause } = thrown as Error;
    const why = isGrpcServiceError(cause)
      ? cause.code === status.INVALID_ARGUMENT && cause.details
      : thrown instanceof TypeError && messageOf(thrown);
    throw why
      ? new UsageFault(invalid(at, `Temporal does not take this schedule: ${why}`, 'Correct it, and apply again.'))
      : thrown;
  }
}
