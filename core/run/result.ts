import type { Finding } from '../finding.js';
import type { ObjectGroup } from '../object-list.js';
import type { StepValues } from '../plan/late-values.js';
import { describePlace, type SnapshotCopy } from '../snapshots/copies.js';

/** The snapshot that a run restores, saves or drills. What could not be read is null. */
export type SnapshotFacts = ReturnType<typeof factsOf>;

/** A stage of one step's work, with its evidence. */
export interface StepPart {
  name: string;
  state: 'done' | 'failed';
  startedAt: string;
  endedAt: string;
  detail: string;
}

/** What an action may answer, besides nothing or bare findings. */
export interface StepResult {
  findings: Finding[];
  snapshot?: SnapshotFacts | undefined;
  parts?: StepPart[];
  objectGroups?: ObjectGroup[] | undefined;
  values?: StepValues | undefined;
  /** Why a finally step has done nothing. */
  skipped?: string;
}

/** The code of a step that gave way to another run. Nothing is wrong, so its run is refused or aborted, not failed. */
export const GAVE_WAY = 'gave-way';

/** The code of the finding in which a failed drill lists what passed. */
export const DRILL_HELD = 'drill-held';

export const factsOf = (
  { name, place, createdAt }: SnapshotCopy,
  content?: { sha256: string; revision: number; keys: number },
) => ({
  name,
  location: describePlace(place),
  createdAt,
  sha256: content?.sha256 ?? null,
  revision: content?.revision ?? null,
  keys: content?.keys ?? null,
});
