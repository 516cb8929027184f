import { randomBytes } from 'node:crypto';
import { parseClaim } from '../core/host/state-files.js';
import { parseRecords } from '../core/host/records.js';
import type { Host } from './host.js';
import { loaderInput, scriptText, START_OF_OUTPUT, type Script, type Vars } from './scripts.js';

/** The run that calls the wrapper, and the host's state folder. */
export interface Caller extends Vars {
  state_dir: string;
  operation: string;
  owner: string;
  /** Agents are not claimed. */
  claimed: boolean;
}

export interface Job {
  step: string;
  /** For the host's journal. */
  action: string;
  /** Undefined for a finally step. */
  order: number | undefined;
  script: Script;
  vars: Vars;
  timeoutMs: number;
  /** When it may run again: `never` unless a person has resumed the run since, while `unfinished`, or `always`. */
  repeat: 'never' | 'unfinished' | 'always';
  resumedAt: number;
}

type Answer = 'done' | 'failed' | 'interrupted' | 'superseded' | 'closed' | 'held';

export const stepFolder = ({ state_dir, operation }: Caller, step: string) =>
  `${state_dir}/operations/${operation}/${step}`;

/** Runs a job through the host's wrapper, or finds out what became of it. `onWait` gets its log so far, and throws to stop waiting. */
export async function runJob(host: Host, caller: Caller, job: Job, onWait: (log: string) => void) {
  const { step, action, order = '', repeat, resumedAt } = job;
  const vars = {
    ...caller,
    step,
    action,
    order,
    repeat,
    resumed_at: resumedAt,
    attempt: randomBytes(8).toString('hex'),
    seconds: Math.ceil(job.timeoutMs / 1000),
    loader: scriptText('loader'),
    job: scriptText('job'),
    input: loaderInput(job.script, { ...job.vars, operation: caller.operation, step_dir: stepFolder(caller, step) }),
  };
  // The wrapper itself waits for a while before it answers "running", so this loop needs no pause.
  for (let log = ''; ;) {
    onWait(log);
    const records = parseRecords(await host.run('wrapper', vars, { timeoutMs: 120_000 }));
    log = (records.get('log') ?? '').replace(START_OF_OUTPUT, '');
    if (records.get('answer') === 'running') continue;
    const status = records.get('status');
    return {
      answer: records.get('answer') as Answer,
      status: status ? Number(status) : undefined,
      log,
      claim: parseClaim(records.get('claim')),
    };
  }
}
