// What becomes of an open run that no longer replays. test/scenarios/upgrade.test.ts has real histories.
import { describe, expect, test } from 'vitest';
import type { RecordedRun } from '../../activities/observe/history.js';
import { handoverOf } from '../../activities/observe/other-runs.js';
import type { Plan } from '../../core/plan/plan.js';
import type { Command } from '../../core/run/messages.js';
import { resumeRequest } from '../../core/run/request.js';
import { initialState, type RunState } from '../../core/run/state.js';
import { successorOf } from '../../worker/outdated-runs.js';

const input = { cluster: 'prod', inputs: { snapshot: 'latest' }, by: 'ana' };
const planThat = (changes: boolean) => ({ operation: { changes } }) as Plan;
const told = (command: Command) => ({ messages: [{ command, by: 'ana', at: '' }] });

const recorded = (run: Partial<RunState> = {}, rest: Partial<RecordedRun> = {}): RecordedRun => ({
  run: { ...initialState('old', 'restore-snapshot', 'prod', ''), state: 'running', operation: 'op', ...run },
  plan: planThat(true),
  type: 'restore-snapshot',
  input,
  published: run.state ?? 'running',
  hasClaimed: true,
  ...rest,
});

describe('the successor', () => {
  test('of a run that holds the servers resumes its operation', () => {
    expect(successorOf(recorded())).toMatchObject({
      type: 'resume',
      input: { cluster: 'prod', operation: 'op', replaces: 'old', continues: 'old', inputs: undefined },
    });
  });

  test('of a resume leaves out the same nodes', () => {
    const inputs = { fenced: 'cp-3' };
    expect(successorOf(recorded({}, { type: 'resume', input: { inputs } }))).toMatchObject({ input: { inputs } });
  });

  test('is refused by workflow code that would pass its input on whole, and so would not wait for a person', () => {
    const successor = successorOf(recorded()) as { input: object };
    expect(resumeRequest.safeParse(successor.input).error?.issues).toMatchObject([{ keys: ['continues'] }]);
  });

  test.each([
    ['was planning', { plan: null }],
    ['awaited approval before its claim, as an undo does', {}],
  ])('of a run that %s starts anew', (_, rest) => {
    expect(successorOf(recorded({}, { ...rest, hasClaimed: false }))).toEqual({ type: 'restore-snapshot', input });
  });

  test.each<[string, RecordedRun, string]>([
    ['had ended', recorded({ state: 'failed' }), 'already ended'],
    ['was being aborted', recorded(told('abort')), 'Resume it, or undo it'],
    ['changes no host', recorded({}, { plan: planThat(false), hasClaimed: false }), 'Start it again'],
    ["was a schedule's, and planning", recorded({ schedule: 'daily' }, { plan: null, hasClaimed: false }), 'schedule'],
    ['was to pause after planning', recorded({ pauseRequested: true }, { plan: null, hasClaimed: false }), 'Start it'],
  ])('is none for a run that %s', (_, run, advice) => {
    expect(successorOf(run)).toContain(advice);
  });
});

test.each<[string, RecordedRun, boolean]>([
  ['was running', recorded(), false],
  ['was blocked at a known step', recorded({ state: 'blocked' }, { failure: { batch: 3, findings: [] } }), false],
  ['was blocked at an unknown step', recorded({ state: 'blocked' }), true],
  ['was paused', recorded({ state: 'paused' }), true],
  ['was about to pause', recorded({ pauseRequested: true }), true],
  ['had a step skipped', recorded(told('skip')), true],
])('whether the successor of a run that %s begins with a pause', (_, run, pauses) => {
  expect(handoverOf(run)).toMatchObject({ pauses, failure: run.failure });
});
