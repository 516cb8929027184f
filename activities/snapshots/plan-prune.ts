import { fingerprint } from '../../core/cluster/token.js';
import { error, Fault, info, warning, type Finding } from '../../core/finding.js';
import { describePlace, stem, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { describeDoomed, expired, isOwn, isRecognised, possibleTwin } from '../../core/snapshots/retention.js';
import { grouped, marksOf, type SnapshotStorage, type StoredCopy } from '../../core/snapshots/storage.js';
import { formatBytes, parseDuration, plural } from '../../core/text.js';
import { readCopy } from './fetch-snapshot.js';
import { reachServers, type ReachedCluster } from '../observe/observe.js';
import type { Preparer } from '../preflight/prepare-steps.js';
import type { Context } from '../session.js';
import { byProtection } from './protected-copies.js';
import { claimedSnapshots } from './snapshots-in-use.js';
import { readStorage } from './storage.js';
import { proveToken } from '../observe/tokens.js';

/** Copies by their tags, which keeps a long list small. */
export interface PrunePlan {
  doomed: string[];
  /** The copies that were proven usable. Without them, nothing is deleted. */
  proven: string[];
}

export const tagOf = ({ place, size }: SnapshotCopy) => fingerprint(`${describePlace(place)} ${size}`);

/** The plan names every one, and has to fit into a workflow's history. */
const MAX_FILES = 5000;
const MAX_READ_BYTES = 16 * 2 ** 30;

export const planPrune: Preparer<'prune-snapshots'> = async (context, { cluster }, { keep, olderThan }) => {
  if (!keep && !olderThan)
    throw new Fault(
      error(
        'invalid-input',
        'nothing says which snapshots stay',
        'Add --set keep=ROUNDS, --set olderThan=30d, or both.',
      ),
    );
  const reachedCluster = await reachServers(context, cluster);
  const storage = await readStorage(context, reachedCluster);
  if (storage.clusterIds.length !== 1) throw new Fault([unsureOfCluster(storage), ...storage.unlisted]);
  const unread = await readUnlabelled(context, reachedCluster, storage);

  const due = expired(storage, {
    keep: keep ?? 0,
    before: olderThan ? Date.now() - parseDuration(olderThan) : Infinity,
  });
  const { proven, findings } = due.length
    ? await newestUsable(context, reachedCluster, storage)
    : { proven: [], findings: [] };
  // After a change of token, say, the bucket's may be all that outlives the hosts, and the old token still opens them.
  const old = due.filter(({ place }) => place.kind !== 's3' || proven.some((one) => one.place.kind === 's3'));
  if (proven.length && old.length < due.length)
    findings.push(
      warning(
        'not-pruned',
        'no snapshot in the bucket is usable, so none there is deleted',
        'Run save-snapshot first.',
      ),
    );
  const inUse = await claimedSnapshots(context, reachedCluster);
  const reasonFor = ({ name }: SnapshotCopy) =>
    proven.some((one) => stem(one.name) === stem(name))
      ? 'it is the newest that is usable, here or in the bucket'
      : inUse.includes(stem(name)) && 'an open operation uses it';
  const unused = old.filter((copy) => !reasonFor(copy));
  const { deletable: free, isVersioned, findings: locks } = await byProtection(context, reachedCluster, unused);
  const doomed = free.slice(0, MAX_FILES);
  const strangers = storage.copies.filter((copy) => !isOwn(copy, storage));

  return {
    prepared: { doomed: doomed.map(tagOf), proven: proven.map(tagOf) } satisfies PrunePlan,
    costs: [
      ...(doomed.length ? describeDoomed(doomed, doomed.filter(isVersioned)) : ['No snapshot will be deleted.']),
      'The ConfigMap entries and ETCDSnapshotFiles of files that no longer exist will be deleted.',
    ],
    findings: [
      ...storage.unlisted.map(unpruned),
      ...unread,
      ...findings,
      ...locks,
      ...possibleTwin(storage, doomed),
      ...grouped(old.filter(reasonFor)).map(([copy]) =>
        info('snapshot-spared', `${copy.name} stays, since ${reasonFor(copy) as string}`, 'Nothing.'),
      ),
      ...(strangers.length ? [leftAlone(strangers)] : []),
      ...(free.length > MAX_FILES
        ? [warning('more-to-prune', `${plural(free.length - MAX_FILES, 'more file')} could go`, 'Run it again.')]
        : []),
    ],
  };
};

const unsureOfCluster = ({ clusterIds }: SnapshotStorage) =>
  error(
    'cluster-unknown',
    `the servers' databases are of ${clusterIds.length ? 'several clusters' : 'no cluster'}, so its own snapshots cannot be told from others'`,
    'Mend the cluster first. Until then its snapshots may be needed.',
    { evidence: clusterIds },
  );

/** A server that is off comes back, but a bucket that is never pruned grows for ever. */
const unpruned = ({ message, remedy, node }: Finding) =>
  node
    ? warning('not-pruned', `its snapshots are not pruned: ${message}`, remedy, { node })
    : error('snapshots-unlisted', `the bucket is not pruned: ${message}`, remedy);

const leftAlone = (copies: StoredCopy[]) =>
  info(
    'files-left-alone',
    `${plural(copies.length, 'file')} stay: another cluster's, unfinished, or not recognised`,
    'Delete them by hand if you are sure.',
    {
      evidence: copies.slice(0, 5).map(({ place }) => describePlace(place)),
    },
  );

/** Releases before late 2023 gave their uploads no metadata, and those are the very ones that left orphans. */
async function readUnlabelled(
  context: Context,
  reachedCluster: ReachedCluster,
  storage: SnapshotStorage,
): Promise<Finding[]> {
  const unlabelled = storage.copies.filter(
    (copy) => copy.place.kind === 's3' && isRecognised(copy) && !copy.origin?.cluster,
  );
  let budget = MAX_READ_BYTES;
  // From the oldest, or each run would spend it all on those that stay.
  for (const copy of grouped(unlabelled).flat().reverse()) {
    if ((budget -= copy.size) < 0) {
      const message = `objects from ${copy.createdAt} on do not say whose they are, and reading them would exceed ${formatBytes(MAX_READ_BYTES)}`;
      return [warning('more-to-prune', message, 'Run it again.')];
    }
    const { content } = await readCopy(context, reachedCluster, copy);
    if (content) copy.origin = { ...copy.origin, cluster: content.clusterId, tokens: [...content.bootstrap.keys()] };
  }
  return [];
}

/** The newest that a restore could use, and the newest such in the bucket, which outlives the hosts. */
async function newestUsable(context: Context, reachedCluster: ReachedCluster, storage: SnapshotStorage) {
  const candidates = grouped(
    storage.copies.filter((copy) => isOwn(copy, storage) && !marksOf(copy, storage).includes('other-token')),
  ).flat();
  const [proven, findings] = [[] as StoredCopy[], [] as Finding[]];
  const bad = new Set<StoredCopy>();
  for (const among of [candidates, candidates.filter(({ place }) => place.kind === 's3')]) {
    for (const copy of among.filter((one) => !bad.has(one))) {
      if (proven.includes(copy)) break;
      const { content, problems } = await readCopy(context, reachedCluster, copy);
      const opened =
        content &&
        !problems.length &&
        (await proveToken(context, reachedCluster.cluster, reachedCluster.servers, copy.name, content));
      if (opened && opened.token) {
        proven.push(copy);
        break;
      }
      const [{ message }] = (opened ? opened.problems : problems) as [Finding];
      if (bad.add(copy).size <= 5)
        findings.push(warning('copy-unusable', message, 'An older snapshot stays in its place.'));
    }
  }
  if (!proven.length)
    findings.push(error('nothing-usable', 'no snapshot is usable, so none is deleted', 'Run save-snapshot first.'));
  return { proven, findings };
}
