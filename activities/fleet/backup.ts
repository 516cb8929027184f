import { bulkhead } from 'cockatiel';
import { ofAnotherCluster } from '../../core/actions/drill/findings.js';
import { authorityOf } from '../../core/cluster/identity.js';
import { fingerprint, type Token } from '../../core/cluster/token.js';
import { errorsFirst, findingsOf, isError, onFault, type Finding } from '../../core/finding.js';
import { noCopy, noCopySeen, noTokenSeen, staleness } from '../../core/fleet/findings.js';
import type { Backup } from '../../core/fleet/row.js';
import type { ReachedCluster } from '../../core/host/observation.js';
import { doubtsAbout, noBootstrap } from '../../core/preflight/snapshot-fit.js';
import { describePlace, type SnapshotCopy } from '../../core/snapshots/copies.js';
import type { StoredCopy } from '../../core/snapshots/storage.js';
import { openWithToken } from '../../snapshot/bootstrap.js';
import { bucketOnlyOnHosts, offHostToken } from '../actions/drill/off-host.js';
import { knownTokens } from '../observe/tokens.js';
import type { Context } from '../session.js';
import { withBucket } from '../snapshots/bucket.js';
import { readCopy } from '../snapshots/fetch-snapshot.js';
import { ownSnapshots } from '../snapshots/storage.js';
import type { Proof, Proofs } from './proofs.js';

type InBucket = StoredCopy & { place: { kind: 's3' } };

const isInBucket = (copy: SnapshotCopy): copy is InBucket => copy.place.kind === 's3';

interface Subject {
  /** The name that commands know it by. */
  label: string;
  reached: ReachedCluster;
  proofs: Proofs;
  /** The files on the servers and in the bucket, and why some places could not be listed. */
  snapshots: SnapshotCopy[];
  unlisted: Finding[];
}

/** A copy that is being read takes twice its size on the disk, and memory for all its keys. */
const reading = bulkhead(2, Infinity);

const keyOf = ({ password, caHash }: Token) => `${fingerprint(password)} ${caHash}`.trim();

/** Judges the newest of the cluster's copies that is off the servers. An older one never stands in for it. */
export async function checkBackup(context: Context, subject: Subject): Promise<Backup> {
  const { label, reached, snapshots, unlisted } = subject;
  const { cluster, servers, silent } = reached;
  const without = (restorable: false | null, findings: Finding[]) => ({ restorable, copy: null, findings });
  // A server's own folder does not matter here, but a bucket that was not listed may hold a newer copy.
  const missed = unlisted.filter(({ node }) => !node);
  if (missed.length) return without(null, missed);

  const source = { ...reached, byToken: !servers.length && !!cluster.token };
  const learnOrigin = async (copy: StoredCopy) => {
    if (!isInBucket(copy)) return;
    const proof = await proofOf(context, subject, copy).catch(context.session.passOver);
    if (proof?.origin) copy.origin = { ...copy.origin, ...proof.origin };
  };
  const found = await ownSnapshots(context, source, snapshots.filter(isInBucket), undefined, learnOrigin);
  const doubt = found.refusal ?? found.twin;
  if (doubt) return without(['snapshot-other-cluster', 'token-mismatch'].includes(doubt.code) ? false : null, [doubt]);
  const newest = found.own.find(isInBucket);
  if (!newest) {
    const knowsPlace = !silent.length || (cluster.s3?.bucket && cluster.s3.folder !== undefined);
    return knowsPlace ? without(false, [noCopy(cluster, label)]) : without(null, [noCopySeen()]);
  }

  const { name, place, createdAt } = newest;
  const { restorable, provenAt, findings } = await judge(context, subject, newest, found.ids).catch(
    (thrown: unknown) => ({
      restorable: null,
      provenAt: null,
      findings: findingsOf(thrown),
    }),
  );
  return {
    restorable,
    copy: { name, location: describePlace(place), createdAt, provenAt },
    findings: [...findings, ...staleness(cluster, label, newest, Date.now()), ...found.unidentified],
  };
}

/** `ids` are the cluster's own. The copy may have been chosen by its metadata alone. */
async function judge(context: Context, subject: Subject, copy: InBucket, ids: string[]) {
  const [{ session }, { reached }] = [context, subject];
  const { provenAt, problems, remarks, origin, opens } = await proofOf(context, subject, copy);
  const verdict = (restorable: boolean | null, findings: Finding[]) => ({ restorable, provenAt, findings });
  if (problems.length) return verdict(false, problems);
  if (!origin?.tokens.length) return verdict(false, [noBootstrap(copy.name)]);
  const foreign = ofAnotherCluster(copy.name, origin.cluster, ids);
  if (foreign.length) return verdict(false, foreign);
  if (remarks.some(isError)) return verdict(false, errorsFirst(remarks));
  if (!reached.cluster.token && !reached.servers.length) return verdict(null, [noTokenSeen(copy.name)]);

  const token = await offHostToken(session, reached, copy.name, origin.tokens, (one) => opens[keyOf(one)]);
  if (token.wrong) return verdict(false, [token.wrong]);
  const bucket = await bucketOnlyOnHosts(session, reached, copy.place);
  const isOnANode = bucket.some(({ code }) => code === 'no-offsite-snapshot');
  return verdict(!isOnANode, [...bucket, ...token.risks, ...remarks]);
}

/** Fetches the copy only if it has changed, or if there is a token that has not been tried on it. */
async function proofOf(context: Context, { reached, proofs, snapshots }: Subject, copy: InBucket): Promise<Proof> {
  const { session, signal } = context;
  const location = describePlace(copy.place);
  const listed = snapshots.map(({ place }) => describePlace(place));
  const { bucket, key } = copy.place;
  // An SQLite database is read together with its log.
  const keys = listed.includes(`${location}-wal`) ? [key, `${key}-wal`] : [key];
  // It is asked first, so that an object which is replaced during the download is proven again.
  const stamp = await withBucket(session, reached, async (s3) =>
    (await Promise.all(keys.map((one) => s3.stamp(bucket, one)))).join(),
  );
  const tokens = await knownTokens(session, reached, onFault([]));
  const known = proofs.get(location, stamp);
  if (known && (known.problems.length || tokens.every((token) => keyOf(token) in known.opens))) return known;

  const { content, problems } = await reading.execute(() => {
    signal.throwIfAborted();
    return readCopy(context, reached, copy, 'digest');
  });
  const tried = tokens.map((token) => ({ token, files: content && openWithToken(content.bootstrap, token) }));
  const proof = {
    stamp,
    provenAt: new Date().toISOString(),
    problems: session.scrub(problems.slice(0, 1)),
    remarks: session.scrub(content ? doubtsAbout(copy.name, content) : []),
    // What a damaged file says of itself is not believed, or it could pass for another cluster's and be passed over.
    origin:
      content && !problems.length
        ? {
            cluster: content.clusterId,
            authority: authorityOf(tried.find(({ files }) => files)?.files?.ServerCA) ?? known?.origin?.authority,
            tokens: [...content.bootstrap.keys()],
          }
        : undefined,
    opens: { ...known?.opens, ...Object.fromEntries(tried.map(({ token, files }) => [keyOf(token), !!files])) },
  };
  proofs.set(location, proof, listed);
  return proof;
}
