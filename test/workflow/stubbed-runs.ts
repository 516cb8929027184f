// The built workflow on a real Temporal server, with activities that only note their calls.
import { fileURLToPath } from 'node:url';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, expect, vi, type Mock } from 'vitest';
import type { StepRequest } from '../../activities/steps/activity.js';
import { error } from '../../core/finding.js';
import type { Batch, Operation, Plan } from '../../core/plan/plan.js';
import type { Command } from '../../core/run/messages.js';
import type { Notification } from '../../core/run/notification.js';
import type { Phase, RunState } from '../../core/run/state.js';
import { temporalProgram } from '../../worker/temporal-program.js';

const taskQueue = 'stubbed';
const BUNDLE = fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url));
const ACTIONS = `stage-snapshot stop-service killall cluster-reset start-service tidy-nodes wipe-db rejoin
  restart-service list-snapshots save-snapshot shell http`.split(/\s+/);

export const PASSED = { report: { state: 'passed', results: [], members: [] }, findings: [] };

/** `act` stands for every action's activity. */
const defaultsFor = (plan: Plan) => ({
  preflight: (): unknown => plan,
  reopen: (): unknown => ({ plan, follows: [], approved: [], disrupted: false }),
  readHandover: (): unknown => ({ pauses: false, disrupted: false }),
  notify: (() => undefined) as (cluster: string, news: Notification) => unknown,
  recheck: (): unknown => plan.fingerprints,
  claim: (): unknown => undefined,
  act: (() => undefined) as (request: StepRequest) => unknown,
  check: (() => PASSED) as (operation: Operation, batch: Batch) => unknown,
  settle: (): unknown => [],
  noteOwed: (): unknown => [],
  finish: (): unknown => ({ findings: [], disrupted: false, unfinished: false }),
  advise: (): unknown => undefined,
  archive: (): unknown => undefined,
});
type Stubs = ReturnType<typeof defaultsFor>;

let environment: TestWorkflowEnvironment;
const runs = new Map<string, StubbedRun>();

/** One server and one worker for the tests of this file. */
export function useTemporal() {
  let worker: Worker | undefined;
  let working: Promise<void> | undefined;
  beforeAll(async () => {
    Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: 'ERROR' } } });
    vi.stubEnv('TEMPORAL_VERSION_CHECK_DISABLED', '1');
    environment = await TestWorkflowEnvironment.createLocal({
      server: {
        executable: { type: 'existing-path', path: await temporalProgram(console.error) },
        extraArgs: ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
      },
    });
    const names = [
      'preflight',
      'reopen',
      'readHandover',
      'notify',
      'recheck',
      'claim',
      'check',
      'settle',
      'noteOwed',
      'finish',
      'advise',
      'archive',
    ] as const;
    worker = await Worker.create({
      connection: environment.nativeConnection,
      taskQueue,
      workflowBundle: { codePath: BUNDLE },
      // An activity hears of its cancellation only in the answer to a heartbeat.
      maxHeartbeatThrottleInterval: 100,
      activities: {
        searchable: async () => false,
        hasWebhook: async (cluster: string) => cluster === 'watched',
        ...Object.fromEntries(names.map((name) => [name, stubbed(name)])),
        ...Object.fromEntries(ACTIONS.map((name) => [name, stubbed('act')])),
      },
    });
    working = worker.run();
  });
  afterAll(async () => {
    worker?.shutdown();
    await working;
    await environment?.teardown();
  });
}

const stubbed =
  (name: keyof Stubs) =>
  async (...args: unknown[]) => {
    const activity = Context.current();
    const id = activity.info.workflowExecution?.workflowId ?? '';
    // A schedule adds the time to the id.
    const run = runs.get(/run\d+/.exec(id)?.[0] ?? '');
    if (!run) throw new Error(`no test has started ${id}`);
    if (name !== 'notify') run.id = id;
    run.calls.push(labelOf(name, args));
    const heartbeat = setInterval(() => activity.heartbeat(), 100);
    const cancelled = activity.cancelled.catch((thrown) => {
      run.isCancelled = true;
      if (!(args[0] as StepRequest | undefined)?.outlastsAbort) throw thrown;
      return new Promise(() => undefined);
    });
    try {
      return await Promise.race([cancelled, (run.stubs[name] as Mock)(...args)]);
    } finally {
      clearInterval(heartbeat);
    }
  };

function labelOf(name: keyof Stubs, args: unknown[]) {
  if (name === 'check') return `check ${(args[1] as Batch).step}`;
  if (name !== 'act') return name;
  const { batch, node } = args[0] as StepRequest;
  return node ? `${batch.step} ${node}` : batch.step;
}

const eventually = <T>(look: () => T | Promise<T>) => vi.waitFor(look, { timeout: 30_000, interval: 50 });

export class StubbedRun {
  id = `run${runs.size}`;
  /** Every activity so far: `STEP NODE` for an action, `check STEP`, or else its name. */
  readonly calls: string[] = [];
  /** Whether an activity has been told to stop. */
  isCancelled = false;
  readonly stubs: Record<keyof Stubs, Mock>;

  constructor(plan: Plan, stubs: Partial<Stubs> = {}) {
    const all = Object.entries({ ...defaultsFor(plan), ...stubs });
    this.stubs = Object.fromEntries(all.map(([name, stub]) => [name, vi.fn(stub)])) as typeof this.stubs;
    runs.set(this.id, this);
  }

  get handle() {
    return environment.client.workflow.getHandle(this.id);
  }

  async start() {
    await environment.client.workflow.start('mine', { workflowId: this.id, taskQueue, args: [{ cluster: 'prod' }] });
    return this;
  }

  /** As a worker starts it, in the place of a run that no longer replays. Its cluster has a webhook. */
  async startAsSuccessor() {
    const args = [{ cluster: 'watched', continues: 'former' }];
    await environment.client.workflow.start('resume', { workflowId: this.id, taskQueue, args });
    return this;
  }

  async startBySchedule() {
    await environment.client.schedule.create({
      scheduleId: this.id,
      spec: {},
      action: { type: 'startWorkflow', workflowType: 'mine', workflowId: this.id, taskQueue, args: [{}] },
      state: { triggerImmediately: true },
    });
    await this.called('preflight');
    return this;
  }

  send(command: Command, message: unknown = { by: 'ana', confirm: 'prod' }) {
    return this.handle.executeUpdate(command, { args: [message] });
  }

  status() {
    return this.handle.query<RunState>('status');
  }

  called(label: string) {
    return eventually(() => expect(this.calls).toContain(label));
  }

  heardOfCancellation() {
    return eventually(() => expect(this.isCancelled).toBe(true));
  }

  /** Waits for that state, and for a finding with that code if one is given. */
  until(state: Phase, code?: string) {
    return eventually(async () => {
      const status = await this.status();
      expect(status.state).toBe(state);
      if (code) expect(status.findings.map((found) => found.code)).toContain(code);
      return status;
    });
  }

  /** Its last state. In Temporal too, only a run that has succeeded may have completed. */
  async ended() {
    const [{ status: outcome }] = await Promise.allSettled([this.handle.result()]);
    const status = await this.status();
    expect(outcome).toBe(status.state === 'succeeded' ? 'fulfilled' : 'rejected');
    return status;
  }
}

export const start = (plan: Plan, stubs?: Partial<Stubs>) => new StubbedRun(plan, stubs).start();

/** Fails as an activity does on a `Fault` that will not pass. */
export function fail(code: string, node?: string, ...details: unknown[]): never {
  throw ApplicationFailure.nonRetryable(code, code, [error(code, 'it went wrong', 'Mend it.', { node })], ...details);
}

/** Holds the activities that wait for it, until it is opened. */
export function gate() {
  let open = (): void => undefined;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}
