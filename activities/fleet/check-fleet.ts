import { serversOf, type Cluster, type ClusterNode } from '../../core/cluster/cluster-file.js';
import { findingsOf } from '../../core/finding.js';
import { withoutFencing } from '../../core/fleet/findings.js';
import { healthOf } from '../../core/fleet/health.js';
import { unknownCluster, type Backup, type ClusterState } from '../../core/fleet/row.js';
import { viewOf } from '../../core/host/observation.js';
import { newestFirst } from '../../core/snapshots/copies.js';
import { unique } from '../../core/text.js';
import type { KnownCluster } from '../catalog.js';
import { observe } from '../observe/observe.js';
import { claimsNow } from '../observe/observers.js';
import { Session, type Context } from '../session.js';
import { listCopies } from '../snapshots/list-copies.js';
import { readStatus } from '../snapshots/recorded/read-status.js';
import { checkBackup } from './backup.js';
import { Proofs } from './proofs.js';
import { Turns } from './turns.js';

export interface FleetTools extends Pick<Context, 'catalog' | 'scratch' | 'signal'> {
  /** The folder in which proofs are kept. */
  proofs: string;
}

const turns = new Turns({ count: 6, greetingMs: 100, patienceMs: 2000 });

/** Looks at a cluster's servers and its bucket. It changes nothing there, and every failure is a finding. */
export async function checkCluster(
  tools: FleetTools,
  { name, cluster, findings }: KnownCluster,
): Promise<ClusterState> {
  if (!cluster) return unknownCluster(name, 'its cluster file cannot be used', findings, Date.now());
  const session = new Session();
  const context = { ...tools, session, localFiles: false, progress: () => undefined, attempt: 1 };
  const looking = look(context, name, cluster).catch((thrown: unknown) => {
    const causes = tools.signal.aborted ? [] : findingsOf(thrown);
    return unknownCluster(name, 'it could not be checked', causes, Date.now());
  });
  const [state, status] = await Promise.all([looking, readStatus(context, cluster, name)]).finally(() =>
    session.close(),
  );
  if (!status) return { ...state, findings: session.scrub(state.findings) };
  const { findings: ofRecording, ...recording } = status;
  return { ...state, recording, findings: [...session.scrub(state.findings), ...ofRecording] };
}

async function reachInTurn({ session, signal }: Context, cluster: Cluster) {
  const nodes = serversOf(cluster);
  const inTurn = (node: ClusterNode) =>
    turns.take(
      1 / nodes.length,
      (onLogin) => {
        signal.throwIfAborted();
        session.onLogin.set(node.name, onLogin);
        return observe(session, [node]);
      },
      ({ reached }) => reached.some(({ seen }) => viewOf(seen)?.serving),
    );
  const looks = await Promise.all(nodes.map(inTurn));
  const [servers, silent] = [looks.flatMap(({ reached }) => reached), looks.flatMap((one) => one.silent)];
  const health = healthOf(
    servers.map(({ seen }) => seen),
    silent.map(({ node }) => node.name),
  );
  return { reached: { cluster, servers, silent: silent.map(({ problem }) => problem) }, health };
}

async function look(context: Context & FleetTools, name: string, cluster: Cluster): Promise<ClusterState> {
  const first = await reachInTurn(context, cluster);
  // An election or a late answer resembles a fault. A silent server is not waited for twice.
  const looksAgain = first.health.state !== 'serving' && !first.reached.silent.length;
  const { reached, health } = looksAgain ? await reachInTurn(context, cluster) : first;
  const { servers, silent } = reached;
  const listing = await listCopies(context, reached);
  const proofs = new Proofs(`${context.proofs}/${name}.json`);
  const [{ restorable, copy, findings }, claims] = await Promise.all([
    checkBackup(context, { label: name, reached, proofs, ...listing }).catch((thrown: unknown): Backup => {
      context.signal.throwIfAborted();
      return { restorable: null, copy: null, findings: findingsOf(thrown) };
    }),
    claimsNow(context, servers).then(
      ({ open }) => ({ open, unread: [] }),
      // Without the servers' records, no claim is known to be stale.
      (thrown: unknown) => ({ open: servers.flatMap(({ seen }) => seen.claim ?? []), unread: findingsOf(thrown) }),
    ),
  ]);
  const now = Date.now();
  const [local] = newestFirst(listing.snapshots.filter(({ place }) => place.kind === 'server'));
  const restored = restorable ? copy?.createdAt : undefined;
  return {
    name,
    checkedAt: new Date(now).toISOString(),
    health,
    restorable,
    copy,
    dataAgeSeconds: restored ? Math.max(0, Math.round((now - Date.parse(restored)) / 1000)) : null,
    newestSnapshotAt: [local?.createdAt ?? [], restored ?? []].flat().sort().at(-1) ?? null,
    recording: null,
    openRuns: unique(claims.open.map(({ run }) => run)).map((id) => ({ id, runbook: null, state: 'claimed' })),
    // Where the answer is unknown, a server that is silent is the first cause.
    findings: unique([...(restorable === null ? silent : []), ...findings, ...listing.unlisted, ...claims.unread]).map(
      (found) => withoutFencing(found, name),
    ),
  };
}
