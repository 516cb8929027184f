import { authorityOf, isKnown, isSameCluster } from '../../core/cluster/identity.js';
import { onFault } from '../../core/finding.js';
import { nodeNamesOf, type Source } from '../../core/host/observation.js';
import { newestFirst } from '../../core/snapshots/copies.js';
import { dependsOnTokens, isBefore, nextToRead, ownership, type Owner } from '../../core/snapshots/ownership.js';
import type { StoredCopy } from '../../core/snapshots/storage.js';
import { groupBy, unique } from '../../core/text.js';
import { clusterFileToken, proveToken, tokensOn } from '../observe/tokens.js';
import type { Context } from '../session.js';
import { discardSnapshot, fetchSnapshot } from './fetch-snapshot.js';
import { identify, identitiesOf } from './storage.js';

/**
 * How many copies are identified in place. A server has to search each file, whereas the bucket only answers a request.
 * The others are fetched if they matter.
 */
const [MAX_ON_SERVER, MAX_IN_BUCKET] = [10, 1000];

/** Finds out which of these copies are the cluster's own, and notes on each whose it is. */
export async function ownSnapshots(context: Context, source: Source, copies: StoredCopy[], before?: string) {
  const { session } = context;
  const { cluster, servers } = source;
  const [given] = await clusterFileToken(session, cluster).catch(onFault([]));
  const owner: Owner = {
    servers: copies.length ? await identitiesOf(session, servers) : [],
    tokens: servers.flatMap(tokensOn).map(({ fingerprint }) => fingerprint),
    fileToken: given?.fingerprint,
    nodes: nodeNamesOf(servers),
  };

  const places = groupBy(newestFirst(copies), ({ place }) => (place.kind === 'server' ? place.node : ''));
  const newest = [...places].flatMap(([node, all]) =>
    [all, all.filter(isBefore(before))].flatMap((some) => some.slice(0, node ? MAX_ON_SERVER : MAX_IN_BUCKET)),
  );
  await identify(context, source, unique(newest), dependsOnTokens(owner));

  const read: StoredCopy[] = [];
  for (let copy; (copy = nextToRead(copies, owner, read, before)); read.push(copy))
    await readOrigin(context, source, copy, owner);
  return ownership(copies, owner, before);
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
