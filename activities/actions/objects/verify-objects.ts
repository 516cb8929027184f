import * as declared from '../../../core/actions/list.js';
import { failuresAmong } from '../../../core/actions/objects/common.js';
import { warning } from '../../../core/finding.js';
import { listOf, toGroups } from '../../../core/object-list.js';
import { outcomesOf, verified } from '../../../core/objects/restore/ledger.js';
import { CLAIM, describe, idOfRef, typeOf, type Resource } from '../../../core/objects/restore/resource.js';
import { required } from '../../../core/plan/plan.js';
import { runCommand } from '../../../core/run/command.js';
import { RESUME } from '../../../core/run/temporal.js';
import { firstOf, plural } from '../../../core/text.js';
import { heldServers } from '../../kubernetes/step.js';
import { onWorker } from '../../steps/activity.js';
import { poll } from '../../waiting.js';
import { withApi } from './api.js';
import { openLedger } from './ledger.js';

/** Kubernetes looks at every claim each 15 s. */
const BINDING_MS = 45_000;

export const verifyObjects = onWorker(declared.verifyObjects, async (step) => {
  const { id, cluster, objects: planned } = step.operation;
  const servers = await heldServers(step, step.operation);
  const { ledger } = await openLedger(step, { cluster, servers }, id);
  const outcomes = outcomesOf(listOf(required(planned, 'objects')), ledger);
  const expected = outcomes.filter(({ outcome }) => outcome !== 'failed' && outcome !== 'skipped');

  return withApi(step, servers, async (api) => {
    const claims = expected.filter((one) => typeOf(one) === CLAIM && one.outcome === 'created');
    let found = new Map<string, Resource>();
    const unbound = await poll(step, Date.now() + BINDING_MS, async () => {
      found = await api.find(claims);
      const waiting = [...found.values()].filter(({ spec, status }) => spec?.volumeName && status?.phase === 'Pending');
      const message = `${plural(waiting.length, 'volume claim')} had yet to be bound`;
      const details = { evidence: firstOf(waiting.map(describe)) };
      return waiting.length ? [warning('not-checked', message, 'Read "kubectl describe pvc" for each.', details)] : [];
    });
    const live = new Map([...(await api.find(expected, true)), ...found]);
    const objects = outcomes.map((one) => verified(one, ledger.get(idOfRef(one)), live.get(idOfRef(one))));
    const again = runCommand(RESUME, { run: id, cluster: cluster.name }, {});
    const back = runCommand('undo-objects', cluster.name, { operation: id });
    const remedy = `Fix the cause, and try those again: ${again}. Or take the others back: ${back}`;
    return { findings: [...failuresAmong(objects, remedy), ...unbound], objectGroups: toGroups(objects) };
  });
});
