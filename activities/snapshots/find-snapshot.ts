import { stat } from 'node:fs/promises';
import { ignoreCode } from '../../core/expected-errors.js';
import { error, Fault, findingsOf, systemReason, type Finding } from '../../core/finding.js';
import type { SearchedSource, Source } from '../../core/host/observation.js';
import {
  chooseCopies,
  describePlace,
  newestFirst,
  snapshotCopy,
  type Found,
  type PointQuery,
  type SnapshotCopy,
  type SnapshotQuery,
} from '../../core/snapshots/copies.js';
import { fileOfRecord } from '../../core/snapshots/names.js';
import { oneClustersCopies } from '../../core/snapshots/ownership.js';
import type { StoredCopy } from '../../core/snapshots/storage.js';
import { namesOf, unique } from '../../core/text.js';
import type { Context } from '../session.js';
import { withBucket } from './bucket.js';
import { filesOn, listCopies } from './list-copies.js';
import { findPoint } from './recorded/find-point.js';
import { identify, ownSnapshots, readIdentities } from './storage.js';

/** Drops a copy's origin, which does not belong in the Plan. */
const bare = ({ name, place, size, createdAt }: StoredCopy): SnapshotCopy => ({ name, place, size, createdAt });

/** Looks on every server, in the order given, and in the bucket. A time means one of this cluster's snapshots. */
export async function findSnapshot(context: Context, source: SearchedSource, query: SnapshotQuery): Promise<Found> {
  if (query.kind === 'at' || query.kind === 'revision')
    return { copies: [await findPoint(context, source, query)], others: [], findings: [] };
  context.progress('looking for the snapshot');
  if (query.kind !== 'name' && query.kind !== 'newest')
    return { copies: await atOnePlace(context, source, query), others: [], findings: [] };

  const { snapshots: all, unlisted: failures } = await listCopies(context, source);
  const ownership = query.kind === 'newest' ? await ownSnapshots(context, source, all, query.before) : undefined;
  if (ownership?.refusal) throw new Fault([...failures, ownership.refusal]);
  const among = ownership?.own ?? all;
  const copies = chooseCopies(query, among);
  const others = unique(namesOf(newestFirst(among)))
    .filter((name) => !copies.some((copy) => copy.name === name))
    .slice(0, 5);

  if (!copies.length) {
    const file = query.kind === 'name' && fileOfRecord(query.name);
    const offer = others.length ? `The newest are: ${others.join(', ')}.` : 'Give the path or s3:// URL of a copy.';
    const remedy = file ? `That is the name of an ETCDSnapshotFile. Its file is ${file}.` : offer;
    const what =
      query.kind === 'name' ? `named ${query.name}` : query.before ? `from before ${query.before}` : 'at all';
    if (failures.length) throw notKnown(`a snapshot ${what}`, failures, others.length || file ? remedy : undefined);
    const servers = source.servers.map(({ node }) => node.name).sort();
    throw Fault.of('snapshot-missing', `there is no snapshot ${what} on ${servers.join(', ')} or in a bucket`, remedy);
  }
  if (!ownership) return { copies: await ofOneSnapshot(context, source, copies), others, findings: [] };

  // For `latest` and `before:`, a place that could not be listed may hold a newer snapshot.
  // The caller knows of the silent servers, and decides what they mean.
  const findings = failures
    .filter((found) => !source.silent.includes(found))
    .map(({ message, remedy, node }) => {
      const doubt = `a newer snapshot may exist, since ${message}`;
      return error('snapshots-unlisted', doubt, `${remedy} Or give the snapshot by name.`, { node });
    });
  const { own, ids, twin, notes, unidentified } = ownership;
  return {
    copies: copies.map(bare),
    others,
    findings: [...findings, ...unidentified, ...notes],
    byTime: { own: own.map(bare), ids, twin, unlisted: failures },
  };
}

/** A search that missed a place fails for that reason, and never for want of a snapshot. */
function notKnown(what: string, causes: Finding[], offer?: string): Fault {
  const doubt = `Until then it is not known whether there is ${what}.`;
  return new Fault(
    causes.map((cause, index) =>
      index ? cause : { ...cause, remedy: [cause.remedy, doubt, offer ?? []].flat().join(' ') },
    ),
  );
}

/** Files of one name need not be copies of each other. */
async function ofOneSnapshot(context: Context, source: Source, copies: StoredCopy[]) {
  const [first, second] = copies;
  if (!first || !second) return copies;
  requireAlike(first.name, copies, ({ createdAt }) => createdAt);
  const [{ identities, unread }, failures] = await Promise.all([
    readIdentities(context.session, source.servers),
    identify(context, source, copies, false),
  ]);
  const chosen = oneClustersCopies(first.name, copies, identities);
  if (!Array.isArray(chosen)) throw new Fault([...unread, ...failures, chosen]);
  return chosen.map(bare);
}

type Place = Exclude<SnapshotQuery, { kind: 'name' | 'newest' } | PointQuery>;

async function atOnePlace({ session, localFiles }: Context, source: SearchedSource, query: Place) {
  const { servers, silent } = source;
  const missing = (message: string, remedy: string) => Fault.of('snapshot-missing', message, remedy);
  if (query.kind === 's3') {
    const copy = await withBucket(session, source, (s3) => s3.find(query.bucket, query.key)).catch(
      (thrown: unknown) => {
        // The servers have the bucket's settings.
        if (servers.length || !silent.length) throw thrown;
        throw new Fault([...silent, ...findingsOf(thrown)], false, { cause: thrown });
      },
    );
    if (copy) return [copy];
    const remedy = 'Check the bucket, the folder and the name, or use "latest".';
    throw missing(`there is no object ${describePlace(query)}`, remedy);
  }
  if (query.kind === 'file') {
    if (!localFiles) throw new Fault(notOnWorker(query.path, servers[0]?.node.name, servers[0]?.install.snapshotDir));
    const file = await stat(query.path)
      .catch(ignoreCode('ENOENT'))
      .catch((cause: unknown) => {
        const message = `cannot read ${query.path}: ${systemReason(cause)}`;
        throw new Fault(error('unreadable-file', message, 'Check the path, and who may read it.'), false, { cause });
      });
    if (!file?.isFile()) throw missing(`there is no file ${query.path} on this machine`, 'Check the path.');
    return [snapshotCopy(query, file.size, file.mtime)];
  }
  const asked = servers.filter(({ node }) => !query.node || node.name === query.node);
  const copies = (await Promise.all(asked.map((server) => filesOn(session, server, [query.path], 0)))).flat();
  const where = asked.map(({ node }) => node.name).join(', ') || query.node;
  const unasked = silent.filter(({ node }) => !query.node || node === query.node);
  if (!copies.length && unasked.length) throw notKnown(`a file ${query.path}`, unasked);
  if (!copies.length && !asked.length)
    throw missing(
      `${where ?? 'every server'} is left out, so ${query.path} cannot be read`,
      'Give another copy, or use "latest".',
    );
  if (!copies.length) throw missing(`there is no file ${query.path} on ${where}`, 'Check the path, or use "latest".');
  requireAlike(query.path, copies, ({ size, createdAt }) => `${size} ${createdAt}`);
  return copies;
}

function requireAlike(name: string, copies: SnapshotCopy[], trait: (copy: SnapshotCopy) => string): void {
  if (unique(copies.map(trait)).length === 1) return;
  const evidence = copies.map(({ place, size, createdAt }) => `${describePlace(place)}: ${size} bytes, ${createdAt}`);
  const remedy = 'Say which one you mean, as SERVER:/PATH or by its s3:// URL.';
  throw Fault.of('snapshot-ambiguous', `${name} differs from place to place`, remedy, { evidence });
}

const notOnWorker = (path: string, server = 'SERVER', folder = 'its snapshot directory') =>
  error(
    'snapshot-not-shared',
    `${path} is on your machine, which the workers of a shared Temporal cannot read`,
    `Copy it to ${server}:${folder}/ and give its name, or to the bucket and give its s3:// URL. For a file that is already on a server, write ${server}:${path}.`,
  );
