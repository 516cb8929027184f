import * as declared from '../../../core/actions/list.js';
import { failuresAmong, withReasons } from '../../../core/actions/objects/common.js';
import { readLedger, readUndoView } from '../../../core/actions/objects/undo-objects.js';
import { inChunks } from '../../../core/chunks.js';
import { info, warning } from '../../../core/finding.js';
import { listOf, toGroups, type ListedObject } from '../../../core/object-list.js';
import { writerOf } from '../../../core/objects/restore/marks.js';
import { wordsOf } from '../../../core/objects/restore/refusals.js';
import { describe, idOfRef, listed, type Resource } from '../../../core/objects/restore/resource.js';
import { decideUndo, goesLast, type Reversal } from '../../../core/objects/restore/undo.js';
import { required } from '../../../core/plan/plan.js';
import { runCommand } from '../../../core/run/command.js';
import { firstOf, groupBy, plural } from '../../../core/text.js';
import { heldServers } from '../../kubernetes/step.js';
import { observer } from '../../observe/rounds.js';
import { onWorker } from '../../steps/activity.js';
import { poll } from '../../waiting.js';
import { each, withApi, type Answer, type ObjectApi } from './api.js';
import { openLedger, tellServers } from './ledger.js';
import { undoViewOf } from './live.js';
import { CHANGED, ifUnchanged } from './write.js';

const observers = [
  observer(
    readLedger,
    async (context, { operation, ...source }) => (await openLedger(context, source, operation)).ledger,
  ),
  observer(readUndoView, (context, { servers, ledger }) => withApi(context, servers, (api) => undoViewOf(api, ledger))),
];

const [AT_A_TIME, TERMINATION_MS] = [1000, 120_000];

export const undoObjects = onWorker(
  declared.undoObjects,
  async (step) => {
    const { cluster, objects: planned } = step.operation;
    const undoes = step.planned.operation;
    const servers = await heldServers(step, step.operation);
    const { ledger } = await openLedger(step, { cluster, servers }, undoes);
    const results = new Map(listOf(required(planned, 'objects')).map((one) => [idOfRef(one), one]));
    const isDue = (id: string) => ['deleted', 'replaced'].includes(results.get(id)?.outcome ?? '');
    await tellServers(step, servers, { undoes });

    return withApi(step, servers, async (api) => {
      const deleted = new Map<string, string | undefined>();
      for (const isLast of [false, true]) {
        const turn = new Set([...ledger].flatMap(([id, entry]) => (isDue(id) && goesLast(entry) === isLast ? id : [])));
        if (!turn.size) continue;
        const now = decideUndo(ledger, await undoViewOf(api, ledger), undoes, isDue).filter(({ id }) => turn.has(id));
        const levels = [...groupBy(now, ({ entry }) => String(entry.level)).values()];
        for (const chunk of levels.flatMap((level) => inChunks(level, AT_A_TIME))) {
          if (servers.some(({ node }) => step.session.host(node).isShortOfSessions)) api.link.rest();
          await tellServers(step, servers, {});
          await each(chunk, async (one) => {
            const other = await reverse(api, one);
            if (other) results.set(one.id, other);
            else if (!one.entry.before) deleted.set(one.id, one.live?.metadata.uid);
          });
        }
      }

      const refs = [...results].flatMap(([id, one]) => (deleted.has(id) ? one : []));
      const lingering = await poll(step, Date.now() + TERMINATION_MS, async () => {
        const left = [...(await api.find(refs, true))].filter(([id, one]) => one.metadata.uid === deleted.get(id));
        const message = `${plural(left.length, 'deleted object')} had not finished terminating`;
        const evidence = firstOf(left.map(([, one]) => describe(one)));
        return left.length ? [info('objects-terminating', message, 'Look at their finalizers.', { evidence })] : [];
      });
      const objects = [...results.values()];
      const again = runCommand('undo-objects', cluster.name, { operation: undoes });
      const findings = [
        ...failuresAmong(objects, `Fix the cause, then: ${again}`),
        ...leftAmong(objects),
        ...lingering,
      ];
      return { findings, objectGroups: toGroups(objects) };
    });
  },
  { observers },
);

/** Gives the outcome only if it is not the one that was planned. */
async function reverse(api: ObjectApi, { entry: { ref, before }, live, outcome, reason }: Reversal) {
  // An earlier attempt, or the garbage collector, has been here.
  if (!live || outcome === 'skipped') return undefined;
  if (outcome === 'kept') return listed(ref, outcome, reason);
  const answer = await ifUnchanged(api, live, (now) => {
    const { uid, resourceVersion } = now.metadata;
    if (before) return putBack(api, before, now);
    const body = { preconditions: { uid, resourceVersion }, propagationPolicy: 'Background' };
    return api.send('DELETE', ref, { body: { apiVersion: 'v1', kind: 'DeleteOptions', ...body } });
  });
  if (answer.object || (answer.status === 404 && !before)) return undefined;
  return listed(ref, answer === CHANGED ? 'kept' : 'failed', wordsOf(answer.message, live, before));
}

async function putBack(api: ObjectApi, before: Resource, { metadata: now, status }: Resource): Promise<Answer> {
  // A list with one empty entry is how a client says "none".
  const { managedFields = [{}], name, namespace } = before.metadata;
  const { resourceVersion, finalizers, ownerReferences } = now;
  const metadata = { ...before.metadata, managedFields, resourceVersion, finalizers, ownerReferences };
  const [ref, query] = [{ ...before, name, namespace }, { fieldManager: writerOf(before) }];
  const answer = await api.send('PUT', ref, { body: { ...before, metadata, status }, query });
  // That write has given every changed field to one manager.
  const body = { metadata: { uid: now.uid, managedFields } };
  return answer.object && managedFields.length > 1 ? api.send('PATCH', ref, { body, query }) : answer;
}

function leftAmong(objects: ListedObject[]) {
  const left = objects.filter(({ outcome }) => outcome === 'kept');
  const remedy = 'Delete or change them by hand, if you mean to.';
  const details = { evidence: withReasons(left) };
  return left.length ? [warning('objects-left', `${plural(left.length, 'object')} stayed`, remedy, details)] : [];
}
