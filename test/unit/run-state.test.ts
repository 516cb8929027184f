import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeMessages } from '../../core/run/describe.js';
import { COMMANDS, type Command } from '../../core/run/messages.js';
import { hasEnded, initialState, objection, reduce, type RunEvent, type RunState } from '../../core/run/state.js';
import { packageFile } from '../../remote/package-files.js';
import { planOf, seeded } from './support/plans.js';

const plan = planOf(readFileSync(packageFile('runbooks/restore-snapshot.yaml'), 'utf8'));
const indexOf = (step: string) => plan.batches.findIndex((batch) => batch.step === step);
const checked = (batch: number, state: 'passed' | 'failed' = 'passed'): RunEvent => ({
  type: 'checked',
  batch,
  check: { state, results: [], members: [] },
});
const HAPPY: RunEvent[] = [
  { type: 'planned', plan },
  ...plan.batches.flatMap((_, batch): RunEvent[] => [
    { type: 'step', batch, state: 'running' },
    checked(batch),
    { type: 'step', batch, state: 'done' },
  ]),
  { type: 'ended', state: 'succeeded', unfinished: false },
];

const play = (events: RunEvent[]) =>
  events.reduce(
    (states, event) => [...states, reduce(states.at(-1)!, event, 'now')],
    [initialState('id', 'mine', 'prod', 'then')],
  );

test('a reason with line breaks stays in its row', () => {
  const message = { by: 'ana\n', reason: 'agreed\r\nin the call' };
  const run = reduce(initialState('id', 'mine', 'prod', 'then'), { type: 'message', command: 'pause', message }, 'now');
  expect(describeMessages(run)).toEqual([expect.stringMatching(/^now +pause +by ana +agreed +in the call$/)]);
});

const batch = fc.nat(plan.batches.length - 1);
const anyEvent: fc.Arbitrary<RunEvent> = fc.oneof(
  fc.constantFrom(...HAPPY),
  fc.record({
    type: fc.constant('step'),
    batch,
    node: fc.constantFrom(undefined, 'cp-1', 'cp-2', 'cp-4'),
    state: fc.constantFrom('pending', 'running', 'checking', 'done', 'skipped', 'failed'),
  }),
  batch.map((index) => checked(index, 'failed')),
  fc.record({ type: fc.constant('waiting'), state: fc.constantFrom('awaiting-approval', 'paused', 'blocked') }),
  fc.record({
    type: fc.constant('message'),
    command: fc.constantFrom(...(Object.keys(COMMANDS) as Command[])),
    message: fc.constant({ by: 'ana' }),
  }),
);

/** Events in no order hardly ever get far, so half of the cases are a good run with a few events lost or added. */
const histories = fc.oneof(
  fc.array(anyEvent, { maxLength: 80, size: 'max' }),
  fc
    .array(fc.tuple(fc.nat(HAPPY.length), fc.nat(1), fc.array(anyEvent, { maxLength: 2 })), { maxLength: 4 })
    .map((edits) => edits.reduce((events, [at, lost, added]) => events.toSpliced(at, lost, ...added), HAPPY)),
);

test('no order of events takes up a finished step again, or changes a run that has ended', () => {
  fc.assert(
    fc.property(histories, (events) => {
      const states = play(events);
      return states.slice(1).every((after, index) => {
        const before = states[index]!;
        if (hasEnded(before.state)) return after === before;
        return before.steps.every((step, row) => step.state !== 'done' || after.steps[row] === step);
      });
    }),
    seeded(1000),
  );
});

test('no order of events succeeds without the final check, or counts a step as done without its own', () => {
  const endings = new Set<string>();
  fc.assert(
    fc.property(histories, (events) => {
      const { state, steps } = play(events).at(-1)!;
      endings.add(state);
      if (steps.some((step) => step.state === 'done' && step.check?.state !== 'passed')) return false;
      if (state !== 'succeeded') return true;
      const verify = steps.find(({ id }) => id === 'verify');
      return verify?.state === 'done' && steps.every((step) => step.state === 'done' || step.state === 'skipped');
    }),
    seeded(1000),
  );
  expect([...endings]).toEqual(expect.arrayContaining(['succeeded', 'failed', 'blocked']));
});

test.each([
  ['rejoin', 'succeeded'],
  ['agents', 'succeeded'],
  ['verify', 'failed'],
])('a run whose %s step is skipped has %s', (step, ending) => {
  const skip: RunEvent = { type: 'step', batch: indexOf(step), state: 'skipped' };
  expect(play(HAPPY.toSpliced(1, 0, skip)).at(-1)!.state).toBe(ending);
});

test.each<[RunState['state'], Command[]]>([
  ['running', ['pause', 'abort']],
  ['awaiting-approval', ['approve', 'abort']],
  ['paused', ['resume', 'abort']],
  ['blocked', ['resume', 'skip', 'abort']],
  ['succeeded', []],
])('a run that is %s takes %j, from a person who says who they are', (state, expected) => {
  const run = { ...initialState('id', 'mine', 'prod', 'then'), state };
  const taken = (message: object) =>
    (Object.keys(COMMANDS) as Command[]).filter((one) => !objection(run, one, message));
  expect(taken({ by: 'ana', confirm: 'prod' })).toEqual(expected);
  expect(taken({ by: ' ', confirm: 'prod' })).toEqual([]);
  expect(taken({ by: 'ana', confirm: 'staging' })).not.toContain('approve');
});

test.each([
  ['ticket 4711', 'ticket 4711'],
  [4711, undefined],
  [{ toString: 1 }, undefined],
  [null, undefined],
])('a reason of %j is kept only if it is text', (reason, text) => {
  const event = { type: 'message', command: 'pause', message: { by: 'ana', reason } } as RunEvent;
  const run = reduce(initialState('id', 'mine', 'prod', 'then'), event, 'now');
  expect(run.messages[0].reason).toBe(text);
  expect(describeMessages(run)).toEqual([`now  pause  by ana  ${text ?? ''}`.trim()]);
});
