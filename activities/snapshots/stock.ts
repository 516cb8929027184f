import { databaseFile } from '../../core/cluster/layout.js';
import { nodeNameOf } from '../../core/cluster/observation.js';
import { parseRecords } from '../../core/cluster/records.js';
import { fingerprint } from '../../core/cluster/token.js';
import { inLanes } from '../../core/lanes.js';
import { looksLikeSnapshot, pathIn } from '../../core/snapshots.js';
import type { Origin, Stock, StockedCopy } from '../../core/stock/stock.js';
import { plural, unique } from '../../core/text.js';
import { s3Settings, withS3 } from './bucket.js';
import type { Source } from './fetch-snapshot.js';
import { listCopies } from './list-copies.js';
import type { Look, Sighting } from '../cluster/observe.js';
import type { Context, Session } from '../session.js';
import { clusterFileToken, tokensOn } from '../cluster/tokens.js';

/** Lists every server's snapshots and the bucket's, and finds out whose each one is. */
export async function takeStock(context: Context, look: Look): Promise<Stock> {
  const { session } = context;
  const { cluster, servers, silent } = look;
  context.progress('listing the snapshots');
  const { snapshots, unlisted } = await listCopies(context, cluster, servers);
  const copies: StockedCopy[] = snapshots;
  const candidates = copies.filter(looksLikeSnapshot);

  context.progress(`identifying ${plural(candidates.length, 'file')}`);
  const [ids] = await Promise.all([
    Promise.all(servers.map((server) => identifyOn(session, server, candidates))),
    identifyInBucket(context, look, candidates),
  ]);
  const given = await clusterFileToken(session, cluster).catch(() => []);
  return {
    copies,
    clusterIds: unique(ids.filter((id) => id !== undefined)),
    tokens: unique([...given, ...servers.flatMap(tokensOn)].map(({ password }) => fingerprint(password))),
    nodes: unique(servers.flatMap(({ seen }) => [seen.nodeName, nodeNameOf(seen)])),
    knowsAllNodes: !silent.length,
    bases: unique([
      'on-demand',
      'etcd-snapshot',
      ...servers.flatMap(({ install }) => install.settings.get('etcd-snapshot-name') ?? []),
    ]),
    unlisted: session.scrub([...silent, ...unlisted]),
  };
}

/** The files are read where they are, which is far quicker than fetching them. */
async function originsOn(session: Session, { node }: Sighting, paths: string[], tokens: boolean) {
  const output = await session
    .host(node)
    .run('origins', { paths, tokens }, { timeoutMs: 600_000 })
    .catch(() => '');
  const records = parseRecords(output);
  return paths.map((path): Origin | undefined => {
    const text = records.get(path);
    if (text === undefined) return undefined;
    const ids = text.match(/(?<=\$)[0-9a-f-]{36}/g) ?? [];
    // Several would mean that one is inside some object's data.
    return ids.length > 1 ? undefined : { cluster: ids[0], tokens: text.match(/(?<=\/bootstrap\/)\w+/g) ?? [] };
  });
}

export const clusterIdOn = async (session: Session, server: Sighting) =>
  (await originsOn(session, server, [databaseFile(server.install.dataDir)], false))[0]?.cluster;

/** Returns the id of the cluster that the server itself belongs to. */
async function identifyOn(session: Session, server: Sighting, all: StockedCopy[]) {
  const own = all.filter(({ place }) => place.kind === 'server' && place.node === server.node.name);
  const origins = await originsOn(
    session,
    server,
    own.map(({ place }) => pathIn(place)),
    true,
  );
  for (const [index, copy] of own.entries()) copy.origin = origins[index];
  return clusterIdOn(session, server);
}

async function identifyInBucket({ session, signal }: Context, { cluster, servers }: Source, all: StockedCopy[]) {
  if (!all.some(({ place }) => place.kind === 's3')) return;
  await withS3(await s3Settings(session, cluster, servers), (s3) =>
    inLanes(all, 16, async (copy) => {
      signal.throwIfAborted();
      if (copy.place.kind !== 's3') return;
      copy.origin = await s3.origin(copy.place.bucket, copy.place.key);
    }),
  );
}
