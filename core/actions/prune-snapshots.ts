import { z } from 'zod';
import type { Cluster } from '../cluster/cluster-file.js';
import { fingerprint } from '../cluster/token.js';
import { duration } from '../fields.js';
import { error, Fault, info, warning, type Finding } from '../finding.js';
import type { ReachedCluster } from '../host/observation.js';
import { observable } from '../plan/rounds.js';
import { describePlace, stem, type SnapshotCopy } from '../snapshots/copies.js';
import { byProtection, describeDoomed, expired, isOwn, possibleTwin, type Protection } from '../snapshots/retention.js';
import { grouped, marksOf, type SnapshotStorage, type StoredCopy } from '../snapshots/storage.js';
import { parseDuration, plural } from '../text.js';
import { action } from './action.js';
import { ALONE } from './snapshots.js';

/** Every copy, and whose it is. `unread` says so if some could not be read for that. */
export const surveyStorage = observable<
  Cluster,
  { reached: ReachedCluster; storage: SnapshotStorage; unread: Finding[] }
>('storage');

/** Why a restore could not use the copy, if it could not. */
export const whyUnusable = observable<{ reached: ReachedCluster; copy: SnapshotCopy }, string | undefined>(
  'usable copy',
);

/** The names of the snapshots that the operations use which hold a server. */
export const snapshotsInUse = observable<ReachedCluster, string[]>('snapshots in use');

export const readProtections = observable<{ reached: ReachedCluster; copies: SnapshotCopy[] }, Map<string, Protection>>(
  'protections',
);

/** The plan names every one, and has to fit into a workflow's history. */
const MAX_FILES = 5000;

/** The plan lists copies by their tags, which keeps a long list small. */
export const tagOf = ({ place, size }: SnapshotCopy) => fingerprint(`${describePlace(place)} ${size}`);

export const pruneSnapshots = action({
  name: 'prune-snapshots',
  summary: 'Delete the snapshots that the plan lists, with their metadata and records',
  inputs: z.strictObject({
    keep: z
      .int('must be a whole number')
      .min(1, 'must be at least 1')
      .optional()
      .describe('How many rounds of each series stay.'),
    olderThan: duration.optional().describe('Nothing younger is deleted.'),
  }),
  effects: ALONE,
  timeout: '30m',
  planned: z.object({
    doomed: z.array(z.string()),
    /** The copies that were proven usable. Without them, nothing is deleted. */
    proven: z.array(z.string()),
  }),

  *plan({ with: { keep, olderThan } }, { cluster, now }) {
    if (!keep && !olderThan) {
      const remedy = 'Add --set keep=COUNT, --set olderThan=30d, or both.';
      throw Fault.of('invalid-input', 'you have not said which snapshots to keep', remedy);
    }
    const { reached, storage, unread } = yield* surveyStorage(cluster);
    if (storage.clusterIds.length !== 1) throw new Fault([...storage.unlisted, unsureOfCluster(storage)]);

    const before = olderThan ? now - parseDuration(olderThan) : Infinity;
    const due = expired(storage, { keep: keep ?? 0, before });
    const { proven, findings } = due.length ? yield* newestUsable(reached, storage) : { proven: [], findings: [] };
    // After a change of token, say, the bucket's may be all that outlives the hosts, and the old token still opens them.
    const old = due.filter(({ place }) => place.kind !== 's3' || proven.some((one) => one.place.kind === 's3'));
    if (proven.length && old.length < due.length) {
      const message = 'no snapshot in the bucket is usable, so none there is deleted';
      findings.push(warning('not-pruned', message, 'Run save-snapshot first.'));
    }
    const inUse = yield* snapshotsInUse(reached);
    const reasonFor = ({ name }: SnapshotCopy) =>
      proven.some((one) => stem(one.name) === stem(name))
        ? 'it is the newest that is usable, here or in the bucket'
        : inUse.includes(stem(name)) && 'an open operation uses it';
    const unused = old.filter((copy) => !reasonFor(copy));
    const protections = yield* readProtections({ reached, copies: unused });
    const { deletable: free, isVersioned, findings: locks } = byProtection(unused, protections);
    const doomed = free.slice(0, MAX_FILES);
    const foreign = storage.copies.filter((copy) => !isOwn(copy, storage));

    return {
      planned: { doomed: doomed.map(tagOf), proven: proven.map(tagOf) },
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
        ...(foreign.length ? [leftAlone(foreign)] : []),
        ...(free.length > MAX_FILES
          ? [warning('more-to-prune', `${plural(free.length - MAX_FILES, 'more file')} could go`, 'Run it again.')]
          : []),
      ],
    };
  },
});

const unsureOfCluster = ({ clusterIds }: SnapshotStorage) =>
  error(
    'cluster-unknown',
    `the servers' databases are of ${clusterIds.length ? 'several clusters' : 'no cluster'}, so its own snapshots cannot be told from others'`,
    'Fix the cluster first. Until then its snapshots may be needed.',
    { evidence: clusterIds },
  );

/** A server that is off comes back, but a bucket that is never pruned grows for ever. */
const unpruned = ({ message, remedy, node }: Finding) =>
  node
    ? warning('not-pruned', `its snapshots are not pruned: ${message}`, remedy, { node })
    : error('snapshots-unlisted', `the bucket is not pruned: ${message}`, remedy);

function leftAlone(copies: StoredCopy[]): Finding {
  const message = `${plural(copies.length, 'file')} stay: another cluster's, unfinished, or not recognised`;
  const evidence = copies.slice(0, 5).map(({ place }) => describePlace(place));
  return info('files-left-alone', message, 'Delete them by hand if you are sure.', { evidence });
}

/** The newest that a restore could use, and the newest such in the bucket, which outlives the hosts. */
function* newestUsable(reached: ReachedCluster, storage: SnapshotStorage) {
  const candidates = grouped(
    storage.copies.filter((copy) => isOwn(copy, storage) && !marksOf(copy, storage).includes('other-token')),
  ).flat();
  const [proven, findings] = [[] as StoredCopy[], [] as Finding[]];
  const bad = new Set<StoredCopy>();
  for (const among of [candidates, candidates.filter(({ place }) => place.kind === 's3')]) {
    for (const copy of among.filter((one) => !bad.has(one))) {
      if (proven.includes(copy)) break;
      const message = yield* whyUnusable({ reached, copy });
      if (!message) {
        proven.push(copy);
        break;
      }
      if (bad.add(copy).size <= 5)
        findings.push(warning('copy-unusable', message, 'An older snapshot stays in its place.'));
    }
  }
  if (!proven.length)
    findings.push(error('nothing-usable', 'no snapshot is usable, so none is deleted', 'Run save-snapshot first.'));
  return { proven, findings };
}
