import { TaskCancelledError, timeout, TimeoutStrategy } from 'cockatiel';
import { Fault, messageOf } from '../../core/finding.js';
import { datastoreNameOn, DATASTORES } from '../../core/host/datastore.js';
import { viewOf, type ReachedNode } from '../../core/host/observation.js';
import type { Content } from '../../core/snapshots/content.js';
import { compare, describeLoss } from '../../core/snapshots/diff.js';
import { formatDuration } from '../../core/text.js';
import { readContent } from '../../snapshot/content.js';
import type { Context } from '../session.js';
import { readKeys, withDatabase } from './databases.js';
import { askEtcd } from './observe.js';

/** What the cluster holds now: by its best member, or with etcd down, by the first database that can be read. */
export async function liveKeys(context: Context, servers: ReachedNode[], withValues: boolean) {
  const worth = ({ seen }: ReachedNode) => {
    const view = viewOf(seen);
    return view?.serving ? Number.MAX_SAFE_INTEGER : (view?.revision ?? 0);
  };
  const evidence: string[] = [];
  const datastore = datastoreNameOn(servers.map(({ seen }) => seen));
  const { label } = DATASTORES[datastore];
  for (const server of servers.filter(({ seen }) => seen.database === datastore).sort((a, b) => worth(b) - worth(a))) {
    const [view, node] = [viewOf(server.seen), server.node.name];
    context.signal.throwIfAborted();
    try {
      context.progress(`reading the keys of ${node}`);
      const entries = view
        ? await askEtcd(context.session, server, (member) =>
            readKeys(member, view.revision, withValues, context.signal),
          )
        : (await withDatabase(context, server, (copy) => readContent(copy, withValues ? 'values' : 'nothing'))).entries;
      const doubt = view ? 'has no quorum' : 'is down';
      const caveat = view?.serving
        ? undefined
        : `${label} ${doubt} on ${node}, so the last writes may be missing from this.`;
      return { entries, node, caveat };
    } catch (thrown) {
      evidence.push(`${node}: ${messageOf(thrown)}`);
    }
  }
  const remedy = 'Compare two snapshots instead.';
  throw Fault.of('no-live-data', `no server's ${label} or database could be read`, remedy, { evidence });
}

/** The comparison is only advice, and must not hold up the restore of a cluster that is down. */
const LIMIT_MS = 20_000;

/** What going back to the snapshot costs, and the revision of the cluster's last write, or 0 if that is unknown. */
export async function lossesSince(
  context: Context,
  servers: ReachedNode[],
  snapshot: Pick<Content, 'entries'>,
  what = 'snapshot',
  describe = describeLoss,
) {
  const limit = timeout(LIMIT_MS, TimeoutStrategy.Aggressive);
  try {
    const { entries, caveat } = await limit.execute(({ signal }) => liveKeys({ ...context, signal }, servers, false));
    const lastWrite = [...entries.values()].reduce((highest, { revision }) => Math.max(highest, revision), 0);
    const difference = compare(snapshot.entries, entries);
    const losses = describe(difference);
    if (caveat) return { changesSince: [...losses, caveat], lastWrite };
    return { changesSince: losses, lastWrite, deletedSince: difference.removed };
  } catch (thrown) {
    const late = `it took more than ${formatDuration(LIMIT_MS)}`;
    const why = thrown instanceof TaskCancelledError ? late : messageOf(thrown);
    return { changesSince: [`The ${what} was not compared with the cluster, since ${why}.`], lastWrite: 0 };
  }
}
