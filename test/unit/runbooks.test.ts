import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { Catalog } from '../../activities/catalog.js';
import { clusterFileSchema } from '../../core/cluster/cluster-file.js';
import { toBatches } from '../../core/planner/batches.js';
import { bindSteps, checkValues } from '../../core/runbook/bind.js';
import { resolveInputs } from '../../core/runbook/inputs.js';
import type { Runbook } from '../../core/runbook/parse.js';
import type { Operation, PlannedNode } from '../../core/plan/plan.js';
import { validateOrder } from '../../core/runbook/order.js';
import { runbookJsonSchema, type InputSpec } from '../../core/runbook/schema.js';
import { packageFile } from '../../remote/package-files.js';
import { folderWith, refusal, told, type Files } from './support/files.js';
import { nodeOf } from './support/hosts.js';

const catalog = new Catalog({ cluster: [], runbook: [] });

/** Its first step is on line 5. */
const runbook = (steps: string[], inputs = '') =>
  `version: 1\nname: mine\ninputs: { ${inputs} }\nsteps:\n${steps.map((step) => `  - { ${step} }\n`).join('')}`;
const read = (text: string, others: Files = {}) =>
  catalog.readRunbook(`${folderWith({ 'mine.yaml': text, ...others })}/mine.yaml`);
const problems = (text: string, others?: Files) => told(refusal(() => read(text, others)));

const SPINE = {
  stage: 'uses: stage-snapshot, nodes: seed, with: { snapshot: $inputs.snapshot }',
  approve: 'uses: approval',
  stop: 'uses: stop-service, nodes: servers, parallel: all, expect: { service: stopped }',
  killall: 'uses: killall, nodes: servers, parallel: all, expect: { etcd: down }',
  reset: 'uses: cluster-reset, nodes: seed, with: { from: staged }, expect: { etcd: down, data: snapshot }',
  restart: 'uses: start-service, nodes: seed, expect: { etcd: sole-voter }',
  'wipe-db': 'uses: wipe-db, nodes: peers, parallel: all, expect: { database: absent }',
  rejoin: 'uses: rejoin, nodes: peers, expect: { etcd: voter }',
  verify: 'uses: check, expect: { etcd: healthy, data: identical, api: serving }',
};
const NOTHING = 'uses: shell, with: { run: "true" }';

/** Steps are replaced in place, so each keeps its line: stage is on 5, reset on 9, rejoin on 12. */
const spine = (changes: Partial<typeof SPINE> = {}) =>
  runbook(
    Object.entries({ ...SPINE, ...changes }).map(([id, step]) => `id: ${id}, ${step}`),
    'snapshot: { type: snapshot }, careful: { type: boolean, default: true }',
  );

describe('order', () => {
  test.each(catalog.names('runbook'))('the shipped %s is safe', (name) => {
    expect(validateOrder(catalog.readRunbook(catalog.pathOf('runbook', name)))).toEqual([]);
  });

  test('the bare spine of a restore is safe', () => {
    expect(validateOrder(read(spine()))).toEqual([]);
  });

  test.each<[string, Partial<typeof SPINE>, RegExp]>([
    [
      'a reset while the peers run',
      { stop: 'uses: stop-service, nodes: seed', killall: 'uses: killall, nodes: seed' },
      /:9: step "reset" .*every server is stopped .*not assured for peers, control-planes/,
    ],
    ['a reset while etcd outlives its service', { killall: NOTHING }, /:9: .*has no etcd running.*uses: killall/],
    ['a reset without approval', { approve: NOTHING }, /:9: step "reset" \(cluster-reset\) needs an approval/],
    ['a reset with nothing staged', { stage: NOTHING }, /:9: .*snapshot: staged.*uses: stage-snapshot/],
    ['a rejoin without a wipe', { 'wipe-db': NOTHING }, /:12: step "rejoin" .*is wiped.*uses: wipe-db/],
    ['a rejoin while the seed is down', { restart: NOTHING }, /:12: .*the seed is a voter/],
    ['starting a stale peer', { restart: 'uses: start-service, nodes: servers' }, /:10: .*may start with.*for peers/],
    ['starting a wiped peer', { rejoin: 'uses: start-service, nodes: peers' }, /:12: .*starts only through rejoin/],
    ['wiping the seed', { 'wipe-db': 'uses: wipe-db, nodes: seed' }, /:11: .*cannot run on the seed/],
    ['resetting the peers', { reset: SPINE.reset.replace('seed', 'peers') }, /:9: .*cannot run on peers/],
    ['a second snapshot', { verify: SPINE.stage }, /:13: .*second snapshot/],
    [
      'an approval that an input can switch off',
      { approve: 'uses: approval, when: $inputs.careful' },
      /:9: .*needs an approval when careful is false/,
    ],
  ])('%s is refused', (_, changes, expected) => {
    const found = validateOrder(read(spine(changes)));
    expect(found[0]).toMatchObject({ code: 'unsafe-order', severity: 'error' });
    expect(told(found)[0]).toMatch(new RegExp(`^mine.yaml${expected.source}`));
  });

  test('peers left with old data are only noted, since a cluster may have none', () => {
    expect(validateOrder(read(spine({ 'wipe-db': NOTHING, rejoin: NOTHING })))).toMatchObject([
      { code: 'one-server-only', severity: 'info' },
    ]);
  });
});

describe('steps', () => {
  test.each([
    ['uses: rejoin, nodes: peers, parallel: 2', /cannot run in parallel: etcd allows one learner/],
    ['uses: kilall, nodes: servers', /unknown action "kilall". Did you mean "killall"/],
    ['uses: killall, nodes: server', /must be a role .*Did you mean "servers"/],
    ['uses: killall', /must say on which nodes/],
    ['uses: approval, nodes: seed', /runs once/],
    ['uses: approval, include: other', /either "uses" or "include"/],
    ['uses: approval, timeout: 30', /duration with units/],
    ['uses: approval, timeout: 0s', /between 1s and 7d/],
    ['uses: approval, when: $inputs.text', /needs an input of type boolean/],
    ['uses: approval, when: $inputs.txet', /"txet", which is not declared/],
    ['uses: check', /checks nothing/],
    ['uses: check, expect: { etcd: helthy }', /Did you mean "healthy"/],
    ['uses: cluster-reset', /with.from: /],
    ['uses: shell, with: { run: x, repeatible: true }', /Did you mean "repeatable"/],
    ['uses: shell, with: { run: echo $inputs.text }', /takes its script from an input.*"env"/],
    ['uses: shell, with: { run: $inputs.text }', /takes its script from an input/],
    ['uses: http, with: { url: "https://example.com/$inputs.text" }', /\$inputs inside other text/],
    ['uses: http, with: { url: "file:///etc/shadow" }', /http:\/\/ or https:\/\//],
  ])('`%s` is refused at its line', (step, expected) => {
    const found = problems(runbook([`id: one, ${NOTHING}`, `id: two, ${step}`], 'text: { type: string }'));
    expect(found).toEqual([expect.stringMatching(new RegExp(`^mine.yaml:6: .*${expected.source}`))]);
  });

  test('a repeated id is refused', () => {
    expect(problems(runbook([`id: a, ${NOTHING}`, `id: a, ${NOTHING}`]))).toEqual([
      expect.stringMatching(/:6: step "a" has the id of an earlier step/),
    ]);
  });

  test('secret files resolve against the runbook, and a variable or a field named "file" is left alone', () => {
    const { steps } = read(
      runbook([
        'id: a, uses: shell, with: { run: x, env: { KEY: { file: key } } }',
        'id: b, uses: http, with: { url: { file: hook }, body: { file: report } }',
        'id: c, uses: shell, with: { run: x, env: { file: report } }',
      ]),
    );
    const folder = steps[0]!.at.replace(/\/mine.yaml:5$/, '');
    expect(steps.map((step) => step.with)).toEqual([
      { run: 'x', env: { KEY: { file: `${folder}/key` } } },
      { url: { file: `${folder}/hook` }, body: { file: 'report' } },
      { run: 'x', env: { file: 'report' } },
    ]);
  });
});

describe('inputs', () => {
  const resolve = (spec: InputSpec, value: unknown) => resolveInputs({ x: spec }, { x: value }, ['cp-1', 'cp-2']).x;

  test.each<[InputSpec['type'], unknown, unknown]>([
    ['string', '007', '007'],
    ['string', '', ''],
    ['number', '-1.5', -1.5],
    ['number', 0, 0],
    ['boolean', 'false', false],
    ['boolean', true, true],
    ['boolean', 'no', false],
    ['boolean', 'Yes', true],
    ['duration', '1h30m', '1h30m'],
    ['snapshot', 'before:2026-03-01', 'before:2026-03-01'],
    ['node', 'cp-2', 'cp-2'],
    ['nodes', 'cp-1, cp-2,', ['cp-1', 'cp-2']],
    ['nodes', ['cp-2'], ['cp-2']],
    ['nodes', '', []],
  ])('a %s given as %j is %j', (type, given, expected) => {
    expect(resolve({ type }, given)).toEqual(expected);
  });

  test.each<[InputSpec['type'], unknown, RegExp]>([
    ['string', undefined, /is required/],
    ['string', { env: 'HOME' }, /cannot be/],
    ['number', '1,5', /Give it a number/],
    ['number', '', /Give it a number/],
    ['boolean', 'maybe', /true or false/],
    ['duration', '90', /such as 90s/],
    ['snapshot', ' ', /cannot be/],
    ['node', 'cp1', /not in the cluster file \| Did you mean "cp-1"/],
    ['nodes', 'cp-1,db', /names db.*Choose from: cp-1, cp-2/],
  ])('a %s given as %j is refused', (type, given, expected) => {
    expect(told(refusal(() => resolve({ type }, given)))).toEqual([expect.stringMatching(expected)]);
  });

  test('a default fills in, and an optional input stays unset', () => {
    expect(resolve({ type: 'number', default: 3 }, undefined)).toBe(3);
    expect(resolve({ type: 'number', required: false }, undefined)).toBeUndefined();
  });

  test('a misspelt input is refused, even where the real one is optional', () => {
    expect(told(refusal(() => resolveInputs(read(spine()).inputs, { snapshot: 'latest', fence: 'a' }, [])))).toEqual([
      'the runbook has no input "fence" | Did you mean "fenced"?',
    ]);
  });

  test.each([
    ['n: { type: number, default: many }', /default of "n" does not fit/],
    ['seed: { type: string }', /"seed" is built in/],
    ['max-age: { type: duration }', /max-age: use letters, digits and underscores/],
    ['n: { default: 1 }', /n.type: is required/],
  ])('declaring `%s` is refused', (input, expected) => {
    expect(problems(runbook([`id: a, ${NOTHING}`], input))).toEqual([expect.stringMatching(expected)]);
  });

  test("a value from an input meets the action's own rules at planning", () => {
    const parsed = read(runbook(['id: a, uses: http, with: { url: $inputs.url }'], 'url: { type: string }'));
    expect(told(refusal(() => checkValues(parsed, { url: 'ftp://example.com' })))).toEqual([
      expect.stringMatching(/^input "url": must be an http.* \| .*--set url=VALUE/),
    ]);
  });

  test('numbers in quotes, and yes and no, read as meant where text is not allowed', () => {
    const step = `id: a, uses: shell, nodes: servers, parallel: "2", retry: { attempts: "3" }, with: { run: no, repeatable: yes }`;
    const { inputs, steps } = read(runbook([step], 'n: { type: string, required: off }'));
    expect(inputs.n).toEqual({ type: 'string', required: false });
    expect(steps).toMatchObject([{ parallel: 2, retry: { attempts: 3 }, with: { run: 'no', repeatable: true } }]);
  });
});

const CAST = { 'cp-1': 'peer', 'cp-2': 'seed', 'cp-3': 'peer', a: 'agent', b: 'agent', c: 'agent' } as const;
const nodes = Object.entries(CAST).map(([name, runbookRole]): PlannedNode => ({
  ...nodeOf({ name }),
  runbookRole,
  dataDir: '/data',
  nodeName: name,
}));
const bind = (parsed: Runbook, given: Record<string, unknown> = {}, participants = nodes) =>
  bindSteps(parsed, resolveInputs(parsed.inputs, given, Object.keys(CAST)), participants);

describe('includes', () => {
  const child = {
    'lib/child.yaml': runbook(
      [
        'id: say, uses: shell, nodes: $inputs.on, when: $inputs.loud, with: { run: x, env: { A: $inputs.word } }',
        'id: deeper, include: ./leaf.yaml',
      ],
      'on: { type: nodes }, word: { type: string, default: hello }, loud: { type: boolean, default: true }',
    ),
    'lib/leaf.yaml': runbook([`id: end, ${NOTHING}`]),
  };
  const parent = (rest: string) =>
    runbook(
      [`id: first, include: lib/child.yaml, ${rest}`],
      'who: { type: node, default: cp-3 }, go: { type: boolean, default: true }, text: { type: string, required: false }',
    );

  test('steps are inlined with prefixed ids, their own lines, and the inputs passed', () => {
    expect(bind(read(parent('with: { on: $inputs.who }'), child))).toMatchObject([
      {
        ...{ id: 'first.say', at: expect.stringMatching(/lib\/child.yaml:5$/), skip: undefined },
        ...{ nodes: [{ name: 'cp-3' }], with: { env: { A: 'hello' } } },
      },
      { id: 'first.deeper.end', nodes: [{ name: 'cp-2' }] },
    ]);
  });

  test.each([
    ['when: $inputs.go, with: { on: $inputs.who }', [true, true]],
    ['with: { on: $inputs.who, loud: $inputs.go }', [true, false]],
    ['with: { on: $inputs.who, loud: false }', [true, false]],
  ])('with go=false, `%s` skips %j', (rest, expected) => {
    expect(bind(read(parent(rest), child), { go: 'false' }).map(({ skip }) => !!skip)).toEqual(expected);
  });

  test.each([
    ['with: {}', /must pass "on"/],
    ['with: { on: $inputs.who, wrod: x }', /passes "wrod".*Did you mean "word"/],
    ['with: { on: $inputs.who, loud: maybe }', /true or false/],
    ['with: { on: $inputs.who }, nodes: seed', /an include cannot have/],
    // Each of these would skip the step, or drop its value, without a word.
    ['with: { on: $inputs.who, loud: $inputs.who }', /passes a node input as "loud".*type boolean/],
    ['with: { on: cp-9 }', /names nodes in "on"/],
    ['with: { on: $inputs.who, word: $inputs.text }', /"text", which may be unset/],
  ])('`%s` is refused', (rest, expected) => {
    expect(problems(parent(rest), child)).toEqual([expect.stringMatching(expected)]);
  });

  test('a shipped runbook is included by name, and the order is checked across the seam', () => {
    const restore = 'id: restore, include: restore-snapshot, with: { snapshot: latest }';
    expect(validateOrder(read(runbook([restore])))).toEqual([]);
    expect(told(validateOrder(read(runbook([restore, 'id: again, uses: wipe-db, nodes: peers']))))).toEqual([
      expect.stringMatching(/^mine.yaml:6: step "again" .*is stopped/),
    ]);
  });

  test.each([
    ['./mine.yaml', /^mine.yaml:5: .*leads back here/],
    ['./other.yaml', /^other.yaml:5: .*leads back here/],
    ['./absent.yaml', /^mine.yaml:5: .*no such file/],
    ['restore-snapshots', /Did you mean "restore-snapshot"/],
  ])('including %s is refused', (reference, expected) => {
    const other = { 'other.yaml': runbook(['id: back, include: ./mine.yaml']) };
    expect(problems(runbook([`id: a, include: ${reference}`]), other)).toEqual([expect.stringMatching(expected)]);
  });
});

describe('batches', () => {
  const batchesOf = (text: string, given = {}, participants = nodes, bytes = 0) =>
    toBatches(bind(read(text), given, participants), {
      id: 'op',
      nodes: participants,
      snapshot: { bytes },
    } as Operation);
  const latest = { snapshot: 'latest' };

  test('peers rejoin one at a time, and from the first start every check wants the marker', () => {
    const rows = batchesOf(spine(), latest).map(({ step, nodes: on, planned, checks }) => [
      `${step} ${on.join()}`.trim(),
      (planned as { writesMarker?: boolean } | undefined)?.writesMarker
        ? 'writes'
        : checks.some(({ condition }) => condition === 'data: marked'),
    ]);
    expect(rows).toEqual([
      ['stage cp-2', false],
      ['approve', false],
      ['stop cp-1,cp-2,cp-3', false],
      ['killall cp-1,cp-2,cp-3', false],
      ['reset cp-2', false],
      ['restart cp-2', 'writes'],
      ['wipe-db cp-1,cp-3', true],
      ['rejoin cp-1', true],
      ['rejoin cp-3', true],
      ['verify', true],
    ]);
  });

  test("the next peer starts once the last is promoted, and the step ends only on every peer's own view", () => {
    const asked = (changes = {}) =>
      batchesOf(spine(changes), latest)
        .filter(({ step }) => step === 'rejoin')
        .map(({ checks }) => checks.filter(({ condition }) => /^(etcd|member|data):/.test(condition)))
        .map((checks) => checks.map(({ condition, nodes: on }) => `${condition} ${on.join()}`));
    expect(asked()).toEqual([
      ['member: promoted cp-1', 'data: marked cp-2,cp-3'],
      ['etcd: voter cp-1,cp-3', 'data: marked cp-1,cp-2,cp-3'],
    ]);
    for (const changes of [{ rejoin: 'uses: rejoin, nodes: peers, expect: { service: active }' }, { verify: NOTHING }])
      expect(asked(changes)[0]).toContain('etcd: voter cp-1');
  });

  test("the seed's first start waits for a sole voter even if the runbook does not ask", () => {
    const start = batchesOf(spine({ restart: 'uses: start-service, nodes: seed' }), latest)[5]!;
    expect(start.checks).toContainEqual({ condition: 'etcd: sole-voter', nodes: ['cp-2'] });
  });

  test('with one server, the steps on peers are skipped and check nothing', () => {
    expect(batchesOf(spine(), latest, [nodes[1]!]).filter(({ skip }) => skip)).toMatchObject([
      { step: 'wipe-db', skip: 'there are no other etcd servers', nodes: [], checks: [], keeps: [] },
      { step: 'rejoin', skip: 'there are no other etcd servers', nodes: [], checks: [] },
    ]);
  });

  test('$inputs.seed is the seed that preflight chose, if the operator named none', () => {
    const step = 'id: a, uses: shell, nodes: $inputs.seed, with: { run: x, env: { SEED: $inputs.seed } }';
    expect(batchesOf(runbook([step]))).toMatchObject([{ nodes: ['cp-2'], with: { env: { SEED: 'cp-2' } } }]);
  });

  test('agents go in groups, and their failure only warns', () => {
    expect(batchesOf(runbook(['id: a, uses: restart-service, nodes: agents, parallel: 2']))).toMatchObject([
      { nodes: ['a', 'b'], optional: ['a', 'b'] },
      { nodes: ['c'], optional: ['c'] },
    ]);
  });

  test('a default timeout grows with the snapshot, and a given one does not', () => {
    const text = spine({ stage: `${SPINE.stage}, timeout: 1m30s, retry: { attempts: 2, delay: 5s }` });
    const [stage, , , , reset] = batchesOf(text, latest, nodes, 2.5 * 2 ** 30);
    expect(stage).toMatchObject({ timeoutMs: 90_000, retry: { attempts: 2, delayMs: 5000 } });
    expect(reset!.timeoutMs).toBe(45 * 60_000);
  });
});

test('the committed JSON Schemas are up to date (npm run schemas)', () => {
  const committed = readdirSync(packageFile('runbooks'))
    .filter((name) => name.endsWith('.schema.json'))
    .sort()
    .map((name) => JSON.parse(readFileSync(packageFile(`runbooks/${name}`), 'utf8')) as unknown);
  expect(committed).toEqual([z.toJSONSchema(clusterFileSchema), runbookJsonSchema()]);
});
