import type { Effect } from '../effects.js';
import { lines } from '../text.js';

// The small files in a host's state folder.

/** The layout of an operation's folder. claim.sh writes it. */
export const RECEIPT_FORMAT = 1;

/** An operation's id is a folder's name and a word for scripts, also on other hosts than the one that told of it. */
export const OPERATION_ID = /^\w[\w-]*$/;

/** Above this, JavaScript could soon no longer count etcd's revisions. */
const MAX_REVISION = 2 ** 52;

export interface Claim {
  operation: string;
  /** The first run id of the workflow that holds it. */
  owner: string;
  /** Who started what, for a person to read. */
  holder: string;
  /** That workflow's id. */
  run: string;
}

export const formatClaim = ({ operation, owner, holder, run }: Claim) => `${operation}\n${owner}\n${holder}\n${run}\n`;

export function parseClaim(text: string | undefined): Claim | undefined {
  const [operation, owner = '', holder = '', run = ''] = text?.split('\n') ?? [];
  return operation ? { operation, owner, holder, run } : undefined;
}

/** How an operation ended on one host. */
export interface Closing {
  /** A run's ending, or `undone`. */
  outcome: string;
  owner: string;
  /** The names of etcd's members at that time, if it answered. */
  members: string[];
}

export function parseClosing(text: string | undefined): Closing | undefined {
  const [outcome, owner = '', ...members] = text?.trim().split(' ') ?? [];
  return outcome ? { outcome, owner, members } : undefined;
}

/** A change that began on a host. Their order there depends on nobody's clock. */
export interface JournalEntry {
  operation: string;
  step: string;
  action: string;
  effects: readonly Effect[];
}

export const parseJournal = (
  text: string | undefined,
  effectsOf: (action: string) => readonly Effect[],
): JournalEntry[] =>
  lines(text).flatMap((line) => {
    const [operation = '', step = '', action] = line.split(' ');
    return action && OPERATION_ID.test(operation) ? { operation, step, action, effects: effectsOf(action) } : [];
  });

export type Receipt = 'begun' | 'done' | 'verified';

const RECEIPTS: string[] = ['begun', 'done', 'verified'] satisfies Receipt[];

/** From a listing of STEP/FILE. */
export function parseReceipts(listing: string | undefined): Record<string, Receipt[]> {
  const receipts = new Map<string, Receipt[]>();
  for (const [step = '', file = ''] of lines(listing).map((line) => line.split('/'))) {
    if (RECEIPTS.includes(file)) receipts.set(step, [...(receipts.get(step) ?? []), file as Receipt]);
  }
  return Object.fromEntries(receipts);
}

/** From lines of SHA256 PATH. */
export const parseChecksums = (listing: string | undefined) =>
  Object.fromEntries(lines(listing).map((line) => [line.slice(65), line.slice(0, 64)]));

export interface OperationRecord {
  id: string;
  format: number;
  closed: Closing | undefined;
  /** The ids of the workflows that have worked on it. */
  runs: string[];
  /** The revision that it bumps etcd to, if it does. */
  revision?: number;
}

/** From lines of OPERATION/FILE:LINE. */
export function parseOperations(listing: string): OperationRecord[] {
  const records = new Map<string, OperationRecord>();
  for (const [, id = '', file, value = ''] of listing.matchAll(/^([^/\n]+)\/(\w+):(.*)$/gm)) {
    if (!OPERATION_ID.test(id)) continue;
    const record = records.get(id) ?? { id, format: RECEIPT_FORMAT, closed: undefined, runs: [] };
    records.set(id, record);
    if (file === 'format') record.format = Number(value);
    else if (file === 'closed') record.closed = parseClosing(value);
    else if (file === 'runs') record.runs.push(value);
    else if (/^\d+$/.test(value) && Number(value) < MAX_REVISION) record.revision = Number(value);
  }
  return [...records.values()];
}
