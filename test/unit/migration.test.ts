// Plans of earlier formats, as the code of their time wrote them, beside what today's planner gives for the same cluster.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { datastoreNameOf } from '../../core/host/datastore.js';
import { actionNamed } from '../../core/actions/index.js';
import { does } from '../../core/effects.js';
import { lasts, PLAN_VERSION, type Batch } from '../../core/plan/plan.js';
import { migratePlan } from '../../core/planner/migrate.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import { DOWN, journalOf } from './support/nodes.js';
import { RecordedCluster } from './support/planning.js';

function stored(name: string) {
  const text = readFileSync(new URL(`../fixtures/plans/${name}.json`, import.meta.url), 'utf8');
  const old = JSON.parse(text);
  return { old, plan: parsePlan(text, { node: 'cp-1', file: name, operation: old.operation.id }) };
}

/** Earlier formats wrote `false` where a field is now left out. */
// A stored plan keeps the words of its release.
const comparable = (batches: Batch[]) =>
  batches.map((batch) => ({ ...batch, conclusive: !!batch.conclusive, summary: '', skip: !!batch.skip }));

describe.each([
  ['format-1-restore', 1],
  ['format-2-undo', 2],
])('%s', (name, version) => {
  const { old, plan } = stored(name);

  test('keeps all that it says beside its batches', () => {
    const { basis, operation, ...same } = old;
    const { nodes, cluster, ...choices } = operation;
    expect(old.version).toBe(version);
    expect(plan).toEqual({
      ...same,
      version: PLAN_VERSION,
      fingerprints: basis,
      batches: expect.any(Array),
      operation: {
        ...choices,
        tidy: undefined,
        cluster: { ...cluster, nodes: [] },
        // The way to a host comes from the operator's own cluster file.
        nodes: nodes.map(({ part, ...node }) => ({ ...node, runbookRole: part, ssh: {}, paths: {} })),
      },
    });
  });

  test('loses only those fields of a batch that its action now gives', () => {
    const now = plan.batches.map((batch) => ({
      disrupts: does('disrupts')(batch),
      lasts: lasts(batch),
      needs: actionNamed(batch.action).needs?.(batch.with) ?? [],
    }));
    const runs = (_: unknown, at: number) => !old.batches[at].skip;
    expect(old.batches.filter(runs)).toMatchObject(now.filter(runs));
  });

  test('is migrated only once', () => {
    expect(migratePlan(migratePlan(old))).toEqual(migratePlan(old));
  });
});

test("a restore of format 1 has the batches of today's, but for what has changed in the runbook and its actions since", () => {
  const { plan } = stored('format-1-restore');
  const today = new RecordedCluster(1, 0)
    .set({ dataDir: plan.operation.nodes[0]?.dataDir })
    .plan('restore-snapshot', plan.inputs, plan.operation.id);
  const asThen = today.batches
    .filter(({ step }) => step !== 'pods')
    .map((batch) => (batch.step === 'stage' ? { ...batch, timeoutMs: 900_000 } : batch));
  expect(comparable(plan.batches)).toEqual(comparable(asThen));
});

test("an undo of format 2 has the batches and choices of today's, with the plan for tidying in its own batch", () => {
  const prod = new RecordedCluster();
  const journal = journalOf(['op stop stop-service', 'op reset cluster-reset', 'op restart start-service']);
  const today = prod
    .remember(prod.plan('restore-snapshot', { snapshot: 'latest' }))
    .set({ seen: { ...DOWN, journal } })
    .set({ seen: { member: 'cp-1-new' } }, 'cp-1')
    .set({ revision: 310 }, 'cp-3')
    .plan('undo', {}, 'undo');
  const { plan } = stored('format-2-undo');
  expect(plan.batches.find(({ step }) => step === 'tidy')).toMatchObject({
    nodes: ['cp-3'],
    planned: { removals: true },
  });
  // Only the undo of a rebuild runs this step.
  const { order: added } = today.batches.find(({ step }) => step === 'put-back-agents')!;
  const asThen = today.batches
    .filter(({ order }) => order !== added)
    .map((batch) => (batch.order > added ? { ...batch, order: batch.order - 1 } : batch));
  expect(comparable(plan.batches)).toEqual(comparable(asThen));
  // A resume finds the stale claims anew.
  const datastore = datastoreNameOf(plan.operation);
  expect({ ...plan.operation, datastore, staleClaims: undefined, staleOwners: [] }).toEqual(today.operation);
  expect(plan.costs.map((cost) => cost.replace('RKE2 or K3s', 'RKE2')).toSorted()).toEqual(today.costs.toSorted());
});
