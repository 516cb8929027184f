import { posix } from 'node:path';
import pMap from 'p-map';
import * as declared from '../../core/actions/list.js';
import * as planning from '../../core/actions/prune-snapshots.js';
import { inChunks } from '../../core/chunks.js';
import { error, Fault, info, isError, warning, type Finding } from '../../core/finding.js';
import type { ReachedCluster, Source } from '../../core/host/observation.js';
import { doubtsAbout } from '../../core/preflight/snapshot-fit.js';
import { describePlace, pathIn, stem, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { byProtection, describeVersions, isRecognised, sizeOf } from '../../core/snapshots/retention.js';
import { grouped, type SnapshotStorage } from '../../core/snapshots/storage.js';
import { formatBytes, groupBy, namesOf, plural, unique } from '../../core/text.js';
import { reachServers } from '../observe/observe.js';
import { observer } from '../observe/rounds.js';
import { proveToken } from '../observe/tokens.js';
import type { Context } from '../session.js';
import { withBucket } from '../snapshots/bucket.js';
import { readCopy } from '../snapshots/fetch-snapshot.js';
import { listCopies } from '../snapshots/list-copies.js';
import { pruneRecords } from '../snapshots/prune-records.js';
import { claimedSnapshots, runsSnapshots } from '../snapshots/snapshots-in-use.js';
import { readStorage } from '../snapshots/storage.js';
import { onWorker } from '../steps/activity.js';
import { PATIENCE_MS, patiently } from '../waiting.js';

const observers = [
  observer(planning.surveyStorage, async (context, cluster) => {
    const reached = await reachServers(context, cluster);
    const storage = await readStorage(context, reached);
    const unread = storage.clusterIds.length === 1 ? await readUnlabelled(context, reached, storage) : [];
    return { reached, storage, unread };
  }),
  observer(planning.whyUnusable, async (context, { reached, copy }) => {
    const { content, problems } = await readCopy(context, reached, copy);
    if (!content || problems.length) return problems[0]?.message ?? `${copy.name} cannot be read`;
    const refusal = doubtsAbout(copy.name, content).find(isError);
    if (refusal) return refusal.message;
    const opened = await proveToken(context, reached, copy.name, content);
    return opened.token ? undefined : (opened.problems[0]?.message ?? `no token opens ${copy.name}`);
  }),
  observer(planning.snapshotsInUse, claimedSnapshots),
  observer(planning.readProtections, (context, { reached, copies }) => protectionsOf(context, reached, copies)),
];

async function protectionsOf({ session, signal }: Context, source: Source, copies: SnapshotCopy[]) {
  const objects = copies.flatMap(({ place }) => (place.kind === 's3' ? place : []));
  if (!objects.length) return new Map<string, never>();
  return withBucket(session, source, async (s3) => {
    const ask = async (place: (typeof objects)[number]) =>
      [describePlace(place), await s3.protection(place.bucket, place.key)] as const;
    return new Map(await pMap(objects, ask, { concurrency: 16, signal }));
  });
}

const MAX_READ_BYTES = 16 * 2 ** 30;

/** Releases before late 2023 gave their uploads no metadata, and those are the very ones that left orphans. */
async function readUnlabelled(context: Context, reached: ReachedCluster, storage: SnapshotStorage): Promise<Finding[]> {
  const unlabelled = storage.copies.filter(
    (copy) => copy.place.kind === 's3' && isRecognised(copy) && !copy.origin?.cluster,
  );
  let budget = MAX_READ_BYTES;
  // The oldest come first, or each run would spend its budget on the snapshots that stay.
  for (const copy of grouped(unlabelled).flat().reverse()) {
    if ((budget -= copy.size) < 0) {
      const message = `objects from ${copy.createdAt} on do not say whose they are, and reading them would exceed ${formatBytes(MAX_READ_BYTES)}`;
      return [warning('more-to-prune', message, 'Run it again.')];
    }
    const { content } = await readCopy(context, reached, copy);
    if (content) copy.origin = { ...copy.origin, cluster: content.clusterId, tokens: [...content.bootstrap.keys()] };
  }
  return [];
}

/** Deletes only what the plan lists, if it is still the same file and is neither in use nor locked by now. */
export const pruneSnapshots = onWorker(
  declared.pruneSnapshots,
  async ({ operation, planned: plan, ...context }) => {
    const inRuns = await patiently(context, PATIENCE_MS * 5, () => runsSnapshots(operation.cluster.name));
    const reached = await reachServers(context, operation.cluster);
    const inUse = [...inRuns, ...(await claimedSnapshots(context, reached))];
    const { snapshots, unlisted } = await listCopies(context, reached);

    const [tags, planned] = [new Set(snapshots.map(planning.tagOf)), new Set(plan.doomed)];
    if (!plan.proven.every((tag) => tags.has(tag))) {
      const message = 'the snapshot that was verified as usable can no longer be found';
      throw new Fault([...unlisted, error('plan-outdated', message, 'Start a new run.')], unlisted.length > 0);
    }
    const listed = snapshots.filter((copy) => planned.has(planning.tagOf(copy)));
    const unused = listed.filter(({ name }) => !inUse.includes(stem(name)));
    const protections = await protectionsOf(context, reached, unused);
    const { deletable: doomed, isVersioned, findings: locks } = byProtection(unused, protections);
    if (locks.some(isError)) throw new Fault(locks.filter(isError));
    const versioned = await remove(context, reached, doomed);
    const isHidden = (copy: SnapshotCopy) =>
      isVersioned(copy) || (copy.place.kind === 's3' && versioned.has(copy.place.key));
    const [hidden, deleted] = [doomed.filter(isHidden), doomed.filter((copy) => !isHidden(copy))];

    // A store may accept a delete, and yet change nothing.
    // Nothing was deleted on a silent server.
    const after = await listCopies(context, { ...reached, silent: [] });
    const gone = new Set(doomed.map(planning.tagOf));
    const left = namesOf(after.snapshots.filter((copy) => gone.has(planning.tagOf(copy))));
    if (left.length) {
      const [message, evidence] = [`${plural(left.length, 'file')} could not be deleted`, left.slice(0, 5)];
      throw Fault.of('prune-failed', message, "Check the storage's permissions and locks.", { evidence });
    }

    const spared = unique(listed.filter(({ name }) => inUse.includes(stem(name))).map(({ name }) => stem(name)));
    return context.session.scrub([
      info('snapshots-pruned', `deleted ${plural(deleted.length, 'file')}, ${sizeOf(deleted)}`, 'Nothing.'),
      ...(hidden.length ? [versionsKept(hidden)] : []),
      ...locks,
      ...spared.map((name) => info('snapshot-spared', `${name} stays, since an open run uses it`, 'Nothing.')),
      ...unlisted.map(({ message, remedy, node }) =>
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
