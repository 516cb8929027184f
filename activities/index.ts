import { Context as Activity } from '@temporalio/activity';
import type { z } from 'zod';
import type { ActionName } from '../core/actions/index.js';
import { error, UsageFault } from '../core/finding.js';
import type { Notification } from '../core/run/notification.js';
import { inputsOf, resumeRequest, runRequest } from '../core/run/request.js';
import type { Plan } from '../core/plan/plan.js';
import { requireSafeOrder } from '../core/runbook/order.js';
import { checkCanaries, writeCanary } from './actions/canaries.js';
import { clusterReset } from './actions/cluster-reset.js';
import { diagnose } from './actions/diagnose.js';
import { drain, uncordon } from './actions/drain.js';
import { drill, type DrillTools } from './actions/drill/drill.js';
import { http } from './actions/http.js';
import { killall } from './actions/killall.js';
import { listSnapshots } from './actions/list-snapshots.js';
import { pruneSnapshots } from './actions/prune-snapshots.js';
import { putBack } from './actions/put-back.js';
import { compact, defragment, disarm } from './actions/reclaim.js';
import { rejoin } from './actions/rejoin.js';
import { removeMember } from './actions/remove-member.js';
import { restartPods } from './actions/restart-pods.js';
import { restartService } from './actions/restart-service.js';
import { saveSnapshot } from './actions/save-snapshot.js';
import { shell } from './actions/shell.js';
import { stageDatabase } from './actions/stage-database.js';
import { stageSnapshot } from './actions/stage-snapshot.js';
import { standDown } from './actions/stand-down.js';
import { startService } from './actions/start-service.js';
import { stopService } from './actions/stop-service.js';
import { tidyNodes } from './actions/tidy-nodes.js';
import { wipeDb } from './actions/wipe-db.js';
import type { Archive, Question } from './runs/archive.js';
import { readCluster } from './catalog.js';
import { check } from './steps/check.js';
import { claim } from './steps/claims.js';
import { finish } from './runs/finish.js';
import { kubernetesActivities } from './kubernetes/index.js';
import { notify } from './runs/notify.js';
import { askedCluster, clusterFileOf, scheduledCluster, type Names } from './runs/find-cluster.js';
import { preflight } from './runs/preflight.js';
import { rancherActivities } from './rancher/index.js';
import type { StepRequest } from './steps/readiness.js';
import { recheck } from './preflight/recheck.js';
import { reopen } from './runs/reopen.js';
import type { Runner } from './runner.js';
import type { Context } from './session.js';
import { untilIdle } from './steps/settle.js';
import { performOnHost, type Step } from './steps/step.js';

/** `approval` and `check` have no side effects of their own. */
export type PerformedAction = Exclude<ActionName, 'approval' | 'check'>;

interface PreflightRequest {
  runbook: string;
  /** The workflow's input, as it was typed. */
  request: unknown;
  operation: string;
  owner: string;
  scheduled?: boolean;
}

function parseInput<T>(schema: z.ZodType<T>, typed: unknown, example: string): T {
  const { data, error: problem } = schema.safeParse(typed);
  if (!problem) return data;
  const evidence = problem.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new UsageFault(
    error('invalid-input', "the run's input has the wrong shape", `Give one JSON value, such as ${example}.`, {
      evidence,
    }),
  );
}

export interface Tools extends DrillTools, Names {
  runner: Runner;
  archive: Archive;
  hasSearchAttributes: boolean;
  /** A run's address in the web UI, where that is known. */
  linkTo(this: void, id: string): string | undefined;
}

export function createActivities(tools: Tools) {
  const { catalog, runner, archive, hasSearchAttributes, linkTo } = tools;
  const activity =
    <Args extends unknown[], Result>(body: (context: Context, ...args: Args) => Promise<Result>) =>
    (...args: Args) =>
      runner.run((context) => body(context, ...args));
  const onHost = <With, Result>(act: (step: Step<With>) => Promise<Result>) =>
    activity((context, request: StepRequest) => performOnHost(context, request, act));

  const webhookOf = (name: string, scheduled: boolean) =>
    readCluster(clusterFileOf(tools, name, scheduled)).cluster.notify?.url;

  const actions = {
    'check-canaries': onHost(checkCanaries),
    'cluster-reset': onHost(clusterReset),
    compact: onHost(compact),
    defragment: onHost(defragment),
    diagnose: activity(diagnose),
    disarm: onHost(disarm),
    drain: onHost(drain),
    uncordon: onHost(uncordon),
    drill: activity((context, request: StepRequest) => drill(tools, context, request)),
    http: activity(http),
    killall: onHost(killall),
    'list-snapshots': activity(listSnapshots),
    'prune-snapshots': activity(pruneSnapshots),
    'put-back': onHost(putBack),
    rejoin: onHost(rejoin),
    'remove-member': onHost(removeMember),
    'restart-pods': onHost(restartPods),
    'restart-service': onHost(restartService),
    'save-snapshot': activity(saveSnapshot),
    shell: onHost(shell),
    'stage-database': onHost(stageDatabase),
    'stage-snapshot': onHost(stageSnapshot),
    'stand-down': onHost(standDown),
    'start-service': onHost(startService),
    'stop-service': onHost(stopService),
    'tidy-nodes': onHost(tidyNodes),
    'wipe-db': onHost(wipeDb),
    'write-canary': onHost(writeCanary),
    ...kubernetesActivities(activity),
    ...rancherActivities(activity, catalog),
  } satisfies Record<PerformedAction, unknown>;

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
        return preflight(context, { catalog, cluster, runbook, inputs: inputsOf(request), ...origin });
      },
    ),
    reopen: activity((context, typed: unknown, owner: string) => {
      const request = parseInput(resumeRequest, typed, '{"cluster": "prod"}');
      return reopen(context, askedCluster(tools, request), request, owner, catalog);
    }),
    searchable: () => Promise.resolve(hasSearchAttributes),
    hasWebhook: (cluster: string) =>
      Promise.resolve(cluster)
        .then((name) => webhookOf(name, false) ?? webhookOf(name, true))
        .then(Boolean, () => false),
    notify: activity(async (context, cluster: string, news: Notification) => {
      const url = webhookOf(cluster, !!news.schedule);
      if (url) await notify(context, url, { ...news, url: linkTo(news.id) ?? null });
    }),
    archive: activity(() => {
      const { client, info } = Activity.current();
      return archive.keep(client, info.workflowExecution!.workflowId, info.workflowExecution!.runId);
    }),
    askArchive: activity((_context, question: Question) => Promise.resolve(archive.answer(question))),
    recheck: activity(recheck),
    claim: activity(claim),
    check: activity(check),
    settle: activity(untilIdle),
    finish: activity(finish),
  };
}

export type Activities = ReturnType<typeof createActivities>;
