import { expect, test } from 'vitest';
import { readLive, tryObjects } from '../../core/actions/objects/restore-objects.js';
import { readChosen, saveNow } from '../../core/actions/objects/snapshot.js';
import { readLedger, readUndoView } from '../../core/actions/objects/undo-objects.js';
import { idOf, refOf } from '../../core/objects/restore/resource.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import { describeProven } from '../../core/snapshots/content.js';
import { CONTENT, RecordedCluster, SNAPSHOT } from './support/planning.js';

const namespace = (name: string, uid: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, uid } });
const [system, shop] = [namespace('kube-system', CONTENT.clusterId), namespace('shop', 'shop')];
const history = { fromRevision: 1, toRevision: 200, since: null, until: null };

const recorded = () =>
  new RecordedCluster()
    .answer(saveNow, () => SNAPSHOT)
    .answer(readChosen, () => ({
      ...{ clusterId: CONTENT.clusterId, candidates: [{ object: shop }], read: [], unopened: [], absent: [], history },
      snapshot: describeProven(SNAPSHOT, CONTENT),
    }))
    .answer(readLive, () => ({
      ...{ services: [], revisions: [], served: new Set(['v1 Namespace']) },
      objects: new Map([[idOf(system), system]]),
    }))
    .answer(tryObjects, () => new Map())
    .answer(readLedger, () => new Map([[idOf(shop), { ref: refOf(shop), level: 0, reason: '', uid: 'shop' }]]))
    .answer(readUndoView, () => ({ objects: new Map(), around: [], unlisted: [] }))
    .set({ seen: { journal: [{ operation: 'earlier', step: 'restore', action: 'restore-objects' }] } });

test.each([
  ['restore-objects', { snapshot: 'latest', namespaces: 'shop' }, { dropsFields: false }],
  ['restore-objects', { snapshot: 'now', deleted: true }, { dropsFields: false }],
  ['undo-objects', {}, { operation: 'earlier' }],
])('%s with %j gives its step what it has planned, in a Plan that can be read back', (runbook, inputs, planned) => {
  const plan = recorded().plan(runbook, inputs);

  const stored = parsePlan(JSON.stringify(plan), { node: 'cp-1', file: 'plan.json', operation: 'op' });
  expect(stored.batches.find(({ action }) => action === runbook)?.planned).toEqual(planned);
});

test('a restore of objects does not wait for an agent that is off', () => {
  const { findings } = recorded()
    .set({ isOff: true }, 'worker-1')
    .plan('restore-objects', { snapshot: 'latest', namespaces: 'shop' });
  expect(findings).toEqual([]);
});
