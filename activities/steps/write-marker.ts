import { alarmsOf, hasReceipt, viewOf } from '../../core/host/observation.js';
import { isNearQuota, quotaOf } from '../../core/host/quota.js';
import type { Result } from '../../core/conditions/index.js';
import { seedOf, wantedBy, type Batch, type Operation } from '../../core/plan/plan.js';
import { MARKER_KEY } from '../../remote/etcd.js';
import { askEtcd, type ObservedNodes } from '../observe/observe.js';
import type { Context } from '../session.js';

/** Marks the seed's data once it is the proven sole voter. If that cannot be done, its result is told why. */
export async function writeMarker(
  context: Context,
  operation: Operation,
  batch: Batch,
  observed: ObservedNodes,
  results: Result[],
): Promise<void> {
  const seed = observed.reached.find(({ node }) => node.name === seedOf(operation).name);
  const soleVoter = results.some(({ condition, state }) => condition === 'etcd: sole-voter' && state === 'holds');
  const unmarked = results.find(
    ({ condition, node, state }) => condition === 'data: marked' && node === seed?.node.name && state === 'fails',
  );
  if (!batch.writesMarker || !seed || !soleVoter || !unmarked || !hasReceipt(seed.seen, batch.reset!.step, 'verified'))
    return;

  const restored = batch.reset!.from === 'staged' ? (seed.seen.made ?? operation.snapshot)!.revision : 0;
  if (viewOf(seed.seen)!.revision < restored)
    unmarked.detail = "its revision is below the snapshot's, so its database has been replaced";
  else {
    // The next round reads it back.
    await askEtcd(context.session, seed, async (member) => {
      const view = viewOf(seed.seen)!;
      // A snapshot that was taken with a full database fills it again. Its content has been proven by now.
      if (isNearQuota(view.bytes, quotaOf(seed.install)) || alarmsOf(view).length) {
        await member.compact(batch.timeoutMs);
        await member.defragment(batch.timeoutMs);
        for (const alarm of alarmsOf(await member.view())) if (alarm.alarm === 'NOSPACE') await member.disarm(alarm);
      }
      await member.put(MARKER_KEY, wantedBy(operation, batch.reset).marker!);
    }).catch((thrown: Error) => {
      unmarked.detail = `the marker key cannot be written: ${thrown.message}`;
    });
  }
}
