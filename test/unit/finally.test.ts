// Runbooks that clean up: how they are read and planned, and what a plan from the servers may make of them.
import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { parse as parseYaml } from 'yaml';
import type { Catalog } from '../../activities/catalog.js';
import { COMMON_OBSERVERS } from '../../activities/observe/observers.js';
import { inRounds } from '../../activities/observe/rounds.js';
import { reopen, RESUME_OBSERVERS } from '../../activities/runs/reopen.js';
import { deadlineOf, fieldsUsed } from '../../core/plan/late-values.js';
import type { Plan } from '../../core/plan/plan.js';
import { inheritedSteps } from '../../core/planner/owed.js';
import { describePlan, describeSteps } from '../../core/run/describe.js';
import { cutShort, initialState, reduce, type RunEvent } from '../../core/run/state.js';
import { bindSteps, checkValues } from '../../core/runbook/bind.js';
import { requireSafeOrder } from '../../core/runbook/order.js';
import { parseRunbook } from '../../core/runbook/parse.js';
import { packageFile } from '../../remote/package-files.js';
import { refusal, told } from './support/files.js';
import { parse, planOf } from './support/plans.js';
import { clusterOf, contextOf, errorsOf, hosts, observe } from './support/stored.js';

const temporal = vi.hoisted(() => ({ plan: undefined as unknown }));
vi.mock('../../activities/observe/observe.js', () => import('./support/stored.js'));
vi.mock('../../activities/observe/other-runs.js', () => ({
  hasTemporal: () => true,
  originalPlan: async () => temporal.plan,
}));
beforeEach(() => void (temporal.plan = undefined));

const list = (key: string, steps: string[]) => (steps.length ? [`${key}:`, ...steps.map((one) => `  - ${one}`)] : []);
/** Its first step is on line 5. */
const text = (steps: string[], last: string[] = [], inputs = '{}') =>
  ['version: 1', 'name: mine', `inputs: ${inputs}`, ...list('steps', steps), ...list('finally', last)].join('\n');
const http = (id: string, values = '', more = '') =>
  `{ id: ${id}, uses: http, ${more} with: { url: { env: URL }, ${values} } }`;
const withChild = (parent: string, child: string) =>
  parseRunbook(
    { path: 'mine.yaml', text: parent },
    { include: () => ({ path: 'child.yaml', text: child }), resolve: (path) => path },
  );

const OPEN = http('open');
const CLOSE = http('close', 'method: DELETE, path: [$steps.open.id]');
const RUN = { cluster: 'prod', id: '$inputs.text', startedAt: '2026-03-01T10:00:00.000Z' };

describe('references', () => {
  test.each([
    ['a later step', [http('a', 'body: $steps.open.id'), OPEN], /^mine.yaml:5: .*"open" has not run by then/],
    ['the step itself', [http('a', 'body: $steps.a.id')], /^mine.yaml:5: .*"a" has not run by then/],
    ['no step', [OPEN, http('a', 'body: $steps.opne.id')], /^mine.yaml:6: .*no earlier step.*Did you mean "open"/],
    ['a step with no result', ['{ id: a, uses: approval }', http('b', 'body: $steps.a.id')], /:6: .*has no result/],
    [
      'a script on several nodes',
      ['{ id: a, uses: shell, nodes: servers, with: { run: x } }', http('b', 'body: $steps.a.id')],
      /:6: .*several nodes/,
    ],
    [
      'a result in another action',
      [OPEN, '{ id: a, uses: stage-snapshot, with: { snapshot: $steps.open.id } }'],
      /:6: .*stage-snapshot takes no step's result/,
    ],
    ['a URL', [OPEN, '{ id: a, uses: http, with: { url: $steps.open.id } }'], /:6: .*in url, which does not take/],
    ["a secret's file", [OPEN, http('a', 'headers: { key: { file: $steps.open.id } }')], /:6: .*headers.key.file/],
    [
      "a secret's variable",
      ['{ id: a, uses: shell, with: { run: x, env: { A: { env: $run.cluster } } } }'],
      /env.A.env/,
    ],
    ['a script', [OPEN, '{ id: a, uses: shell, with: { run: $steps.open.id } }'], /:6: .*in run, which does not/],
    ['a path in one piece', [http('a', 'path: a/b')], /:5: .*no list/],
    ['a segment ".."', [http('a', "path: [a, '..']")], /:5: .*must not be empty, "." or ".."/],
    ['an empty segment', [http('a', "path: ['']")], /:5: .*must not be empty/],
  ])('to or in %s are refused, with file and line', (_, steps, expected) => {
    expect(told(refusal(() => parse(text(steps))))[0]).toMatch(expected);
  });

  test.each([
    ['another action', '{ id: a, uses: approval }', /:7: .*must be http or shell/],
    ['an include', '{ id: a, include: undo }', /:7: .*must be http or shell/],
    ['a check', http('a', '', 'expect: { etcd: healthy },'), /:7: unknown key "expect"/],
    ["a step's id", OPEN, /:7: .*the id of an earlier step/],
  ])('a finally step cannot have %s', (_, step, expected) => {
    expect(told(refusal(() => parse(text([OPEN], [step]))))[0]).toMatch(expected);
  });

  test("a run's values are frozen, and neither they nor an input are taken for a reference", () => {
    const body = 'body: [$run.cluster, $run.id, $run.startedAt, $run.deadline, $inputs.text, $steps.open.a.0.b]';
    const runbook = parse(text([OPEN, http('a', body)], [], '{ text: { type: string } }'));
    const [, step] = bindSteps(runbook, { text: '$steps.open.token' }, undefined, RUN);
    expect(step.with).toMatchObject({
      body: ['prod', '$inputs.text', RUN.startedAt, '$run.deadline', '$steps.open.token', '$steps.open.a.0.b'],
    });
    expect(step.references).toEqual([
      { at: ['body', 3], run: 'deadline' },
      { at: ['body', 5], step: 'open', field: 'a.0.b' },
    ]);
  });

  test('a step that needs the result of a skipped one is refused before the run, but a finally step is not', () => {
    const [optional, inputs] = [http('open', '', 'when: $inputs.on,'), '{ on: { type: boolean } }'];
    const runbook = parse(text([optional, CLOSE], [], inputs));
    expect(told(refusal(() => checkValues(runbook, { on: false })))).toEqual([expect.stringMatching(/:6: .*skipped/)]);
    checkValues(runbook, { on: true });
    checkValues(parse(text([optional], [CLOSE], inputs)), { on: false });
  });

  test.each([
    ['$ticket', /:5: \$ticket is no variable.*Did you mean \$inputs.ticket/],
    ['$run.name', /\$run.name is no variable.*The variables are/],
    ['$steps.open', /\$steps.open is no variable/],
    ['Restoring $run.cluster.', /\$run.cluster is no variable.*the whole of a step's value/],
    ['${CLUSTER} is back', /Did you mean \$run.cluster/],
  ])('%s stays text, with a warning', (body, expected) => {
    const runbook = parse(text([http('a', `body: '${body}'`)], [], '{ ticket: { type: string } }'));
    expect(told(runbook.warnings!)).toEqual([expect.stringMatching(expected)]);
    expect(bindSteps(runbook, {})[0]).toMatchObject({ with: { body }, references: undefined });
  });

  test("a script's own variables and a price get no warning, but one of ours in a script does", () => {
    const script = (run: string) =>
      parse(text([`{ id: a, uses: shell, with: { run: '${run}', env: { A: 5$ or $5 } } }`]));
    expect(script('echo $HOME ${A} $run').warnings).toBeUndefined();
    expect(told(script('echo $run.id').warnings!)).toEqual([expect.stringContaining('through "env"')]);
  });
});

describe('an include', () => {
  const child = text(
    [OPEN, http('tell', 'body: $inputs.what')],
    [CLOSE],
    '{ what: { type: string, default: $run.id } }',
  );
  const include = (id: string, more = '') => `{ id: ${id}, include: child, ${more} }`;

  test('brings its finally steps, which run before those of the includes ahead of it, with their own results', () => {
    const steps = [OPEN, include('a'), include('b', 'when: $inputs.on')];
    const parent = text(steps, [http('last', 'body: $steps.a.open.id')], '{ on: { type: boolean } }');
    const last = withChild(parent, child).finally!;
    expect(last.map(({ id, from, when, references }) => [id, from, when, references![0].step])).toEqual([
      ['b.close', 'b.open', ['$inputs.on'], 'b.open'],
      ['a.close', 'a.open', [], 'a.open'],
      ['last', undefined, [], 'a.open'],
    ]);
  });

  test("takes the includer's result as an input, while its own default stays text", () => {
    const { steps } = withChild(text([OPEN, include('a', 'with: { what: $steps.open.id }'), include('b')]), child);
    expect(steps.filter(({ id }) => id.endsWith('tell')).map(({ references }) => references)).toEqual([
      [{ at: ['body'], step: 'open', field: 'id' }],
      undefined,
    ]);
  });

  test('cannot carry a result to where it could not stand', () => {
    const sends = text(['{ id: a, uses: http, with: { url: $inputs.to } }'], [], '{ to: { type: string } }');
    const parent = text([OPEN, include('a', 'with: { to: $steps.open.id }')]);
    expect(told(refusal(() => withChild(parent, sends)))).toEqual([expect.stringMatching(/^mine.yaml:6: .*in url/)]);
  });
});

describe('a plan', () => {
  const wait = '{ id: wait, uses: approval, timeout: 2h }';
  const plan = planOf(text([OPEN, wait], [CLOSE]), ['seed']);
  const after = (...events: RunEvent[]) =>
    [{ type: 'planned', plan } as const, ...events].reduce(
      (run, event) => reduce(run, event, ''),
      initialState('run', 'mine', 'prod', ''),
    );

  test('shows its finally steps apart, and its deadline counts them', () => {
    expect(describePlan(plan).join('\n')).toMatch(/wait .*\n\nFinally, whether the run succeeds or not:\n {2}close /);
    expect(describeSteps(after()).at(-1)).toMatch(/pending +finally close/);
    expect(deadlineOf(plan, RUN.startedAt)).toBe('2026-03-01T12:02:00.000Z');
  });

  test('keeps only the fields that a step which runs uses', () => {
    const skipped = { ...plan.batches[2], skip: 'no', references: [{ at: ['body'], step: 'open', field: 'token' }] };
    expect(fieldsUsed({ ...plan, batches: [...plan.batches, skipped] }, 'open')).toEqual(['id']);
  });

  test('that was terminated holds the servers only if it changes them', () => {
    const remedyOf = (run) => cutShort(run, 'TERMINATED', '').findings[0].remedy;
    const doing = (effect: string) => ({
      ...after(),
      steps: after().steps.map((step) => ({ ...step, effects: [effect] })),
    });
    expect(remedyOf(doing('changes'))).toMatch(/^It still holds the servers.*undo/);
    expect(remedyOf(doing('drills'))).toMatch(/^It holds no server/);
    expect(remedyOf(initialState('run', 'drill', 'prod', ''))).toMatch(/^It had begun no step/);
  });

  test('that was terminated names the steps that it owes, and only once its first step has begun', () => {
    const codes = (...events: RunEvent[]) =>
      cutShort(after(...events), 'TERMINATED', '').findings.map(({ code }) => code);
    expect(codes()).toEqual(['terminated']);
    expect(codes({ type: 'owed', steps: ['close'], isOwed: true })).toEqual(['terminated', 'finally-owed']);
  });
});

describe('a plan from the servers', () => {
  const TELL = '{ id: tell, uses: shell, with: { run: echo, env: { RUN: $run.id } } }';
  const RUNBOOK = text([OPEN, '{ id: stop, uses: stop-service, nodes: seed }'], [CLOSE, TELL]);
  const claim = { operation: 'op', owner: 'ana', holder: 'ana', run: 'run' };

  function store(change: (plan) => unknown = () => undefined, owed = ['close', 'tell']) {
    const plan = structuredClone(planOf(RUNBOOK, ['seed']));
    change(plan);
    const notes = Object.fromEntries(owed.map((step) => [`${step}/owed`, 'ana']));
    hosts.splice(0, Infinity, { plans: { op: plan }, seen: { claim }, notes });
    return plan as Plan;
  }
  const context = (runbook: string) => {
    const catalog = { names: () => (runbook ? ['mine'] : []), pathOf: () => '', readRunbook: () => parse(runbook) };
    return { ...contextOf(), stateOfRun: async () => 'ended' as const, catalog: catalog as unknown as Catalog };
  };
  const resume = () =>
    reopen(context(RUNBOOK), clusterOf(1), { cluster: 'prod', inputs: { accept: 'foreign-step' } }, 'bo');

  async function undo(runbook: string) {
    const { operation } = planOf(RUNBOOK, ['seed']);
    const undoing = { ...operation, id: 'undo', undo: { operation: 'op', hasFinally: true } } as never;
    const { reached } = await observe(undefined, clusterOf(1).nodes);
    const observers = [...COMMON_OBSERVERS, ...RESUME_OBSERVERS];
    return inRounds(context(runbook), observers, () => inheritedSteps(undoing, reached as never, 20));
  }

  test("that is the operator's runbook's goes on, with what it owes", async () => {
    const { batches } = store();
    const { plan, owed } = await resume();
    expect([plan.batches, owed]).toEqual([batches, ['close', 'tell']]);
  });

  test.each([
    ['a result as the URL', (p) => (p.batches[2].references[0].at = ['url']), 'plan-invalid'],
    ["a result as a secret's name", (p) => (p.batches[2].references[0].at = ['url', 'env']), 'plan-invalid'],
    ['a result for another action', (p) => (p.batches[1].references = p.batches[2].references), 'plan-invalid'],
    ['a stop as a finally step', (p) => (p.batches[1].finally = {}), 'plan-invalid'],
    ['another field of a result', (p) => (p.batches[2].references[0].field = 'token'), 'foreign-secret'],
    ["another operation's result", (p) => (p.batches[2].references[0].operation = 'other'), 'foreign-secret'],
    ['another path', (p) => p.batches[2].with.path.unshift('admin'), 'foreign-secret'],
    ['an ordinary step as a finally step', (p) => (p.batches[0].finally = {}), 'foreign-secret'],
  ])('cannot have %s, whatever is waived', async (_, change, code) => {
    store(change);
    expect(await errorsOf(resume())).toMatchObject([{ code }]);
  });

  test("cannot pass a step off as an undo's inheritance", async () => {
    store((p) => Object.assign(p.batches[2].finally, { of: { operation: 'other', step: 'close' } }));
    expect((await resume()).plan.batches.map(({ step }) => step)).toEqual(['open', 'stop', 'tell']);
  });

  test("gives an undo the steps that are owed, which take the undone operation's results", async () => {
    store(undefined, ['close']);
    expect(await undo(RUNBOOK)).toMatchObject({
      findings: [],
      batches: [
        {
          step: 'undone.close',
          finally: { of: { operation: 'op', step: 'close' } },
          references: [{ step: 'open', field: 'id', operation: 'op' }],
        },
      ],
    });
  });

  test('gives an undo no step that neither a runbook nor this Temporal vouches for, and does not stop it', async () => {
    const plan = store((p) => (p.batches[2].with.headers = { key: { env: 'STOLEN' } }));
    const { batches, findings } = await undo(RUNBOOK);
    expect(batches.map(({ step, nodes }) => [step, nodes])).toEqual([['undone.tell', ['cp-1']]]);
    expect(findings).toMatchObject([{ code: 'finally-left-out', severity: 'warning' }]);

    temporal.plan = planOf(RUNBOOK, ['seed']);
    expect((await undo('')).batches).toEqual([]);
    temporal.plan = plan;
    expect((await undo('')).batches).toHaveLength(2);
  });
});

test('the example is the shipped restore, with a silence straight after the approval', () => {
  const [example, shipped] = ['examples/restore-silenced.yaml', 'runbooks/restore-snapshot.yaml'].map((path) =>
    readFileSync(packageFile(path), 'utf8'),
  );
  const [{ steps, inputs }, plain] = [parseYaml(example), parseYaml(shipped)];
  const at = steps.findIndex(({ uses }) => uses === 'approval') + 1;
  expect([steps[at].id, steps.toSpliced(at, 1), inputs]).toEqual(['silence', plain.steps, plain.inputs]);
  requireSafeOrder(parse(example));
  expect(parse(example).warnings).toBeUndefined();
});
