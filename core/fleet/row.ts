// What is known of each cluster of a fleet. Free of secrets.
import type { Finding } from '../finding.js';
import type { RecordingStatus } from '../recording/status.js';
import type { ArchivedRun } from '../report/retention.js';
import type { RunSummary } from '../run/figures.js';
import { GAVE_WAY } from '../run/result.js';
import type { Phase } from '../run/state.js';
import { groupBy } from '../text.js';

export const HEALTH_STATES = ['serving', 'degraded', 'down', 'unknown'] as const;

export interface Health {
  state: (typeof HEALTH_STATES)[number];
  summary: string;
}

/** Whether the newest copy off the servers can be restored. */
export interface Backup {
  /** Null if something that it rests on could not be seen. */
  restorable: boolean | null;
  /** That copy, sound or not. `provenAt` is when it was last read. */
  copy: { name: string; location: string; createdAt: string; provenAt: string | null } | null;
  /** If it is not restorable, the first says why. */
  findings: Finding[];
}

export const isStale = ({ findings }: Backup) => findings.some(({ code }) => code === 'snapshot-stale');

export interface OpenRun {
  id: string;
  runbook: string | null;
  /** `claimed`: it holds the servers, and is not open on this Temporal. It has ended unfinished, or runs elsewhere. */
  state: Phase | 'claimed';
}

/** What a cluster's servers and its bucket show. */
export interface ClusterState extends Backup {
  name: string;
  checkedAt: string;
  health: Health;
  /** What a restore would have lost at `checkedAt`. Null unless it is restorable. */
  dataAgeSeconds: number | null;
  /** When the newest snapshot was taken that is on a server or is restorable. */
  newestSnapshotAt: string | null;
  /** Null if the cluster file has none, or cannot be used. */
  recording: Omit<RecordingStatus, 'findings'> | null;
  openRuns: OpenRun[];
}

/** It has no duration, since a drill's would be read as the time that a recovery takes. */
export type LastDrill = Pick<ArchivedRun, 'id' | 'cluster' | 'state' | 'endedAt' | 'cause'>;

export interface FleetRow extends ClusterState {
  lastDrill: LastDrill | null;
  /** False if Temporal or its archive did not answer. There may then be a drill or an open run that is not shown. */
  runsKnown: boolean;
}

/** What Temporal and the archive say of all clusters, and why they could not, if so. */
export interface FleetRuns {
  open: Pick<RunSummary, 'id' | 'runbook' | 'cluster' | 'state'>[];
  drills: LastDrill[];
  findings: Finding[];
}

/** A drill that is refused, as for a broken cluster file, has failed too. One that gave way to another run has no verdict. */
export const isVerdict = ({ isDrill, state, cause }: ArchivedRun) =>
  isDrill && state !== 'aborted' && cause !== GAVE_WAY && cause !== 'schedule-overlap';

/** Each cluster's last drill that came to a verdict. `runs` must be sorted newest first. */
export const lastDrills = (runs: ArchivedRun[]): LastDrill[] =>
  [...groupBy(runs.filter(isVerdict), ({ cluster }) => cluster).values()].map(
    ([{ id, cluster, state, endedAt, cause }]) => ({ id, cluster, state, endedAt, cause }),
  );

export function rowOf(state: ClusterState, { open, drills, findings }: FleetRuns): FleetRow {
  const own = open.filter(({ cluster }) => cluster === state.name);
  return {
    ...state,
    lastDrill: drills.find(({ cluster }) => cluster === state.name) ?? null,
    openRuns: [
      ...own.map(({ id, runbook, state: phase }) => ({ id, runbook, state: phase })),
      ...state.openRuns.filter(({ id }) => !own.some((run) => run.id === id)),
    ],
    runsKnown: !findings.length,
    findings: [...state.findings, ...findings],
  };
}

/** For a cluster of which nothing could be learnt. */
export const unknownCluster = (name: string, summary: string, findings: Finding[], now: number): ClusterState => ({
  name,
  checkedAt: new Date(now).toISOString(),
  health: { state: 'unknown', summary },
  restorable: null,
  copy: null,
  dataAgeSeconds: null,
  newestSnapshotAt: null,
  recording: null,
  openRuns: [],
  findings,
});
