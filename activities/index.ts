import { Context as Activity } from '@temporalio/activity';
import type { z } from 'zod';
import { UsageFault } from '../core/finding.js';
import type { Batch, Operation, Plan } from '../core/plan/plan.js';
import type { RecordRequest } from '../core/recording/workflow.js';
import type { Advice } from '../core/run/advice.js';
import type { Notification } from '../core/run/notification.js';
import { inputsOf, resumeRequest, runRequest, type RunRequest } from '../core/run/request.js';
import { requireSafeOrder } from '../core/runbook/order.js';
import * as list from './actions/list.js';
import { readHandover } from './observe/other-runs.js';
import { record } from './recording/record.js';
import type { Runner } from './runner.js';
import { advise } from './runs/advise.js';
import type { Archive, Question } from './runs/archive.js';
import { askedCluster, hasWebhook, scheduledCluster, webhookOf, type Names } from './runs/find-cluster.js';
import { finish } from './runs/finish.js';
import { notify } from './runs/notify.js';
import { owedByRun } from './runs/owed-by-run.js';
import { preflight, recheck } from './runs/preflight.js';
import { reopen } from './runs/reopen.js';
import type { Context } from './session.js';
import type { StepRequest, Tools } from './steps/activity.js';
import { check } from './steps/check.js';
import { claim, type Claimant } from './steps/claims.js';
import { noteOwed } from './steps/notes.js';
import { perform, type StepAnswer } from './steps/perform.js';
import type { Unconfirmed } from './steps/receipts.js';
import { untilIdle } from './steps/settle.js';

/** Each action that has side effects is an activity of its name. */
export type ActionActivities = Record<string, (request: StepRequest) => Promise<StepAnswer>>;

interface PreflightRequest {
  runbook: string;
  /** The workflow's input, as it was typed. */
  request: unknown;
  operation: string;
  owner: string;
  scheduled?: boolean;
  run?: { id: string; startedAt: string };
}

function parseInput<T>(schema: z.ZodType<T>, typed: unknown, example: string): T {
  const { data, error: problem } = schema.safeParse(typed);
  if (!problem) return data;
  const evidence = problem.issues.map(({ path, message }) => [...path, message].join(': '));
  const remedy = `Give one JSON value, such as ${example}.`;
  throw UsageFault.of('invalid-input', "the run's input has the wrong shape", remedy, { evidence });
}

export interface WorkerParts extends Pick<Tools, 'findEtcd'>, Names {
  runner: Runner;
  archive: Archive;
  hasSearchAttributes: boolean;
  /** A run's address in the web UI, where that is known. */
  linkTo(this: void, id: string): string | undefined;
}

export function createActivities(tools: WorkerParts) {
  const { catalog, runner, archive, hasSearchAttributes, linkTo } = tools;
  const activity =
    <Args extends unknown[], Result>(body: (context: Context, ...args: Args) => Promise<Result>) =>
    (...args: Args) =>
      runner.run((context) => body(context, ...args));

  const byName = new Map(Object.values(list).map((one) => [one.action.name, one]));
  const actions: ActionActivities = {};
  for (const [name, one] of byName)
    actions[name] = (request) =>
      runner.run(
        (context) => perform(one, context, request, { findEtcd: tools.findEtcd, preflight, advise }),
        request.outlastsAbort,
      );

  return {
    ...actions,
    preflight: activity(
      async (context, { runbook: type, request: typed, ...origin }: PreflightRequest): Promise<Plan> => {
        const request = parseInput(runRequest, typed, '{"cluster": "prod", "inputs": {"snapshot": "latest"}}');
        const runbook = catalog.readRunbook(catalog.pathOf('runbook', request.file ?? type));
        requireSafeOrder(runbook);
        const cluster = origin.scheduled
          ? await scheduledCluster(context.session, tools, request)
          : askedCluster(tools, request);
        return preflight(context, { cluster, runbook, inputs: inputsOf(request), ...origin });
      },
    ),
    reopen: activity(async (context, typed: unknown, owner: string) => {
      const request = parseInput(resumeRequest, typed, '{"cluster": "prod"}');
      const cluster = askedCluster(tools, request);
      const owed = request.operation ? await owedByRun(request.operation, cluster.name) : undefined;
      return owed ?? reopen(context, cluster, request, owner);
    }),
    advise: activity(async (context, asked: Pick<RunRequest, 'cluster' | 'servers'>): Promise<Advice> => {
      const asker = Activity.current().info.workflowExecution?.workflowId;
      // The session knows hosts by name, and a Plan's names may be another cluster file's.
      context.session.reset();
      const { advice } = await advise(context, askedCluster(tools, asked), asked.cluster, asker).finally(() =>
        context.session.reset(),
      );
      // The warnings are about other days, and a large cluster has too many for a history.
      return { ...advice, findings: advice.findings.filter(({ severity }) => severity !== 'warning') };
    }),
    readHandover: activity((_context, id: string) => readHandover(id)),
    searchable: () => Promise.resolve(hasSearchAttributes),
    // Preflight reports a cluster file that cannot be read, whatever the reason, so this must not fail first.
    hasWebhook: (cluster: string) =>
      Promise.resolve(cluster)
        .then((name) => hasWebhook(tools, name))
        .catch((error: unknown) => void Activity.current().log.warn('The webhook was not looked up', { error }))
        .then(Boolean),
    notify: activity(async (context, cluster: string, news: Notification) => {
      const url = webhookOf(tools, cluster, !!news.schedule);
      if (url) await notify(context, url, { ...news, url: linkTo(news.id) ?? null });
    }),
    archive: activity(() => {
      const { client, info } = Activity.current();
      const { workflowId = '', runId = '' } = info.workflowExecution ?? {};
      return archive.keep(client, workflowId, runId);
    }),
    askArchive: activity((_context, question: Question) => Promise.resolve(archive.answer(question))),
    record: (request: RecordRequest) => runner.run((context) => record(context, request), true),
    recheck: activity(recheck),
    claim: activity((context, plan: Plan, claimant: Claimant) => {
      archive.noteOpen(plan.operation.owner);
      return claim(context, plan, claimant);
    }),
    check: activity((context, operation: Operation, batch: Batch, unconfirmed?: Unconfirmed[]) =>
      check(context, operation, batch, byName.get(batch.action), unconfirmed),
    ),
    noteOwed: activity(noteOwed),
    settle: activity(untilIdle),
    finish: activity(finish),
  };
}

export type Activities = ReturnType<typeof createActivities>;
