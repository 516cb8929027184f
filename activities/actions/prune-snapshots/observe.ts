import pMap from 'p-map';
import { readProtections, snapshotsInUse, surveyStorage, whyUnusable } from '../../../core/actions/prune-snapshots.js';
import { warning, type Finding } from '../../../core/finding.js';
import type { ReachedCluster, Source } from '../../../core/host/observation.js';
import { describePlace, type SnapshotCopy } from '../../../core/snapshots/copies.js';
import type { Protection } from '../../../core/snapshots/protection.js';
import { isRecognised } from '../../../core/snapshots/retention.js';
import { grouped, type SnapshotStorage } from '../../../core/snapshots/storage.js';
import { formatBytes } from '../../../core/text.js';
import { reachServers } from '../../observe/observe.js';
import { observer } from '../../observe/rounds.js';
import { proveToken } from '../../observe/tokens.js';
import type { Context } from '../../session.js';
import { withBucket } from '../../snapshots/bucket.js';
import { readCopy } from '../../snapshots/fetch-snapshot.js';
import { claimedSnapshots } from '../../snapshots/snapshots-in-use.js';
import { readStorage } from '../../snapshots/storage.js';

export const observers = [
  observer(surveyStorage, async (context, cluster) => {
    const reached = await reachServers(context, cluster);
    const storage = await readStorage(context, reached);
    const unread = storage.clusterIds.length === 1 ? await readUnlabelled(context, reached, storage) : [];
    return { reached, storage, unread };
  }),
  observer(whyUnusable, async (context, { reached, copy }) => {
    const { content, problems } = await readCopy(context, reached, copy);
    if (!content || problems.length) return problems[0]?.message ?? `${copy.name} cannot be read`;
    const opened = await proveToken(context, reached, copy.name, content);
    return opened.token ? undefined : (opened.problems[0]?.message ?? `no token opens ${copy.name}`);
  }),
  observer(snapshotsInUse, claimedSnapshots),
  observer(readProtections, (context, { reached, copies }) => protectionsOf(context, reached, copies)),
];

export async function protectionsOf({ session, signal }: Context, source: Source, copies: SnapshotCopy[]) {
  const objects = copies.flatMap(({ place }) => (place.kind === 's3' ? place : []));
  if (!objects.length) return new Map<string, Protection>();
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
