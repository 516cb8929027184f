import pMap from 'p-map';
import { authorityOf, isKnown, isSameCluster, type Identity } from '../../core/cluster/identity.js';
import { Fault, findingsOf, onFault, warning, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { databaseFile } from '../../core/host/layout.js';
import { nodeNamesOf, type ReachedCluster, type ReachedNode, type Source } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import { looksLikeSnapshot, newestFirst, pathIn } from '../../core/snapshots/copies.js';
import { dependsOnTokens, isBefore, nextToRead, ownership, type Owner } from '../../core/snapshots/ownership.js';
import type { Origin, SnapshotStorage, StoredCopy } from '../../core/snapshots/storage.js';
import { groupBy, plural, unique } from '../../core/text.js';
import { clusterFileToken, knownTokens, proveToken, tokensOn } from '../observe/tokens.js';
import type { Context, Session } from '../session.js';
import { withBucket } from './bucket.js';
import { discardSnapshot, fetchSnapshot } from './fetch-snapshot.js';
import { listCopies } from './list-copies.js';

/** Lists every server's snapshots and the bucket's, and finds out whose each one is. */
export async function readStorage(context: Context, reachedCluster: ReachedCluster): Promise<SnapshotStorage> {
  const { session } = context;
  const { servers, silent } = reachedCluster;
  context.progress('listing the snapshots');
  const { snapshots: copies, unlisted } = await listCopies(context, reachedCluster);
  const candidates = copies.filter(looksLikeSnapshot);

  context.progress(`identifying ${plural(candidates.length, 'file')}`);
  const [{ identities, unread }, failures] = await Promise.all([
    readIdentities(session, servers),
    identify(context, reachedCluster, candidates, true),
  ]);
  const tokens = await knownTokens(session, reachedCluster, onFault([]));
  const names = servers.flatMap(({ install }) => install.settings.get('etcd-snapshot-name') ?? []);
  return {
    copies,
    clusterIds: unique(identities.flatMap(({ id }) => id ?? [])),
    tokens: unique(tokens.map(({ fingerprint }) => fingerprint)),
    nodes: nodeNamesOf(servers),
    knowsAllNodes: !silent.length,
    bases: unique(['on-demand', 'etcd-snapshot', ...names]),
    unlisted: session.scrub(onePerPlace([...unlisted, ...unread, ...failures])),
  };
}

/** The files are read where they are, which is far quicker than fetching them. */
async function originsOn(session: Session, { node }: ReachedNode, paths: string[], tokens: boolean) {
  const output = await session.host(node).run('origins', { paths, tokens }, { timeoutMs: 600_000 });
  const records = parseRecords(output);
  return paths.map((path): Origin | undefined => {
    const text = records.get(path);
    if (text === undefined) return undefined;
    const ids = text.match(/(?<=\$)[0-9a-f-]{36}/g) ?? [];
    // With several ids, some are inside another object's data, and the right one cannot be told.
    return ids.length > 1 ? undefined : { cluster: ids[0], tokens: text.match(/(?<=\/bootstrap\/)\w+/g) ?? [] };
  });
}

/** The first cause on a server, or in the bucket, stands for the rest. */
const onePerPlace = (failures: Finding[]) =>
  [...groupBy(failures, ({ node }) => node ?? '').values()].map(([first]) => first);

/** Which cluster each server belongs to, whether or not it runs. `unread` says why a database could not be asked. */
export async function readIdentities(session: Session, servers: ReachedNode[]) {
  const unread: Finding[] = [];
  const identities = await Promise.all(
    servers.map(async (server): Promise<Identity> => {
      const datastore = datastoreOn(server.install);
      const paths = ['', ...datastore.logs].map((ending) => databaseFile(server.install.dataDir, datastore) + ending);
      const origins = await originsOn(session, server, paths, false).catch(
        (thrown: unknown) => void unread.push(...findingsOf(thrown, server.node.name)),
      );
      return { id: origins?.find((one) => one?.cluster)?.cluster, authority: authorityOf(server.install.serverCa) };
    }),
  );
  return { identities, unread };
}

/** For a caller that decides by them, and so cannot do without one. */
export async function identitiesOf(session: Session, servers: ReachedNode[]): Promise<Identity[]> {
  const { identities, unread } = await readIdentities(session, servers);
  if (unread.length) throw new Fault(unread, true);
  return identities;
}

/**
 * Notes on each copy whose it is, and fetches none. To find its `tokens` too, a server has to read all of the file.
 * Returns why a server or the bucket did not say, if so.
 */
export async function identify(context: Context, source: Source, copies: StoredCopy[], tokens: boolean) {
  const failuresOf = (work: Promise<void>, node?: string) =>
    work.then(
      (): Finding[] => [],
      (thrown: unknown) => findingsOf(thrown, node),
    );
  const failures = await Promise.all([
    failuresOf(identifyInBucket(context, source, copies)),
    ...source.servers.map((server) =>
      failuresOf(identifyOn(context.session, server, copies, tokens), server.node.name),
    ),
  ]);
  context.signal.throwIfAborted();
  return failures.flat();
}

async function identifyOn(session: Session, server: ReachedNode, all: StoredCopy[], tokens: boolean) {
  const own = all.filter(({ place }) => place.kind === 'server' && place.node === server.node.name);
  if (!own.length) return;
  const paths = own.map(({ place }) => pathIn(place));
  const origins = await originsOn(session, server, paths, tokens);
  for (const [index, copy] of own.entries()) copy.origin = origins[index];
}

async function identifyInBucket({ session, signal }: Context, source: Source, all: StoredCopy[]) {
  if (!all.some(({ place }) => place.kind === 's3')) return;
  await withBucket(session, source, (s3) => {
    const identifyObject = async (copy: StoredCopy) => {
      signal.throwIfAborted();
      if (copy.place.kind === 's3') copy.origin = await s3.origin(copy.place.bucket, copy.place.key);
    };
    return pMap(all, identifyObject, { concurrency: 16 });
  });
}

/**
 * How many copies are identified in place. A server has to search each file, whereas the bucket only answers a request.
 * The others are fetched if they matter.
 */
const [MAX_ON_SERVER, MAX_IN_BUCKET] = [10, 1000];

/** Finds out which of these copies are the cluster's own, and notes on each whose it is. `learn` replaces fetching one. */
export async function ownSnapshots(
  context: Context,
  source: Source & { byToken?: boolean },
  copies: StoredCopy[],
  before?: string,
  learn?: (copy: StoredCopy) => Promise<void>,
) {
  const { session } = context;
  const { identities, unread } = await readIdentities(session, copies.length && !source.byToken ? source.servers : []);
  const owner = await (source.byToken ? holderOfToken(context, source) : ownerOf(context, source, identities));

  const places = groupBy(newestFirst(copies), ({ place }) => (place.kind === 'server' ? place.node : ''));
  const newest = [...places].flatMap(([node, all]) =>
    [all, all.filter(isBefore(before))].flatMap((some) => some.slice(0, node ? MAX_ON_SERVER : MAX_IN_BUCKET)),
  );
  const failures = await identify(context, source, unique(newest), dependsOnTokens(owner));

  const read: StoredCopy[] = [];
  for (let copy; (copy = nextToRead(copies, owner, read, before)); read.push(copy))
    await (learn ? learn(copy) : readOrigin(context, source, copy, owner));
  const causes = session.scrub(onePerPlace([...unread, ...failures]));
  const found = ownership(copies, owner, before);
  const [cause] = causes;
  return {
    ...found,
    // What could not be read might have settled it.
    refusal:
      found.refusal && cause
        ? { ...cause, remedy: `${cause.remedy} Until then, ${found.refusal.message}. ${found.refusal.remedy}` }
        : found.refusal,
    unidentified: causes.map(notIdentified),
  };
}

const notIdentified = ({ node, message, remedy, evidence }: Finding) =>
  warning(
    'not-checked',
    `which cluster ${node ? 'its' : "the bucket's"} files are of could not be read: ${message}`,
    remedy,
    { node, evidence },
  );

async function ownerOf({ session }: Context, { cluster, servers }: Source, identities: Identity[]): Promise<Owner> {
  const [given] = await clusterFileToken(session, cluster).catch(onFault([]));
  return {
    servers: identities,
    tokens: servers.flatMap(tokensOn).map(({ fingerprint }) => fingerprint),
    fileToken: given?.fingerprint,
    nodes: nodeNamesOf(servers),
  };
}

/** The token of a server that has data is that of the cluster which it has founded. */
async function holderOfToken({ session }: Context, { cluster, servers }: Source): Promise<Owner> {
  const blank = servers.filter(({ seen }) => seen.database === 'none');
  const [token] = await knownTokens(session, { cluster, servers: blank });
  if (token)
    return { servers: [], tokens: [token.fingerprint], fileToken: token.fingerprint, nodes: [], byToken: true };
  const remedy = 'Put the old servers\' token in a file, and set "token: { file: PATH }" in the cluster file.';
  throw Fault.of('token-mismatch', 'the cluster file has no token, which says whose snapshots are meant', remedy);
}

/** A copy that cannot be read is passed over. A step that uses it says what is wrong. */
async function readOrigin(context: Context, source: Source, copy: StoredCopy, { servers }: Owner): Promise<void> {
  const content = await fetchSnapshot(context, source, copy).catch((thrown: unknown) => {
    context.signal.throwIfAborted();
    return context.session.passOver(thrown);
  });
  if (!content) return;
  const { files } = await proveToken(context, source, copy.name, content);
  const [id, authority] = [content.clusterId, authorityOf(files?.ServerCA)];
  copy.origin = { ...copy.origin, cluster: id, authority, tokens: [...content.bootstrap.keys()] };
  if (servers.some(isKnown) && !servers.some((server) => isSameCluster(server, { id, authority })))
    await discardSnapshot(context, copy);
}
