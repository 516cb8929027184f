// What a run has done with each object. The servers keep it, so that a retry, a resume and an undo all know.
import type { ListedObject, Outcome } from '../../object-list.js';
import { toListed, writes, type Decision } from './decide.js';
import { describeRef, idOfRef, listed, type Ref, type Resource } from './resource.js';
import { comesBackEmpty } from './volumes.js';

/** One is recorded before an object is written, and one after. The last counts. */
export interface Entry {
  ref: Ref;
  level: number;
  /** Undefined until the write has been answered. */
  outcome?: Outcome | undefined;
  reason: string;
  /** Set once the object is this run's, even if its status or its owners were then refused. */
  uid?: string | undefined;
  /** Of the object as it was written. */
  print?: string | undefined;
  /** The uids of the owners that it was given, besides those that the run made itself. */
  owners?: string[] | undefined;
  /** What it has replaced. */
  before?: Resource | undefined;
}

export type Ledger = Map<string, Entry>;

export type Move = 'create' | 'replace' | 'finish' | 'nothing' | { outcome: Outcome; reason: string };

/** What the run does with an object now. It never does more than the `approved` plan said. */
export function moveFor(now: Decision, approved: ListedObject | undefined, entry: Entry | undefined): Move {
  if (!approved || approved.outcome === 'skipped' || approved.outcome === 'kept') return 'nothing';
  // If it is gone again, somebody has deleted it since, and it is not created twice.
  if (entry?.uid) return entry.outcome === 'failed' && now.live?.metadata.uid === entry.uid ? 'finish' : 'nothing';
  if (now.going) return { outcome: 'failed', reason: whyStillThere(now.going) };
  if (now.outcome === 'failed' || now.outcome === 'skipped') return { outcome: now.outcome, reason: now.why };
  const isEmpty = comesBackEmpty(toListed(now));
  if (!now.live && isEmpty !== comesBackEmpty(approved))
    return {
      outcome: 'failed',
      reason: `its volume has ${isEmpty ? 'been lost' : 'been saved'} since the plan. A new run takes that into account`,
    };
  // Creating one that exists changes nothing, and shows whether an earlier attempt made it.
  if (!now.live || approved.outcome === 'created' || (entry && !entry.outcome && !entry.before)) return 'create';
  return writes(now) || entry?.before ? 'replace' : { outcome: 'kept', reason: now.why };
}

export function whyStillThere({ metadata: { finalizers = [] }, status }: Resource): string {
  const obstacles = (status?.conditions ?? []).filter(
    (one) => one.status === 'True' && /Remaining|Failure/.test(one.type),
  );
  const causes = [...finalizers.map((one) => `finalizer ${one}`), ...obstacles.map(({ message }) => message)];
  return `the old one has not finished terminating${causes.length ? `: ${causes.join('; ').slice(0, 400)}` : ''}`;
}

/** Why an object has to wait for another run, if one that it depends on has failed. */
export function whyHeldBack({ after }: Decision, ledger: Ledger): string | undefined {
  const failed = after.map((id) => ledger.get(id)).find((entry) => entry?.outcome === 'failed' && !entry.uid);
  return failed && `it waits for ${describeRef(failed.ref)}, which failed`;
}

/** Every object of the plan, by what the ledger says of it. */
export const outcomesOf = (approved: ListedObject[], ledger: Ledger): ListedObject[] =>
  approved.map((one) => {
    const entry = ledger.get(idOfRef(one));
    if (entry?.outcome) return listed(one, entry.outcome, entry.reason);
    return writes(one) ? listed(one, 'failed', 'the run did not come to it') : one;
  });

/** Holds an outcome against the cluster, which has that object as `live`. */
export function verified(one: ListedObject, entry: Entry | undefined, live: Resource | undefined): ListedObject {
  const failed = (reason: string) => listed(one, 'failed', reason);
  if (one.outcome === 'failed' || one.outcome === 'skipped') return one;
  const isThere = live && !live.metadata.deletionTimestamp;
  if (one.outcome === 'kept') return isThere ? one : failed('it has been deleted since the plan. A new run brings it');
  if (!isThere || live.metadata.uid !== entry?.uid) return failed(`it was ${one.outcome}, and has been deleted again`);
  return live.status?.phase === 'Lost' ? failed('it was created, but has lost its volume') : one;
}
