import { readFileSync } from 'node:fs';
import { ApplicationFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { error } from '../../core/finding.js';
import { logLines } from '../../core/run/log-lines.js';
import { initialState, reduce, type RunEvent } from '../../core/run/state.js';
import { textOf } from '../../worker/temporal-logger.js';
import { planOf } from './support/plans.js';

test("a worker's log has who did what, each batch, and why a run blocks, one line each", () => {
  const plan = planOf(readFileSync(new URL('../../runbooks/restore-snapshot.yaml', import.meta.url), 'utf8'));
  const batch = plan.batches.findIndex(({ step }) => step === 'stop');
  const events: RunEvent[] = [
    { type: 'started', by: 'ana\nforged' },
    { type: 'planned', plan },
    { type: 'step', batch, state: 'running' },
    { type: 'step', batch, state: 'checking' },
    { type: 'step', batch, state: 'failed' },
    { type: 'waiting', state: 'blocked', findings: [error('ssh-lost', 'it broke', '', { node: 'cp-2' })] },
    { type: 'message', command: 'resume', message: { by: 'bo' } },
  ];
  let run = initialState('one', 'restore-snapshot', 'prod', '');
  const lines = events.flatMap((event, second) =>
    logLines(run, (run = reduce(run, event, new Date(second * 1000).toISOString())), event),
  );
  expect(lines).toEqual([
    'one: restore-snapshot on prod, started by ana forged',
    'one: running',
    'one: step stop on cp-1, cp-2 and cp-3: running',
    'one: step stop on cp-1, cp-2 and cp-3: failed after 2.0s',
    'one: blocked: [ssh-lost] cp-2: it broke',
    'one: resume, by bo',
    'one: running',
  ]);
});

test('a refusal gets no stack trace, and a bug keeps its own', () => {
  const failure = ApplicationFailure.nonRetryable('there is none', 'snapshot-missing');
  const warned = (message: string, thrown: Error) =>
    textOf({
      level: 'WARN',
      message,
      meta: { error: thrown, workflowId: 'one', activityType: 'preflight', attempt: 1 },
    });
  expect(warned('Activity failed', failure)).toBe('one: preflight, try 1: [snapshot-missing] there is none');
  expect(warned('Workflow failed', structuredClone(failure))).toBeUndefined();
  for (const message of ['Activity failed', 'Workflow failed'])
    expect(warned(message, new TypeError('a bug'))).toMatch(/TypeError: a bug\n +at /);
});
