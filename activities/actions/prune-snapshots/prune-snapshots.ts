import { posix } from 'node:path';
import pMap from 'p-map';
import * as declared from '../../../core/actions/list.js';
import { tagOf } from '../../../core/actions/prune-snapshots.js';
import { inChunks } from '../../../core/chunks.js';
import { error, Fault, info, isError, warning } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import { describePlace, pathIn, stem, type SnapshotCopy } from '../../../core/snapshots/copies.js';
import { byProtection } from '../../../core/snapshots/protection.js';
import { describeVersions, sizeOf } from '../../../core/snapshots/retention.js';
import { groupBy, namesOf, plural, unique } from '../../../core/text.js';
import { reachServers } from '../../observe/observe.js';
import type { Context } from '../../session.js';
import { withBucket } from '../../snapshots/bucket.js';
import { listCopies } from '../../snapshots/list-copies.js';
import { pruneRecords } from '../../snapshots/prune-records.js';
import { claimedSnapshots, runsSnapshots } from '../../snapshots/snapshots-in-use.js';
import { onWorker } from '../../steps/activity.js';
import { PATIENCE_MS, patiently } from '../../waiting.js';
import { observers, protectionsOf } from './observe.js';

/** Deletes only what the plan lists, if it is still the same file and is neither in use nor locked by now. */
export const pruneSnapshots = onWorker(
  declared.pruneSnapshots,
  async ({ operation, planned: plan, ...context }) => {
    const inRuns = await patiently(context, PATIENCE_MS * 5, () => runsSnapshots(operation.cluster.name));
    const reached = await reachServers(context, operation.cluster);
    const inUse = [...inRuns, ...(await claimedSnapshots(context, reached))];
    const { snapshots, unlisted } = await listCopies(context, reached);

    const [tags, planned] = [new Set(snapshots.map(tagOf)), new Set(plan.doomed)];
    if (!plan.proven.every((tag) => tags.has(tag))) {
      const message = 'the snapshot that was proven usable is no longer to be found';
      const problems = [...reached.silent, ...unlisted];
      throw new Fault([error('plan-outdated', message, 'Start a new run.'), ...problems], problems.length > 0);
    }
    const listed = snapshots.filter((copy) => planned.has(tagOf(copy)));
    const unused = listed.filter(({ name }) => !inUse.includes(stem(name)));
    const protections = await protectionsOf(context, reached, unused);
    const { deletable: doomed, isVersioned, findings: locks } = byProtection(unused, protections);
    if (locks.some(isError)) throw new Fault(locks.filter(isError));
    const versioned = await remove(context, reached, doomed);
    const isHidden = (copy: SnapshotCopy) =>
      isVersioned(copy) || (copy.place.kind === 's3' && versioned.has(copy.place.key));
    const [hidden, deleted] = [doomed.filter(isHidden), doomed.filter((copy) => !isHidden(copy))];

    // A store may accept a delete, and yet change nothing.
    const after = await listCopies(context, reached);
    const gone = new Set(doomed.map(tagOf));
    const left = namesOf(after.snapshots.filter((copy) => gone.has(tagOf(copy))));
    if (left.length) {
      const [message, evidence] = [`${plural(left.length, 'file')} did not go`, left.slice(0, 5)];
      throw Fault.of('prune-failed', message, "Check the storage's permissions and locks.", { evidence });
    }

    const spared = unique(listed.filter(({ name }) => inUse.includes(stem(name))).map(({ name }) => stem(name)));
    return context.session.scrub([
      info('snapshots-pruned', `deleted ${plural(deleted.length, 'file')}, ${sizeOf(deleted)}`, 'Nothing.'),
      ...(hidden.length ? [versionsKept(hidden)] : []),
      ...locks,
      ...spared.map((name) => info('snapshot-spared', `${name} stays, since an open run uses it`, 'Nothing.')),
      ...[...reached.silent, ...unlisted].map(({ message, remedy, node }) =>
        warning('not-pruned', `some snapshots are not pruned: ${message}`, remedy, { node }),
      ),
      ...after.unlisted.map(({ message, remedy, node }) =>
        warning('not-checked', `what is left was not listed: ${message}`, remedy, { node }),
      ),
      ...(await pruneRecords(context, reached)),
    ]);
  },
  { observers },
);

const versionsKept = (hidden: SnapshotCopy[]) =>
  info(
    'versions-kept',
    `the bucket's versioning keeps ${describeVersions(hidden)}`,
    'A lifecycle rule for noncurrent versions frees the space. To get a snapshot back, remove its delete marker.',
  );

const metadataOf = (key: string) => posix.join(posix.dirname(key), '.metadata', posix.basename(key));

/** Returns the keys that got a delete marker. */
async function remove({ session, signal, progress }: Context, source: Source, doomed: SnapshotCopy[]) {
  for (const { node } of source.servers) {
    const own = doomed.filter(({ place }) => place.kind === 'server' && place.node === node.name);
    const files = own.map(({ place }) => pathIn(place));
    for (const paths of inChunks(files, 200)) {
      signal.throwIfAborted();
      progress(`${node.name}: deleting ${plural(own.length, 'file')}`);
      await session.host(node).run('remove-snapshots', { paths });
    }
  }

  const objects = doomed.flatMap(({ place }) => (place.kind === 's3' ? place : []));
  const versioned = new Set<string>();
  if (!objects[0]) return versioned;
  await withBucket(session, source, async (s3) => {
    const described = new Set<string>();
    const folders = groupBy(objects, ({ bucket, key }) => `${bucket}/${posix.dirname(key)}`);
    for (const [{ bucket, key }] of folders.values())
      for (const { place } of await s3.list(bucket, posix.dirname(metadataOf(key))))
        described.add(describePlace(place));
    let count = 0;
    const removeObject = async ({ bucket, key }: (typeof objects)[number]) => {
      signal.throwIfAborted();
      progress(`deleting object ${++count} of ${objects.length}`);
      // The metadata goes first, so that an interruption leaves no orphan.
      if (described.has(describePlace({ kind: 's3', bucket, key: metadataOf(key) })))
        await s3.remove(bucket, metadataOf(key));
      if (await s3.remove(bucket, key)) versioned.add(key);
    };
    await pMap(objects, removeObject, { concurrency: 16 });
  });
  return versioned;
}
