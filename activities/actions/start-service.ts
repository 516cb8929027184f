import * as declared from '../../core/actions/list.js';
import { Fault, messageOf } from '../../core/finding.js';
import { datastoreOf, settingForEtcd } from '../../core/host/datastore.js';
import { alarmsOf, hasReceipt, viewOf, type EtcdView, type ReachedNode } from '../../core/host/observation.js';
import { isNearQuota, quotaOf } from '../../core/host/quota.js';
import { datastoreOfNode, required, seedOf, wantedBy } from '../../core/plan/plan.js';
import { wouldLeaveSqlite } from '../../core/preflight/sqlite.js';
import { MARKER_KEY } from '../../remote/etcd.js';
import { done, notYet, pollUntil } from '../../remote/poll.js';
import { askEtcd } from '../observe/observe.js';
import type { CheckContext } from '../steps/activity.js';
import { ensureJoinSettings, seedAsTarget } from '../steps/join-address.js';
import { onHost } from '../steps/step.js';
import { keptVars, serviceVars } from '../steps/vars.js';

export const startService = onHost(
  declared.startService,
  async (step) => {
    const { node, batch, seen } = step;
    if (node.runbookRole === 'control-plane' && batch.reset) {
      // A server without etcd needs its join address at every start, and after a reset only the seed can answer.
      await ensureJoinSettings(step, await seedAsTarget(step));
      // It has no database, but its credentials may be newer than the restored cluster's.
      const vars = { ...serviceVars(step), ...keptVars(step) };
      if (seen.hasFence) await step.change('wipe', vars, { suffix: 'credentials', repeat: 'unfinished' });
    }
    const { mark, hasMembers } = datastoreOfNode(step.operation, node.name);
    const setting = seen.runsEtcd && !hasMembers && settingForEtcd(step.install.settings);
    if (setting) throw new Fault(wouldLeaveSqlite(node.name, setting));
    const expected = { database_mark: mark, expect_database: seen.runsEtcd ? 'present' : 'any' };
    await step.change('start', { ...serviceVars(step), ...expected });
  },
  { besideCheck: async (check) => (check.planned?.writesMarker ? writeMarker(check) : undefined) },
);

/** It only reads what the check has seen, so it can poll often. */
const EVERY_MS = 20;

/** Writes the marker once the check has proven the seed the sole voter. If it cannot, it tells the check why. */
async function writeMarker(check: CheckContext): Promise<void> {
  const { operation, batch, signal } = check;
  const { name } = seedOf(operation);
  let tried = check.results;
  const tryOnce = async () => {
    if (check.results === tried) return notYet();
    tried = check.results;
    const seed = check.reached.find(({ node }) => node.name === name);
    const view = viewOf(seed?.seen);
    const isAlone = tried.some(({ condition, state }) => condition === 'etcd: sole-voter' && state === 'holds');
    const unmarked = tried.find(
      ({ condition, node, state }) => condition === 'data: marked' && node === name && state === 'fails',
    );
    if (!seed || !view || !isAlone || !unmarked || !batch.reset || !hasReceipt(seed.seen, batch.reset.step, 'verified'))
      return notYet();

    const restored = batch.reset.from === 'staged' ? (seed.seen.staged ?? operation.snapshot)?.revision : 0;
    const detail =
      view.revision >= (restored ?? Infinity)
        ? await write(check, seed, view).catch(notWritten)
        : "its revision is below the snapshot's, so its database has been replaced";
    if (!detail) return done();
    check.explained.unshift({ ...unmarked, detail });
    return notYet();
  };
  await pollUntil(tryOnce, { intervalMs: EVERY_MS, signal });
}

const notWritten = (thrown: unknown) => `the key that marks the restored data cannot be written: ${messageOf(thrown)}`;

const write = ({ session, operation, batch }: CheckContext, seed: ReachedNode, view: EtcdView) =>
  askEtcd(session, seed, async (member) => {
    // A snapshot that was taken with a full database fills it again. Its content has been proven by now.
    const isFull = datastoreOf(operation).hasMembers && isNearQuota(view.bytes, quotaOf(seed.install));
    if (isFull || alarmsOf(view).length) {
      await member.compact(batch.timeoutMs);
      await member.defragment(batch.timeoutMs);
      for (const alarm of alarmsOf(await member.view())) if (alarm.alarm === 'NOSPACE') await member.disarm(alarm);
    }
    await member.put(MARKER_KEY, required(wantedBy(operation, batch.reset).marker, 'reset'));
  });
