import * as declared from '../../../core/actions/list.js';
import { filterOf, readLive, tryObjects } from '../../../core/actions/objects/restore-objects.js';
import { readChosen, saveNow } from '../../../core/actions/objects/snapshot.js';
import { error, Fault } from '../../../core/finding.js';
import { listOf, toGroups } from '../../../core/object-list.js';
import { decide, presentIn, type Decision } from '../../../core/objects/restore/decide.js';
import { refusalOf, type Refusal } from '../../../core/objects/restore/dry-run.js';
import { moveFor, outcomesOf, whyStillThere, type Ledger } from '../../../core/objects/restore/ledger.js';
import type { Candidate } from '../../../core/objects/restore/needs.js';
import { wordsOf } from '../../../core/objects/restore/refusals.js';
import { describe, idOf, idOfRef, refOf } from '../../../core/objects/restore/resource.js';
import { required } from '../../../core/plan/plan.js';
import { describeProven } from '../../../core/snapshots/content.js';
import { formatDuration, parseDuration } from '../../../core/text.js';
import { done, notYet, pollUntil } from '../../../remote/poll.js';
import { heldServers } from '../../kubernetes/step.js';
import { observer } from '../../observe/rounds.js';
import { copyOnWorker } from '../../snapshots/copy-on-worker.js';
import { fetchSnapshot } from '../../snapshots/fetch-snapshot.js';
import { onWorker } from '../../steps/activity.js';
import { poll } from '../../waiting.js';
import { canSave, takeSnapshot } from '../save-snapshot.js';
import { each, withApi } from './api.js';
import { choose } from './chosen.js';
import { writeLedger } from './ledger.js';
import { liveOf } from './live.js';
import { Pass, type Means } from './pass.js';
import { Writer } from './write.js';

const observers = [
  observer(saveNow, (context, servers) => {
    const server = servers.find(({ seen }) => canSave(seen));
    if (server)
      return takeSnapshot(context, server, { name: 'undelete', timeoutMs: parseDuration('30m'), forDeletions: true });
    const message = 'no server runs with a serving datastore, which a snapshot needs';
    throw Fault.of('save-failed', message, '"requorum doctor" says what is wrong.');
  }),
  observer(readChosen, async (context, { copy, selection, deleted, ...source }) => {
    const content = await fetchSnapshot(context, source, copy);
    const chosen = await choose(context, source, content.path, { selection, deleted });
    return { ...chosen, clusterId: content.clusterId, doubts: content.doubts, snapshot: describeProven(copy, content) };
  }),
  observer(readLive, (context, { servers, candidates }) => withApi(context, servers, (api) => liveOf(api, candidates))),
  observer(tryObjects, async (context, { servers, trials }) => {
    const refusals = new Map<string, Refusal>();
    if (!trials.length) return refusals;
    context.progress('trying the objects in a dry run');
    const query = { dryRun: 'All', fieldValidation: 'Strict' };
    await withApi(context, servers, (api) =>
      each(trials, async ({ id, body, live }) => {
        const answer = await api.send(live ? 'PUT' : 'POST', refOf(body), { body, query });
        if (!answer.object)
          refusals.set(id, refusalOf(answer.status, answer.message, wordsOf(answer.message, body, live)));
      }),
    );
    return refusals;
  }),
];

/** How long a namespace gets to finish terminating, and a restored webhook to start. Each gets a third of the step at most. */
const [TERMINATION_MS, WEBHOOK_MS] = [parseDuration('10m'), parseDuration('3m')];

export const restoreObjects = onWorker(
  declared.restoreObjects,
  async (step) => {
    const { operation, batch, with: values } = step;
    const deadline = Date.now() + batch.timeoutMs;
    const within = (ms: number) => Date.now() + Math.min(ms, batch.timeoutMs / 3);
    const servers = await heldServers(step, operation);
    const source = { cluster: operation.cluster, servers };
    const path = await copyOnWorker(step, required(operation.snapshot, 'snapshot'), servers);
    const { candidates } = await choose(step, source, path, filterOf(values));
    const listed = listOf(required(operation.objects, 'objects'));
    const book = await writeLedger(step, servers);

    await withApi(step, servers, async (api) => {
      const means: Means = {
        ...{ context: step, api, book, approved: new Map(listed.map((one) => [idOfRef(one), one])) },
        writer: new Writer(api, operation.id, step.planned.dropsFields),
        async save() {
          // The API's connection may hold the only session that sshd allows.
          if (servers.some(({ node }) => step.session.host(node).isShortOfSessions)) api.link.rest();
          await book.save();
          const message = `${batch.step} did not finish within ${formatDuration(batch.timeoutMs)}`;
          if (Date.now() > deadline) throw Fault.of('step-failed', message, 'Resume it. It goes on where it was.');
        },
      };
      const look = async () => {
        const live = await liveOf(api, candidates);
        const present = presentIn(live, storedIn(candidates));
        return { present, decisions: decide(candidates, live, values.existing ?? 'keep', listed) };
      };
      let seen = await look();
      if (await awaitTermination(means, seen.decisions, within(TERMINATION_MS))) seen = await look();

      // What has just been written may be what a refused object lacked, or the webhook that could not be called.
      let webhooksUntil: number | undefined;
      const walk = async () => {
        const pass = new Pass(means, seen.decisions, seen.present);
        await pass.walk();
        const failures = [...book.ledger.values()].filter(({ outcome }) => outcome === 'failed');
        webhooksUntil ??= within(WEBHOOK_MS);
        const waitsForOwn =
          Date.now() < webhooksUntil && failures.some(({ reason }) => callsRestored(reason, book.ledger));
        if (!failures.length || !(pass.written || waitsForOwn)) return done();
        if (waitsForOwn) step.progress('waiting for a restored webhook to answer');
        return notYet();
      };
      let isFirst = true;
      const lookAndWalk = async () => {
        if (!isFirst) seen = await look();
        isFirst = false;
        return walk();
      };
      await pollUntil(lookAndWalk, { intervalMs: (pauses) => Math.min(pauses * 2000, 10_000), signal: step.signal });
    });
    return { findings: [], objectGroups: toGroups(outcomesOf(listed, book.ledger)) };
  },
  { observers },
);

const storedIn = (candidates: Candidate[]) => candidates.map(({ object }) => object);

/** Whether a refusal comes of a webhook whose namespace has had workloads restored. */
function callsRestored(reason: string, ledger: Ledger): boolean {
  const [, namespace] = /webhook.*https:\/\/[\w-]+\.([\w-]+)\.svc/.exec(reason) ?? [];
  return [...ledger.values()].some(
    ({ ref, uid }) => uid && namespace && ref.namespace === namespace && ref.apiVersion.startsWith('apps/'),
  );
}

/** Returns whether there was anything to wait for. What is still there at the deadline fails, and the rest goes on. */
async function awaitTermination({ context, api, approved, book }: Means, decisions: Decision[], deadline: number) {
  let going = decisions.flatMap((one) =>
    one.going && moveFor(one, approved.get(one.id), book.ledger.get(one.id)) !== 'nothing' ? one.going : [],
  );
  if (!going.length) return false;
  await poll(context, deadline, async () => {
    const live = await api.find(going.map(refOf));
    going = going.flatMap((old) =>
      [live.get(idOf(old)) ?? []].flat().filter((one) => one.metadata.uid === old.metadata.uid),
    );
    return going.slice(0, 1).map((one) => error('objects-terminating', `${describe(one)}: ${whyStillThere(one)}`, ''));
  });
  return true;
}
