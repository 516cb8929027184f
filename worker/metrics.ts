import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { NamespaceNotFoundError, ServiceError, type Client } from '@temporalio/client';
import { Gauge, prometheusContentType, Registry } from 'prom-client';
import type { Archive } from '../activities/runs/archive.js';
import type { Catalog } from '../activities/catalog.js';
import { ignore, messageOf, UsageFault } from '../core/finding.js';
import type { ArchivedRun } from '../core/report/retention.js';
import type { RunSummary } from '../core/run/figures.js';
import { FAILED_NOTIFICATIONS, OPEN_RUNS } from '../core/run/temporal.js';
import { GAVE_WAY } from '../core/run/result.js';
import { groupBy } from '../core/text.js';
import type { Mirror } from './mirror.js';

interface Sources {
  client: Client;
  catalog: Catalog;
  archive: Archive;
  mirror: Mirror;
}

/** Prometheus waits for ten seconds by default. */
const [CATCH_UP_MS, ANSWER_MS] = [4000, 4000];

/** A web page can point a name of its own at loopback, and may then read what is served under that name. */
const isLoopback = (host: string) => /^(localhost|127(\.\d+){3}|::1|\[::1\])$/.test(host);

/** Nothing is counted in memory, so a worker that has just started gives the same answer as any other. */
export async function serveMetrics(address: string, sources: Sources): Promise<() => void> {
  const [, host = '127.0.0.1', port] = /^(?:\[?(.+?)\]?:)?(\d+)$/.exec(address) ?? [];
  const server = createServer((request, response) => {
    if (isLoopback(host) && !isLoopback(request.headers.host?.replace(/:\d+$/, '') ?? ''))
      return void response.writeHead(403).end('Ask for localhost or a loopback address.\n');
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end('See /metrics\n');
    scrape(sources).then(
      (text) => response.writeHead(200, { 'content-type': prometheusContentType }).end(text),
      (thrown: unknown) => response.writeHead(500).end(`${messageOf(thrown)}\n`),
    );
  });
  try {
    if (!port) throw new Error('it is not [HOST:]PORT');
    await once(server.listen(Number(port), host), 'listening');
  } catch (thrown) {
    const remedy = 'Give a free port, as in --metrics 9464, or --metrics 0.0.0.0:9464 for other machines.';
    throw UsageFault.of('invalid-input', `--metrics ${address}: ${messageOf(thrown)}`, remedy);
  }
  return () => server.close().closeAllConnections();
}

const DAY_MS = 86_400_000;

/** The memos of the workflows that match, or undefined if Temporal does not answer. */
function memosOf(client: Client, query: string) {
  const list = async () => {
    const memos: Partial<RunSummary>[] = [];
    for await (const { memo } of client.workflow.list({ query })) memos.push(memo ?? {});
    return memos;
  };
  return client.withDeadline(Date.now() + ANSWER_MS, list).catch(ignore(ServiceError, NamespaceNotFoundError));
}

/** A drill that is refused, as for a broken cluster file, has failed too. One that gave way to another run has no verdict. */
const isVerdict = ({ isDrill, state, cause }: ArchivedRun) =>
  isDrill && state !== 'aborted' && cause !== GAVE_WAY && cause !== 'schedule-overlap';

export const GAUGES = {
  temporal_up: 'Whether this worker can list the open runs.',
  drill_last_success_timestamp_seconds: 'When the last successful drill ended; 0 if there has been none.',
  drill_failing: 'Whether the last drill that came to a verdict failed.',
  drill_data_age_seconds: 'How old the snapshot of the last successful drill was then.',
  snapshot_age_seconds: 'How old the newest snapshot is that a drill or save-snapshot has proven.',
  recovery_time_seconds: "The outage of each runbook's last success; for a drill, the time to fetch and serve.",
  runs_blocked: 'Runs that are blocked, and wait for a person.',
  runs_awaiting_approval: 'Runs that wait for an approval.',
  notifications_failed: 'Notifications that were given up on in the last 24 hours.',
};

async function scrape({ client, catalog, archive, mirror }: Sources): Promise<string> {
  const [open, lost] = await Promise.all([
    memosOf(client, OPEN_RUNS),
    memosOf(client, `${FAILED_NOTIFICATIONS} AND CloseTime > '${new Date(Date.now() - DAY_MS).toISOString()}'`),
    // If Temporal is down or slow, the archive answers as it is, and `temporal_up` shows that.
    Promise.race([mirror.catchUp(), sleep(CATCH_UP_MS, undefined, { ref: false })]),
  ]);
  const registry = new Registry();
  const gauges = new Map<string, Gauge>();
  // A gauge that declares no labels would have a sample of 0 even where nothing is known.
  const labelNames = ['cluster', 'runbook'];
  for (const [name, help] of Object.entries(GAUGES))
    gauges.set(name, new Gauge({ name: `requorum_${name}`, help, labelNames, registers: [registry] }));
  const set = (name: keyof typeof GAUGES, labels: Record<string, string>, value: number | null | undefined) => {
    if (typeof value === 'number') gauges.get(name)?.set(labels, value);
  };

  set('temporal_up', {}, open ? 1 : 0);
  const ended = groupBy(archive.entries(), ({ cluster }) => cluster);
  for (const cluster of catalog.names('cluster')) {
    const runs: ArchivedRun[] = ended.get(cluster) ?? [];
    const successes = runs.filter(({ state }) => state === 'succeeded');
    const drill = successes.find(({ isDrill }) => isDrill);
    const proofs = runs.flatMap(({ provenAt }) => provenAt ?? []);
    const newest = proofs.sort().at(-1);
    const count = (state: string) => open?.filter((run) => run.cluster === cluster && run.state === state).length;
    set('drill_last_success_timestamp_seconds', { cluster }, Date.parse(drill?.endedAt ?? '') / 1000 || 0);
    set('drill_failing', { cluster }, Number((runs.find(isVerdict)?.state ?? 'succeeded') !== 'succeeded'));
    set('drill_data_age_seconds', { cluster }, drill?.dataAgeSeconds);
    if (newest) set('snapshot_age_seconds', { cluster }, Math.round((Date.now() - Date.parse(newest)) / 1000));
    for (const [runbook, [last]] of groupBy(successes, (run) => run.runbook))
      set('recovery_time_seconds', { cluster, runbook }, archive.summaryOf(last).recoverySeconds);
    set('runs_blocked', { cluster }, count('blocked'));
    set('runs_awaiting_approval', { cluster }, count('awaiting-approval'));
    set('notifications_failed', { cluster }, lost?.filter((one) => one.cluster === cluster).length);
  }
  return registry.metrics();
}
