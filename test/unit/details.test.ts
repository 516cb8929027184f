import fc from 'fast-check';
import { expect, test } from 'vitest';
import { error, warning } from '../../core/finding.js';
import { initialState, type CheckReport, type RunState, type StepState } from '../../core/run/state.js';
import type { Plan } from '../../core/plan/plan.js';
import { details } from '../../workflows/details.js';

const run = (changes: Partial<RunState>): RunState => ({
  ...initialState('run-1', 'restore-snapshot', 'prod', '2026-03-01T03:00:00.000Z'),
  operation: '20260301-030000-abcdef',
  ...changes,
});

const step = (id: string, node: string | null, state: StepState['state'], more: Partial<StepState> = {}) =>
  ({ id, node, state, action: 'shell', effects: [], batch: 0, check: null, ...more }) satisfies StepState;

const planWith = (text: string, steps = 1) =>
  ({
    ...{ runbook: text, summary: text, costs: [text], findings: [] },
    operation: { cluster: { name: text }, nodes: [{ name: text, runbookRole: 'seed' }], fenced: [] },
    batches: Array.from({ length: steps }, (_, n) => ({
      step: `s${n}`,
      summary: text,
      nodes: [text],
      checks: [],
      effects: [],
    })),
  }) as unknown as Plan;

/** As Markdown reads it: a line with three backticks opens or closes a fence. */
function parse(markdown: string) {
  const parts = markdown.split(/^.*```.*$/m);
  return { prose: parts.filter((_, n) => n % 2 === 0).join(''), fences: parts.filter((_, n) => n % 2 === 1) };
}

test('a blocked run leads with what to do, then gives the cause, then shows each check', () => {
  const check = (state: CheckReport['state'], ...results: [string, string, string][]) =>
    ({
      state,
      results: results.map(([condition, node, verdict]) => ({ condition, node, state: verdict, detail: '' })),
      members: [
        { node: 'cp-1', state: 'leader' },
        { node: 'cp-2', state: 'down' },
      ],
    }) as CheckReport;
  const rejoin = check(
    'failed',
    ['etcd: voter', 'cp-2', 'fails'],
    ['data: marked', 'cp-1', 'holds'],
    ['data: marked', 'cp-2', 'unknown'],
    ['api: serving', 'cp-1', 'not-checked'],
  );
  const text = details(
    run({
      ...{ state: 'blocked', disrupted: true },
      findings: [
        warning('agent-down', 'does not answer', 'Restart it later.', { node: 'w-1' }),
        error('crash-loop', 'k3s keeps restarting', 'Read its journal.', { node: 'cp-2', evidence: ['no space left'] }),
      ],
      steps: [
        step('restart', 'cp-1', 'done', {
          check: check('passed', ['etcd: sole-voter', 'cp-1', 'holds'], ['etcd: sole-voter', 'cp-2', 'not-applicable']),
        }),
        step('rejoin', 'cp-2', 'failed', { batch: 1, check: rejoin }),
        step('verify', null, 'pending', { batch: 2 }),
      ],
    }),
    undefined,
  );

  const { prose, fences } = parse(text);
  expect(prose).toMatch(/^### Blocked.*Send an Update\*\* → `resume`.*stopped servers stay stopped/s);
  expect(fences[1]).toMatch(/step 2 of 3: rejoin\n\nerror .* cp-2: k3s keeps restarting\n +\| no space left.*warning/s);
  expect(JSON.parse(fences[0])).toEqual({ by: '', reason: '' });
  expect(fences[2].trim().split('\n')).toEqual([
    'done     restart cp-1',
    '  etcd: cp-1 leader, cp-2 down',
    '  verified: etcd sole-voter',
    'FAILED   rejoin cp-2',
    '  etcd: cp-1 leader, cp-2 down',
    '  fails: etcd voter on cp-2',
    '  unknown: data marked on cp-2',
    '  not checked: api serving',
    'pending  verify',
  ]);
});

test('the way to approve comes first, and what is lost next, however long the plan is', () => {
  const text = details(run({ state: 'awaiting-approval' }), { ...planWith('x', 500), costs: ['An hour of writes.'] });
  const top = text.split('\n').slice(0, 20).join('\n');
  expect(top).toMatch(/^### Waiting for your approval\n.*`approve`.*"confirm": "".*An hour of writes/s);
  expect(text).toContain('the rest is in the Queries');
});

test.each(['failed', 'aborted'] as const)(
  'a run that has %s offers resume only while its operation is open',
  (state) => {
    const { prose, fences } = parse(
      details(run({ state, disrupted: true, unfinished: true, steps: [step('stop', 'cp-1', 'done')] }), undefined),
    );
    expect(prose).toMatch(/may be down.*Workflow Type `resume`.*Workflow Type `undo`/s);
    expect(fences.slice(0, 2).map((text) => JSON.parse(text))).toEqual([
      { cluster: 'prod' },
      { cluster: 'prod', inputs: { operation: '20260301-030000-abcdef' } },
    ]);
    expect(details(run({ state, disrupted: true }), undefined)).toContain('nothing to `resume`');
    expect(details(run({ state }), undefined)).not.toMatch(/resume|undo/);
  },
);

test('a thousand agents take a few lines', () => {
  const steps = Array.from({ length: 1000 }, (_, n) =>
    step('agents', `w-${n}`, 'pending', { batch: Math.floor(n / 20) }),
  );
  expect(parse(details(run({ state: 'running', steps }), undefined)).fences[1].trim()).toBe(
    'pending  agents w-0, w-1, w-2 and 997 more',
  );
});

test('no text from a host, a file or a person gets out of its fence, or is cut off by the panel', () => {
  const pieces = ['```', '`', '~~~', '\n', '\r', '\u2028', '\u202e', '\ud83d', '😀', ' ', '    ', '/', '<b>', '# '];
  const texts = fc.array(fc.constantFrom(...pieces, 'x'.repeat(53)), { minLength: 1, maxLength: 40, size: 'max' });
  const shown = (state: RunState['state'], text: string) =>
    details(
      run({
        ...{ state, disrupted: true, unfinished: true, cluster: text, runbook: text, operation: text },
        findings: [error(text, text, text, { node: text, evidence: [text] })],
        steps: [step(text, text, 'failed', { note: text })],
        kept: [{ node: text, path: text }],
        messages: [{ command: 'resume', by: text, reason: text, at: '2026-03-01T03:00:00.000Z' }],
      }),
      planWith(text),
    );

  fc.assert(
    fc.property(fc.constantFrom('awaiting-approval', 'blocked', 'failed' as const), texts, (state, parts) => {
      const markdown = shown(state, parts.join(''));
      const { prose, fences } = parse(markdown);
      expect(prose).toBe(parse(shown(state, 'plain')).prose);
      // The UI encodes it into a URL, which half a surrogate pair would break.
      expect(decodeURIComponent(encodeURIComponent(markdown))).not.toMatch(/[\r\u2028\u202e]/);
      // Data to paste is never wrapped.
      const lines = fences.filter((text) => !text.startsWith('\n{\n  "')).flatMap((text) => text.split('\n'));
      expect(lines.filter((line) => [...line].length > 54)).toEqual([]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each(['refused', 'aborted', 'planning'] as const)('a resume that is %s speaks only of itself', (state) => {
  const text = details(run({ state, runbook: 'resume', operation: null }), undefined);
  expect(text).not.toMatch(/no service was stopped|nothing has been changed|start a new run/i);
  expect(text).toMatch(/this run/i);
});
