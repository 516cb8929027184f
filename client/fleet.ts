import { isGrpcServiceError, type Client } from '@temporalio/client';
import type { KnownCluster } from '../activities/catalog.js';
import { checkCluster } from '../activities/fleet/check-fleet.js';
import { causeOf, Fault, messageOf, warning } from '../core/finding.js';
import { rowOf, type FleetRow, type FleetRuns, type LastDrill } from '../core/fleet/row.js';
import type { RunSummary } from '../core/run/figures.js';
import { OPEN_RUNS } from '../core/run/temporal.js';
import { homePath, openCatalog } from '../worker/home.js';
import { ownScratch } from '../worker/scratch.js';
import { connect } from '../worker/temporal-client.js';
import { askArchive } from './archive.js';
import { runningTemporal } from './known-runs.js';

const ANSWER_MS = 10_000;

interface FleetOptions {
  /** Hears of each row as soon as it is known. */
  onRow?: (row: FleetRow) => void;
  signal?: AbortSignal;
}

let scratch: string | undefined;

/** A row for each cluster, in the order given. It reaches servers and buckets from this machine, and starts no Temporal. */
export function readFleet(clusters: KnownCluster[], options: FleetOptions = {}): Promise<FleetRow[]> {
  const { onRow, signal = new AbortController().signal } = options;
  scratch ??= ownScratch();
  const tools = { catalog: openCatalog(), scratch, proofs: homePath('proofs'), signal };
  const runs = readRuns();
  return Promise.all(
    clusters.map(async (one) => {
      const row = rowOf(...(await Promise.all([checkCluster(tools, one), runs])));
      onRow?.(row);
      return row;
    }),
  );
}

/** A Temporal that is down may be part of the very incident, so it costs only its own columns. */
async function readRuns(): Promise<FleetRuns> {
  const runs: FleetRuns = { open: [], drills: [], findings: [] };
  let client: Client | undefined;
  const attempt = (what: string, work: () => Promise<unknown>) =>
    work().catch((thrown: unknown) => {
      const cause = causeOf(thrown);
      if (!(thrown instanceof Fault) && !isGrpcServiceError(cause)) throw thrown;
      const [found] = thrown instanceof Fault ? thrown.findings : [];
      const message = `${what} are not known: ${found?.message ?? messageOf(cause)}`;
      runs.findings.push(warning('not-checked', message, found?.remedy ?? 'Check that Temporal is up.'));
    });
  await attempt('drills and open runs', async () => {
    const settings = runningTemporal();
    client = settings && (await connect(settings));
  });
  if (runs.findings.length) return runs;
  await Promise.all([
    attempt('open runs', async () => (runs.open = client ? await openRuns(client) : [])),
    attempt('drills', async () => (runs.drills = await askArchive<LastDrill>(client, { lastDrills: true }))),
  ]).finally(() => client?.connection.close());
  return runs;
}

const openRuns = (client: Client) =>
  client.withDeadline(Date.now() + ANSWER_MS, async () => {
    const open: FleetRuns['open'] = [];
    for await (const { workflowId: id, type: runbook, memo } of client.workflow.list({ query: OPEN_RUNS })) {
      const { cluster = '', state = 'planning' }: Partial<RunSummary> = memo ?? {};
      open.push({ id, runbook, cluster, state });
    }
    return open;
  });
