// What a resume makes of the records on the servers, any one of which may have been changed.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import type { Catalog } from '../../activities/catalog.js';
import { listOperations, readPlanOn } from '../../activities/observe/past-operations.js';
import { reopen } from '../../activities/runs/reopen.js';
import { actionNamed } from '../../core/actions/index.js';
import { withStagedSnapshot, type Plan } from '../../core/plan/plan.js';
import { parseStagedFacts } from '../../core/planner/stored-plan.js';
import { packageFile } from '../../remote/package-files.js';
import { server } from './support/nodes.js';
import { parse, planOf } from './support/plans.js';
import { clusterOf, contextOf, errorsOf, hosts, observe } from './support/stored.js';

const temporal = vi.hoisted(() => ({ plan: undefined as unknown, open: [] as string[] }));
vi.mock('../../activities/observe/observe.js', () => import('./support/stored.js'));
vi.mock('../../activities/observe/other-runs.js', () => ({
  hasTemporal: () => true,
  originalPlan: async () => temporal.plan,
}));
beforeEach(() => void Object.assign(temporal, { plan: undefined, open: [] }));

const RESTORE = readFileSync(packageFile('runbooks/restore-snapshot.yaml'), 'utf8');
const runbookOf = (...steps: string[]) =>
  `version: 1\nname: mine\ninputs: { url: { type: string, default: 'https://pager.example' } }\nsteps: [${steps.join()}]`;
const claim = { operation: 'op', owner: 'ana', holder: 'ana at her desk', run: 'run' };
const THREE = ['seed', 'peer', 'peer'] as const;

/** Puts one copy on each server. */
function store(...copies: unknown[]) {
  const stored = copies.map((plan) => (plan ? { plans: { op: plan }, seen: { claim } } : {}));
  hosts.splice(0, Infinity, ...stored);
}

function resume({ runbook = '', agents = 0, localFiles = true, ...request } = {} as Record<string, never>) {
  const catalog = { names: () => (runbook ? ['mine'] : []), pathOf: () => '', readRunbook: () => parse(runbook) };
  const cluster = clusterOf(hosts.length, agents);
  return reopen(
    {
      ...contextOf(localFiles),
      stateOfRun: async ({ run }) => (temporal.open.includes(run) ? 'open' : 'ended'),
      catalog: catalog as unknown as Catalog,
    },
    cluster,
    { cluster: 'prod', ...request },
    'bo',
  );
}
const refusal = async (options?) => (await errorsOf(resume(options))).map(({ code }) => code);

function changed(plan: Plan, change: (copy) => void): Plan {
  const copy = structuredClone(plan);
  change(copy);
  return copy;
}

describe('the schema', () => {
  const plan = planOf(RESTORE, [...THREE]);

  test('takes every plan that release 0.1 recorded, with all its steps', async () => {
    const file = new URL('../fixtures/plans/format-1.json.gz', import.meta.url);
    const plans = JSON.parse(gunzipSync(readFileSync(file)).toString());
    expect(plans).toHaveLength(6);
    for (const old of plans) {
      hosts.splice(0, Infinity, { plans: { [old.operation.id]: old } });
      const read = await readPlanOn(contextOf().session, clusterOf(1).nodes[0]!, old.operation.id);
      expect(read.batches).toMatchObject(
        old.batches.map(({ writesMarker, attempts, retryDelayMs, ...same }) => ({
          ...Object.fromEntries(Object.entries(same).filter(([key]) => !['needs', 'disrupts'].includes(key))),
          ...(writesMarker ? { planned: { writesMarker } } : {}),
          retry: { attempts, delayMs: retryDelayMs },
        })),
      );
      expect(read.operation.snapshot).toEqual(old.operation.snapshot);
      expect(parseStagedFacts(JSON.stringify(old.operation.snapshot))).toEqual(old.operation.snapshot);
    }
  });

  test.each<[string, unknown]>([
    ['no JSON', '{"version": 1'],
    ['null', 'null'],
    ["an action that is one of the worker's other activities", changed(plan, (p) => (p.batches[1].action = 'notify'))],
    ['a step whose folder is elsewhere', changed(plan, (p) => (p.batches[2].step = '../../../etc'))],
    ['the id of another operation', changed(plan, (p) => (p.operation.id = 'other'))],
    ['values that the action does not take', changed(plan, (p) => (p.batches[2].with = { run: 'id' }))],
    ['a step on a node that it lacks', changed(plan, (p) => p.batches[2].nodes.push('stranger'))],
    ['no seed', changed(plan, (p) => (p.operation.nodes[0].runbookRole = 'peer'))],
    ['no need of a claim', changed(plan, (p) => (p.operation.changes = false))],
  ])('refuses %s', async (_, copy) => {
    store(copy, plan, plan);
    expect(await errorsOf(resume())).toMatchObject([
      { code: 'plan-invalid', node: 'cp-1', remedy: expect.stringContaining('/operations/op/plan.json') },
    ]);
  });

  test('takes the facts of the staged file only whole, and only from the seed', () => {
    expect(['{', '{"sha256": 1}'].map((text) => parseStagedFacts(text))).toEqual([undefined, undefined]);
    const seen = [2, 1].map((n) => ({ ...server(n), staged: { name: `by cp-${n}` } }));
    expect(withStagedSnapshot(plan.operation, seen as never).snapshot!.name).toBe('by cp-1');
  });

  test('of the other records leaves out a name that is no id, and a revision that etcd could not go on from', async () => {
    hosts.splice(0, Infinity, { listing: ['a b/closed:undone x', '*/format:1', 'op/revision:9e18', 'ok/revision:7'] });
    const { reached } = await observe(undefined, clusterOf(1).nodes);
    const records = await listOperations(contextOf().session, reached as never);
    expect(records.map(({ id, revision }) => [id, revision])).toEqual([
      ['op', undefined],
      ['ok', 7],
    ]);
  });
});

describe("the servers' copies", () => {
  const plan = planOf(RESTORE, [...THREE]);
  const other = changed(plan, (p) => p.batches.splice(1, 1));

  test('that agree are taken over with no waiver and no runbook, once a person has seen the plan', async () => {
    store(plan, plan, plan);
    const reopened = await resume({ takeOver: true });
    // What a step is said to do is never taken from the servers.
    const batches = plan.batches.map((batch) => ({ ...batch, summary: actionNamed(batch.action).summary }));
    expect([reopened.plan.batches, reopened.asks]).toEqual([batches, true]);
  });

  test.each([0, 1, 2])('are refused if that of server %i differs, which is named', async (odd) => {
    store(...[0, 1, 2].map((at) => (at === odd ? other : plan)));
    expect(await errorsOf(resume())).toMatchObject([
      { code: 'plan-differs', remedy: expect.stringContaining(`fenced=cp-${odd + 1}`) },
    ]);
    expect(await refusal({ inputs: { accept: 'plan-differs' } })).toEqual(['plan-differs']);
  });

  test('that tie blame nobody', async () => {
    store(other, plan);
    expect(await errorsOf(resume())).toMatchObject([
      { code: 'plan-differs', remedy: expect.stringContaining('fenced=NAME') },
    ]);
  });

  test('do not count on a server that is fenced', async () => {
    store(plan, plan, other);
    expect(await refusal({ inputs: { fenced: 'cp-3' } })).toEqual([]);
  });

  test('of an operation that only one server has heard of need a waiver, and are then given to the others', async () => {
    store(plan, undefined, undefined);
    expect(await refusal()).toEqual(['plan-unconfirmed']);
    const { frozen } = await resume({ inputs: { accept: 'plan-unconfirmed' } });
    store(plan, frozen, frozen);
    expect(await refusal()).toEqual([]);
  });

  test("that are this Temporal's own plan need no approval, and any other is refused", async () => {
    temporal.plan = plan;
    store(plan, plan, plan);
    expect((await resume()).asks).toBe(false);
    store(other, other, other);
    expect(await refusal()).toEqual(['plan-differs']);
  });

  test('of the approval have to be on every server', async () => {
    temporal.plan = plan;
    store(plan, plan, plan);
    const approve = (at: number) =>
      Object.assign(hosts[at]!, {
        journal: ['op stop stop-service'],
        seen: { claim, receipts: { approve: ['verified'] } },
      });
    approve(0);
    expect((await resume()).approved).toEqual([]);
    [1, 2].forEach(approve);
    expect((await resume()).approved).toEqual(['approve']);
  });

  test('of the claim are all asked after, so that the first cannot hide a run that is going', async () => {
    store(plan, plan, plan);
    hosts[0]!.seen = { claim: { ...claim, owner: 'gone', run: 'ended' } };
    temporal.open = ['run'];
    expect(await refusal()).toEqual(['run-open']);
  });
});

describe('what a plan from elsewhere reaches', () => {
  const alone = (...steps: string[]) => planOf(runbookOf(...steps), ['seed']);
  const PAGE = `{ id: page, uses: http, with: { url: 'https://pager.example', headers: { key: { file: /ana/key } } } }`;
  const SCRIPT = `{ id: work, uses: shell, with: { run: 'echo hello' } }`;

  test("hosts and the ways to them come from the operator's file alone", async () => {
    const plan = changed(planOf(RESTORE, ['seed', 'agent']), ({ operation }) => {
      const stranger = { name: 'cp-2', host: 'stranger.example', ssh: { sudoPassword: { env: 'STOLEN' } }, paths: {} };
      Object.assign(operation.nodes[1], stranger);
      operation.cluster.nodes = [{ ...stranger, role: 'server' }];
      operation.cluster.token = { env: 'STOLEN' };
    });
    store(plan);
    const reopened = await resume();
    expect(JSON.stringify(reopened.plan)).not.toMatch(/stranger|STOLEN/);
    expect(reopened.plan.findings).toContainEqual(expect.objectContaining({ code: 'agents-left-out' }));
    expect((await resume({ agents: 1 })).plan.operation.nodes[1]).toMatchObject({ host: clusterOf(2).nodes[1]!.host });
  });

  test('a server cannot be passed off as an agent, which would need no claim', async () => {
    const plan = planOf(runbookOf('{ id: stop, uses: stop-service, nodes: agents }'), ['seed', 'agent']);
    store(plan, plan);
    expect(await refusal()).toEqual(['agent-missing']);
    const { operation } = (await resume({ inputs: { accept: 'agent-missing' } })).plan;
    expect(operation.nodes.map(({ name }) => name)).toEqual(['cp-1']);
  });

  test.each([
    ['that the operator lacks', ''],
    ['that has another URL for it', runbookOf(PAGE.replace('pager', 'other'))],
  ])('a secret is never read for a runbook %s', async (_, runbook) => {
    store(alone(PAGE));
    expect(await refusal({ runbook, inputs: { accept: 'foreign-step' } })).toEqual(['foreign-secret']);
  });

  test("a step of the operator's runbook reads that runbook's own file", async () => {
    store(alone(PAGE, SCRIPT));
    const { plan } = await resume({ runbook: runbookOf(PAGE.replace('/ana/', '/bo/'), SCRIPT) });
    expect(plan.batches[0]!.with).toMatchObject({ headers: { key: { file: '/bo/key' } } });
  });

  test("a secret among preflight's choices must be the runbook's too", async () => {
    store(changed(alone(PAGE), (p) => (p.batches[0].planned = { secrets: { tlsKey: { env: 'STOLEN' } } })));
    expect(await refusal({ runbook: runbookOf(PAGE), inputs: { accept: 'foreign-step' } })).toEqual(['foreign-secret']);
  });

  test("a script that is not the runbook's is shown, and needs a waiver", async () => {
    store(alone(SCRIPT.replace('hello', 'other')));
    const runbook = runbookOf(SCRIPT);
    expect(await errorsOf(resume({ runbook }))).toMatchObject([
      { code: 'foreign-step', evidence: [expect.stringContaining('echo other')] },
    ]);
    expect(await refusal({ runbook, inputs: { accept: 'foreign-step' } })).toEqual([]);
  });

  test("the plan's own waivers do not count for that", async () => {
    store(changed(alone(SCRIPT), (p) => (p.inputs.accept = 'foreign-step')));
    expect(await refusal()).toEqual(['foreign-step']);
  });

  test("a URL that comes from the plan's inputs needs one too, unless it is the default", async () => {
    const runbook = runbookOf(PAGE.replace("'https://pager.example'", '$inputs.url'));
    const sentTo = (url: string) => changed(alone(PAGE), (p) => (p.inputs.url = p.batches[0].with.url = url));
    store(sentTo('https://pager.example'));
    expect(await refusal({ runbook })).toEqual([]);
    store(sentTo('https://other.example'));
    expect(await errorsOf(resume({ runbook }))).toMatchObject([
      { code: 'foreign-step', evidence: [expect.stringContaining('https://other.example')] },
    ]);
  });

  test("a snapshot on the worker's disk needs one until it is staged, and is not opened after that", async () => {
    const place = { kind: 'file', path: '/home/bo/private' };
    const facts = { size: 1, bytes: 1, revision: 1, keys: 1, digest: '', hasLeases: true, kubernetesVersions: [] };
    const snapshot = { name: 'private', place, createdAt: '', sha256: 'a'.repeat(64), ...facts };
    store(changed(planOf(RESTORE, ['seed']), (p) => (p.operation.snapshot = snapshot)));
    expect(await refusal()).toEqual(['foreign-step']);
    expect(await refusal({ localFiles: false, inputs: { accept: 'foreign-step' } })).toEqual(['foreign-file']);

    hosts[0]!.seen = { claim, receipts: { stage: ['verified'] } };
    expect((await resume()).plan.operation.snapshot!.place).toMatchObject({ kind: 'server', node: 'cp-1' });
  });

  test('a step is shown in the words of its action', async () => {
    store(changed(planOf(RESTORE, ['seed']), (p) => (p.batches[2].summary = 'Only look')));
    expect((await resume()).plan.batches[2]!.summary).toMatch(/stop it/);
  });
});
