import { error, info, type Finding } from '../finding.js';
import { formatBytes, groupBy, inWords, plural, unique } from '../text.js';
import { describePlace, isOfNamesake, pathIn, type SnapshotCopy } from './copies.js';
import { shapeOf } from './names.js';
import { grouped, isNearlyEmpty, seriesOf, shortPlace, type SnapshotStorage, type StoredCopy } from './storage.js';

/** A round is the snapshots that the servers take for one tick of their schedule. Their clocks may be this far apart. */
export const ROUND_MS = 120_000;
/** A node that still uploads does so at least once a week. */
const LATELY_MS = 8 * 86_400_000;

/** Named as RKE2 and K3s name them. No other file is ever deleted. */
export const isRecognised = ({ place }: StoredCopy) => shapeOf(pathIn(place)) === 'snapshot';

/** A failed save can leave a file with no cluster in it. Then its name must be one that the servers give. */
export function isOwn(copy: StoredCopy, storage: SnapshotStorage): boolean {
  const { origin, place } = copy;
  if (!origin || !isRecognised(copy)) return false;
  if (origin.cluster) return storage.clusterIds.includes(origin.cluster);
  return place.kind === 'server' && isNearlyEmpty(copy) && !!seriesOf(copy, storage);
}

type Round = StoredCopy[];

/** Each series has its own rounds, newest first, so that a burst of on-demand snapshots pushes no scheduled one out. */
function roundsOf(storage: SnapshotStorage): Round[][] {
  const own = storage.copies.filter((copy) => isOwn(copy, storage));
  // The bucket's copy may say where in the name the node begins, where a server's cannot.
  const snapshots = grouped(own).map((copies) => {
    const named = copies.find(({ origin }) => origin?.node) ?? copies[0];
    const { base, node } = seriesOf(named, storage) ?? { base: named.name.replace(/-\d+(\.zip)?$/, ''), node: '' };
    return { copies, base, node, at: Date.parse(named.createdAt) };
  });
  return [...groupBy(snapshots, ({ base }) => base).values()].map((series) => {
    const rounds: (typeof snapshots)[] = [];
    for (const snapshot of series) {
      const round = rounds.at(-1);
      const joins = round?.every(({ at, node }) => at - snapshot.at < ROUND_MS && node !== snapshot.node);
      if (round && joins) round.push(snapshot);
      else rounds.push([snapshot]);
    }
    return rounds.map((round) => round.flatMap(({ copies }) => copies));
  });
}

const isInBucket = ({ place }: StoredCopy) => place.kind === 's3';

/**
 * The copies that go, oldest first, if `keep` rounds of each series stay and so does all that was taken from `before` on.
 * Failed saves and failed uploads must not push good snapshots out, so only a round with something in it counts, and
 * for the bucket only one with something there.
 */
export function expired(storage: SnapshotStorage, { keep, before }: { keep: number; before: number }): StoredCopy[] {
  const beyond = (rounds: Round[], counts: (copy: StoredCopy) => boolean) => {
    const full = rounds.filter((round) => round.some((copy) => counts(copy) && !isNearlyEmpty(copy)));
    const lastKept = full[keep - 1];
    const rest = full.length < keep ? [] : rounds.slice(lastKept ? rounds.indexOf(lastKept) + 1 : 0);
    return rest.filter(([newest]) => newest && Date.parse(newest.createdAt) < before).flat();
  };
  return roundsOf(storage)
    .flatMap((rounds) => [
      ...beyond(rounds, () => true).filter((copy) => !isInBucket(copy)),
      ...beyond(rounds, isInBucket).filter(isInBucket),
    ])
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export const sizeOf = (copies: SnapshotCopy[]) => formatBytes(copies.reduce((sum, { size }) => sum + size, 0));

/** `versioned` are those of them that the bucket will keep as old versions. */
export const describeDoomed = (doomed: StoredCopy[], versioned: StoredCopy[]): string[] => [
  `${plural(grouped(doomed).length, 'snapshot')} (${plural(doomed.length, 'file')}, ${sizeOf(doomed)}) will be deleted${versioned.length ? '' : ' for good'}, with their metadata and records:`,
  ...grouped(doomed).map((copies) => `${copies[0].name} (${unique(copies.map(shortPlace)).join(', ')})`),
  ...(versioned.length ? [`Versioning keeps ${describeVersions(versioned)}.`] : []),
];

export const describeVersions = (copies: SnapshotCopy[]) =>
  `${plural(copies.length, 'object')} (${sizeOf(copies)}) as old versions, which are no longer listed but still take up space`;

function isOfNodeWithSameName(copy: StoredCopy, storage: SnapshotStorage): boolean {
  const series = JSON.stringify(seriesOf(copy, storage));
  const local = storage.copies.filter(
    (one) => !isInBucket(one) && isOwn(one, storage) && JSON.stringify(seriesOf(one, storage)) === series,
  );
  return isOfNamesake(copy, local);
}

/**
 * A cluster that was restored from this one's snapshot has the same id. It shows only by recent uploads that none of
 * our servers made. A restore doubts only the snapshot that it would choose. A delete cannot be undone, so this doubts
 * every recent upload, on-demand ones too, of each node that would lose a file.
 */
export function possibleTwin(storage: SnapshotStorage, doomed: StoredCopy[]): Finding[] {
  const nodeOf = (copy: StoredCopy) => seriesOf(copy, storage)?.node ?? '';
  const hasOurName = (copy: StoredCopy) => !nodeOf(copy) || storage.nodes.includes(nodeOf(copy));
  const all = roundsOf(storage);
  const timeOf = (copy: StoredCopy | undefined) => Date.parse(copy?.createdAt ?? '') || 0;
  const lately = all.flat(2).reduce((newest, copy) => Math.max(newest, timeOf(copy)), 0) - LATELY_MS;
  const losing = new Set(doomed.filter(isInBucket).map(nodeOf));
  const foreign = all.flatMap((rounds) => {
    const [last, previous] = rounds.filter((round) => round.some(hasOurName));
    // Its schedule may fall anywhere between two of ours.
    const since = Math.max(lately, previous ? timeOf(previous[0]) + ROUND_MS : timeOf(last?.[0]) - ROUND_MS);
    return rounds
      .flat()
      .filter((copy) => isInBucket(copy) && timeOf(copy) > since && losing.has(nodeOf(copy)))
      .filter((copy) => !hasOurName(copy) || isOfNodeWithSameName(copy, storage));
  });
  if (!foreign.length) return [];
  const message = `the bucket has recent snapshots of ${inWords(unique(foreign.map(nodeOf)), 5)}, which no server that answers has taken`;
  const remedy = 'If they are servers of a copy of this cluster, give that a folder of its own first.';
  return [error('possible-twin', message, remedy, someOf(foreign))];
}

/**
 * What a delete that names no version would do to an object.
 * - `none`: remove it.
 * - `versioned`: hide it behind a delete marker, while the bucket keeps its bytes.
 * - `locked`: the same, since Object Lock does not refuse a marker, though somebody means the object to stay.
 * - `unknown`: either of the last two, as the keys may not read locks.
 */
export type Protection = 'none' | 'versioned' | 'locked' | 'unknown';

/** Sorts copies by their protections, which are given by place. Files on servers have none. */
export function byProtection<Copy extends SnapshotCopy>(copies: Copy[], protections: Map<string, Protection>) {
  const protectionOf = ({ place }: Copy) => protections.get(describePlace(place)) ?? 'none';
  const having = (...wanted: Protection[]) => copies.filter((copy) => wanted.includes(protectionOf(copy)));
  const findings: Finding[] = [];
  const [locked, unknown] = [having('locked'), having('unknown')];
  if (locked.length) {
    const message = `Object Lock keeps ${plural(locked.length, 'object')} that would otherwise be deleted`;
    const remedy = 'Nothing. A later run deletes each once its lock ends.';
    findings.push(info('snapshots-locked', message, remedy, someOf(locked)));
  }
  if (unknown.length) {
    const message = `the bucket has versioning, and the keys may not read whether Object Lock keeps ${plural(unknown.length, 'object')}, which a delete would hide`;
    const remedy =
      'Allow the keys s3:GetBucketObjectLockConfiguration and, if the bucket has Object Lock, s3:GetObjectRetention and s3:GetObjectLegalHold.';
    findings.push(error('locks-unknown', message, remedy, someOf(unknown)));
  }
  const isVersioned = (copy: Copy) => protectionOf(copy) === 'versioned';
  return { deletable: having('none', 'versioned'), isVersioned, findings };
}

const someOf = (copies: SnapshotCopy[]) => ({ evidence: copies.slice(0, 5).map(({ place }) => describePlace(place)) });
