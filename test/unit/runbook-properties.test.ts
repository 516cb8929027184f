import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { RunbookRole } from '../../core/plan/plan.js';
import { CONDITION_NAMES } from '../../core/conditions/index.js';
import { isError, UsageFault } from '../../core/finding.js';
import { validateOrder } from '../../core/runbook/order.js';
import { ROLES } from '../../core/runbook/schema.js';
import { BrokenPromise, ClusterModel } from './support/cluster-model.js';
import { parse, planOf, seeded } from './support/plans.js';

const SPINE = [
  'uses: stage-snapshot, with: { snapshot: latest }',
  'uses: approval',
  'uses: stop-service, nodes: servers',
  'uses: killall, nodes: servers',
  'uses: cluster-reset, with: { from: staged }',
  'uses: start-service, nodes: seed',
  'uses: start-service, nodes: control-planes',
  'uses: wipe-db, nodes: peers',
  'uses: rejoin, nodes: peers',
];

const role = fc.constantFrom(...ROLES);
const onNodes = fc.constantFrom('stop-service', 'killall', 'start-service', 'restart-service', 'wipe-db', 'rejoin');
const anyStep = fc.oneof(
  fc.constantFrom(...SPINE, 'uses: cluster-reset, with: { from: current }'),
  fc.tuple(onNodes, role).map(([action, nodes]) => `uses: ${action}, nodes: ${nodes}`),
  fc
    .tuple(role, fc.constantFrom(...CONDITION_NAMES))
    .map(([nodes, name]) => `uses: check, nodes: ${nodes}, expect: { ${name} }`),
);

/** Hardly any random list is safe, so these are one restore or two, with steps dropped, replaced and added. */
const runbooks = fc
  .tuple(
    fc.constantFrom(SPINE, [...SPINE, ...SPINE.slice(2)], [...SPINE.slice(0, 6), ...SPINE.slice(2)]),
    fc.array(fc.tuple(fc.nat(16), fc.nat(2), fc.array(anyStep, { maxLength: 2 })), { minLength: 1, maxLength: 3 }),
  )
  .map(([start, edits]) => edits.reduce((steps, [at, dropped, added]) => steps.toSpliced(at, dropped, ...added), start))
  .map(
    (steps) => `version: 1\nname: mine\nsteps:\n${steps.map((step, at) => `  - { id: s${at}, ${step} }\n`).join('')}`,
  );

const clusters = fc.constantFrom<RunbookRole[]>(
  ['seed'],
  ['seed', 'peer', 'peer', 'agent'],
  ['peer', 'seed', 'control-plane'],
);

function isAccepted(text: string): boolean {
  try {
    return !validateOrder(parse(text)).some(isError);
  } catch (thrown) {
    if (thrown instanceof UsageFault) return false;
    throw thrown;
  }
}

function resetsOf(text: string, parts: RunbookRole[]): number {
  const { operation, batches } = planOf(text, parts);
  const model = new ClusterModel(operation.nodes);
  batches.every((batch) => batch.skip || model.perform(batch));
  return model.current;
}

test('no runbook that validate accepts breaks a promise in a model of the cluster', { timeout: 120_000 }, () => {
  const resets = new Set<number>();
  let accepted = 0;
  fc.assert(
    fc.property(runbooks, clusters, (text, parts) => {
      if (!isAccepted(text)) return;
      accepted++;
      resets.add(resetsOf(text, parts));
    }),
    seeded(1500),
  );
  expect(accepted).toBeGreaterThan(100);
  expect([...resets]).toEqual(expect.arrayContaining([0, 1, 2]));
});

test.each([
  ['approval', 1, /without an approval/],
  ['killall', 3, /from under its etcd/],
  ['wipe', 7, /joins twice/],
  ['start of the seed', 5, /nothing to join/],
])('the model notices a restore without its %s', (_, index, promise) => {
  const text = `version: 1\nname: mine\nsteps: [${SPINE.toSpliced(index, 1)
    .map((step, at) => `{ id: s${at}, ${step} }`)
    .join()}]`;
  expect(() => resetsOf(text, ['seed', 'peer', 'peer'])).toThrow(BrokenPromise);
  expect(() => resetsOf(text, ['seed', 'peer', 'peer'])).toThrow(promise);
  expect(isAccepted(text)).toBe(false);
});
