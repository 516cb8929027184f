import pMap from 'p-map';
import { does } from '../../core/effects.js';
import { claimsOn } from '../../core/host/claims.js';
import { isServer, serversOf, type Cluster, type ClusterNode } from '../../core/cluster/cluster-file.js';
import { Fault, findingsOf } from '../../core/finding.js';
import { keptRootOnAgent, keptRoots, stateDir, withLedgers } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import { undoneBy } from '../../core/plan/plan.js';
import type { RunState } from '../../core/run/state.js';
import { groupBy, lines, unique } from '../../core/text.js';
import { tryRun } from '../../remote/host.js';
import type { Session } from '../session.js';
import { observe } from './observe.js';
import { listOperations, readOperation } from './past-operations.js';

type KeptData = Awaited<ReturnType<typeof listKept>>;

/** What one operation keeps on one node. Its `state` is `open`, how it ended, or `unknown` without its receipts. */
export type Kept = KeptData['kept'][number];

function leave(session: Session, node: ClusterNode): void {
  if (node.role === 'agent') session.disconnect(node.name);
}

export async function listKept(session: Session, cluster: Cluster) {
  const { reached: servers, silent } = await observe(session, serversOf(cluster));
  const entries = await listOperations(session, servers);
  const claimed = unique(
    claimsOn(
      servers.map(({ seen }) => seen),
      entries,
    ).open.map(({ operation }) => operation),
  );
  // Only a rebuild and its undo keep anything on agents, so other clusters' agents need not answer.
  const wasRebuilt = servers.some(({ seen }) => seen.journal.some(does('replaces-servers')));
  const agents = await observe(session, wasRebuilt ? cluster.nodes.filter((node) => !isServer(node)) : []);
  const keptOn = async (host: ReachedNode) =>
    (await keptFoldersOn(session, host)).map(({ operation, ...folders }) => {
      const entry = entries.find((one) => one.id === operation && (one.server === host || !isServer(host.node)));
      const state = claimed.includes(operation) ? 'open' : (entry?.closed?.outcome ?? 'unknown');
      return { operation, node: host.node.name, runs: entry?.runs ?? [], state, ...folders };
    });
  const hosts = [...servers, ...agents.reached];
  const kept = (
    await pMap(hosts, (host) => keptOn(host).finally(() => leave(session, host.node)), { concurrency: 32 })
  ).flat();
  const remedy = 'It is left out. Try again once it answers.';
  const findings = [...silent, ...agents.silent].map(({ problem }) => ({ ...problem, remedy }));
  const needed = claimed.map((id) =>
    readOperation(session, entries, id).then(
      ({ plan }) => [...undoneBy(plan.operation.undo), ...(plan.operation.objects ? withLedgers(kept) : [])],
      (thrown: unknown) => {
        findings.push(...findingsOf(thrown));
        // Without its plan, the operation may be the undo of any other.
        return kept.map(({ operation }) => operation);
      },
    ),
  );
  // The operations that may still need their data are those that hold a claim, and those that they may undo.
  const open = [...claimed, ...(await Promise.all(needed)).flat()];
  return { open, servers, hosts, findings, kept: kept.sort((a, b) => a.operation.localeCompare(b.operation)) };
}

export async function keptFoldersOn(session: Session, { node, seen }: ReachedNode) {
  const roots = node.role === 'agent' ? [keptRootOnAgent(node)] : [...keptRoots(seen.dataDir)];
  const listing = await session
    .host(node)
    .run('kept-sizes', { roots, state_dir: stateDir(node) }, { timeoutMs: 300_000 });
  const folders = lines(listing).flatMap((line) => {
    const [, kibibytes, path, operation = ''] = /^(\d+)\t(.*?\/([^/]+?)(?:\/ledger|\.partial)?)$/.exec(line) ?? [];
    return path ? { operation, path, bytes: Number(kibibytes) * 1024 } : [];
  });
  return [...groupBy(folders, ({ operation }) => operation)].map(([operation, own]) => ({
    operation,
    bytes: own.reduce((sum, { bytes }) => sum + bytes, 0),
    paths: own.map(({ path }) => path),
  }));
}

/** Those of a plan's folders that were never made, since there was nothing to move. One that is not seen may exist. */
export async function absentAmong(session: Session, reached: ReachedNode[], folders: RunState['kept']) {
  const absent = reached.map(async ({ node }) => {
    const own = folders.filter((folder) => folder.node === node.name);
    if (!own.length) return [];
    const listing = await tryRun(session.host(node), 'absent', { paths: own.map(({ path }) => path) });
    return own.filter(({ path }) => lines(listing ?? '').includes(path));
  });
  return (await Promise.all(absent)).flat();
}

export async function purgeKept(session: Session, { hosts }: KeptData, doomed: Kept[]): Promise<void> {
  for (const { node, seen } of hosts) {
    const folders = doomed.filter((kept) => kept.node === node.name).flatMap(({ paths }) => paths);
    if (!folders.length) continue;
    const vars = { folders, state_dir: stateDir(node), seen_claim: seen.claim?.operation ?? '' };
    const output = await session.host(node).run('purge', vars, { timeoutMs: 600_000 });
    leave(session, node);
    if (parseRecords(output).get('answer') !== 'purged') {
      const message = 'an operation has just begun or ended there, so nothing more was purged';
      throw Fault.of('cluster-claimed', message, 'Try again.', { node: node.name });
    }
  }
}
