import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { NamespaceNotFoundError, ServiceError, type Client } from '@temporalio/client';
import { Gauge, prometheusContentType, Registry } from 'prom-client';
import type { Archive } from '../activities/runs/archive.js';
import type { Catalog } from '../activities/catalog.js';
import { isLoopback } from '../core/cluster/network.js';
import { ignore, messageOf, UsageFault } from '../core/finding.js';
import { HEALTH_STATES, isStale, isVerdict } from '../core/fleet/row.js';
import type { ArchivedRun } from '../core/report/retention.js';
import type { RunSummary } from '../core/run/figures.js';
import { FAILED_NOTIFICATIONS, OPEN_RUNS } from '../core/run/temporal.js';
import { groupBy } from '../core/text.js';
import type { FleetWatch } from './fleet-watch.js';
import type { Mirror } from './mirror.js';

interface Sources {
  client: Client;
  catalog: Catalog;
  archive: Archive;
  mirror: Mirror;
  fleet: FleetWatch;
}

/** Prometheus waits for ten seconds by default. */
const [CATCH_UP_MS, ANSWER_MS] = [4000, 4000];

/** Nothing is counted in memory, and no server or bucket is asked while Prometheus waits. */
export async function serveMetrics(address: string, sources: Sources): Promise<() => void> {
  const [, host = '127.0.0.1', port] = /^(?:\[?(.+?)\]?:)?(\d+)$/.exec(address) ?? [];
  const server = createServer((request, response) => {
    // A web page can point a name of its own at loopback, and may then read what is served under that name.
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

const ageOf = (time: string | null | undefined) =>
  time ? Math.max(0, Math.round((Date.now() - Date.parse(time)) / 1000)) : null;

/** The memos of the workflows that match, or undefined if Temporal does not answer. */
function memosOf(client: Client, query: string) {
  const list = async () => {
    const memos: Partial<RunSummary>[] = [];
    for await (const { workflowId: id, memo } of client.workflow.list({ query })) memos.push({ ...memo, id });
    return memos;
  };
  return client.withDeadline(Date.now() + ANSWER_MS, list).catch(ignore(ServiceError, NamespaceNotFoundError));
}

export const GAUGES = {
  temporal_up: 'Whether this worker can list the open runs.',
  health: "1 for the state that the cluster's servers were last seen in, and 0 for the others.",
  restorable: 'Whether the newest copy off the servers is verified as restorable.',
  restorable_unknown: 'Whether that could not be found out.',
  data_age_seconds: 'What a restore of that copy would lose now.',
  data_stale: 'Whether that copy is older than its limit.',
  snapshot_age_seconds: 'How old the newest snapshot is that is on a server or has been verified.',
  recording_up: 'Whether the recording was storing changes when it was last checked.',
  recording_lag_seconds: 'How far behind the recording was then.',
  recording_span_seconds: 'How much time the recording can restore, without its gaps.',
  recording_gaps: 'Gaps in the recording.',
  recording_last_gap_timestamp_seconds: 'When the last gap ended.',
  drill_last_success_timestamp_seconds: 'When the last successful drill ended; 0 if there has been none.',
  drill_failing: 'Whether the last drill that came to a verdict failed.',
  drill_data_age_seconds: 'How old the snapshot of the last successful drill was then.',
  drill_duration_seconds: 'How long the last successful drill took to fetch and serve it. No recovery is this quick.',
  recovery_time_seconds: "The outage of each runbook's last success. A drill has none.",
  runs_open: 'Runs that are open, or that hold the servers.',
  runs_blocked: 'Runs that are blocked, and wait for a person.',
  runs_awaiting_approval: 'Runs that wait for an approval.',
  notifications_failed: 'Notifications that were given up on in the last 24 hours.',
};

async function scrape({ client, catalog, archive, mirror, fleet }: Sources): Promise<string> {
  const [open, lost] = await Promise.all([
    memosOf(client, OPEN_RUNS),
    memosOf(client, `${FAILED_NOTIFICATIONS} AND CloseTime > '${new Date(Date.now() - DAY_MS).toISOString()}'`),
    // If Temporal is down or slow, the archive answers as it is, and `temporal_up` shows that.
    Promise.race([mirror.catchUp(), sleep(CATCH_UP_MS, undefined, { ref: false })]),
  ]);
  const registry = new Registry();
  const gauges = new Map<string, Gauge>();
  // A gauge that declares no labels would have a sample of 0 even where nothing is known.
  const labelNames = ['cluster', 'runbook', 'state'];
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
    const seen = fleet.stateOf(cluster);
    const taken = [seen?.newestSnapshotAt, ...runs.map(({ provenAt }) => provenAt)].filter(Boolean);
    const count = (state: string) => open?.filter((run) => run.cluster === cluster && run.state === state).length;
    for (const state of HEALTH_STATES)
      set('health', { cluster, state }, Number((seen?.health.state ?? 'unknown') === state));
    set('restorable', { cluster }, Number(seen?.restorable === true));
    set('restorable_unknown', { cluster }, Number(typeof seen?.restorable !== 'boolean'));
    set('data_age_seconds', { cluster }, seen?.restorable ? ageOf(seen.copy?.createdAt) : null);
    set('data_stale', { cluster }, seen?.copy && Number(isStale(seen)));
    set('snapshot_age_seconds', { cluster }, ageOf(taken.sort().at(-1)));
    const { recording } = seen ?? {};
    const isRead = recording && recording.state !== 'unknown';
    const lengths = recording?.spans.map(({ from, to }) => Date.parse(to) - Date.parse(from)) ?? [];
    set('recording_up', { cluster }, recording && Number(recording.state === 'recording'));
    set('recording_lag_seconds', { cluster }, recording?.lagSeconds);
    set('recording_span_seconds', { cluster }, isRead ? Math.round(lengths.reduce((a, b) => a + b, 0) / 1000) : null);
    set('recording_gaps', { cluster }, isRead ? recording.gaps.length : null);
    set(
      'recording_last_gap_timestamp_seconds',
      { cluster },
      Date.parse(recording?.gaps.at(-1)?.to ?? '') / 1000 || null,
    );
    set('drill_last_success_timestamp_seconds', { cluster }, Date.parse(drill?.endedAt ?? '') / 1000 || 0);
    set('drill_failing', { cluster }, Number((runs.find(isVerdict)?.state ?? 'succeeded') !== 'succeeded'));
    set('drill_data_age_seconds', { cluster }, drill?.dataAgeSeconds);
    set('drill_duration_seconds', { cluster }, drill?.recoverySeconds);
    for (const [runbook, [last]] of groupBy(successes, (run) => run.runbook))
      if (!last.isDrill) set('recovery_time_seconds', { cluster, runbook }, archive.summaryOf(last).recoverySeconds);
    const ids =
      open && [...open.filter((run) => run.cluster === cluster), ...(seen?.openRuns ?? [])].map(({ id }) => id);
    set('runs_open', { cluster }, ids && new Set(ids).size);
    set('runs_blocked', { cluster }, count('blocked'));
    set('runs_awaiting_approval', { cluster }, count('awaiting-approval'));
    set('notifications_failed', { cluster }, lost?.filter((one) => one.cluster === cluster).length);
  }
  return registry.metrics();
}
