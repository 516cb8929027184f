// What an undo deletes, puts back and leaves.
import type { Outcome } from '../../object-list.js';
import { groupBy } from '../../text.js';
import { isBareAccount } from './bodies.js';
import { printOf } from './compare.js';
import { HELM_CHART } from './helm.js';
import type { Entry, Ledger } from './ledger.js';
import { whyMadeAgain } from './left-out.js';
import { hasMark } from './marks.js';
import * as resource from './resource.js';
import { CLAIM, coreRef, describe, idOf, idOfRef, ownersOf, typeOf, VOLUME, type Resource } from './resource.js';
import { claimRefOf, diesWithClaim, volumeIdOf } from './volumes.js';

export interface UndoView {
  /** The ledger's objects, their claims' volumes and their volumes' claims, as they are now. */
  objects: Map<string, Resource>;
  /** The metadata of all that could go with them. */
  around: Resource[];
  /** The API groups that did not answer, so that their objects are unknown. */
  unlisted: string[];
}

export interface Reversal {
  id: string;
  entry: Entry;
  live: Resource | undefined;
  /** `replaced` means that it is put back. */
  outcome: Outcome;
  reason: string;
}

/** Whether it may go only once the others are seen to have gone. */
export const goesLast = ({ ref }: Entry) => ['Namespace', resource.CRD, VOLUME].includes(typeOf(ref));

/** An entry with no outcome is of a write that may have happened. */
export const mayHaveWritten = ({ uid, outcome, before }: Entry) => !!uid || !outcome || !!before;

function ownVerdict(entry: Entry, live: Resource | undefined, operation: string, ours: Set<string | undefined>) {
  const verdict = (outcome: Outcome, reason: string) => ({ outcome, reason });
  if (!live || live.metadata.deletionTimestamp) return verdict('skipped', 'it is gone');
  if (entry.uid ? live.metadata.uid !== entry.uid : !hasMark(live, operation))
    return verdict('kept', 'it is not the one that the run wrote');
  const { before } = entry;
  const isAsBefore = before && printOf(live) === printOf(before) && !hasMark(live, operation);
  if (isAsBefore) return verdict('skipped', 'it is as it was before the run');
  const isAdopted = ownersOf(live).some(({ uid }) => !ours.has(uid) && !entry.owners?.includes(uid));
  if (printOf(live) !== entry.print || isAdopted) return verdict('kept', 'it has been changed since');
  return before ? verdict('replaced', 'the run replaced it') : verdict('deleted', 'the run created it');
}

/** Why deleting it could destroy what no snapshot brings back. */
function whyRisky(live: Resource, { objects }: UndoView): string | undefined {
  const type = typeOf(live);
  const volume = type === VOLUME ? live : type === CLAIM ? objects.get(volumeIdOf(live)) : undefined;
  if (volume && diesWithClaim(volume)) return `the data of volume ${volume.metadata.name} would be deleted with it`;
  if (type === HELM_CHART) return 'deleting it would uninstall its release';
  const finalizer = resource.isCustom(live) && live.metadata.finalizers?.[0];
  return finalizer ? `its finalizer ${finalizer} may delete more with it` : undefined;
}

/** What Kubernetes has made for other objects, and nobody will miss. */
function derivedAmong(around: Resource[], ledger: Ledger): (object: Resource) => boolean {
  const ids = new Set([...around.map(idOf), ...ledger.keys()]);
  return (object) => {
    const { name, namespace } = object.metadata;
    const owners = ownersOf(object);
    const isOwnToken =
      resource.isTokenSecret(object) && name.slice(0, -5) === `${resource.accountOf(object).name}-token-`;
    return (
      !!whyMadeAgain(object, ids.has(idOfRef(coreRef('Service', name, namespace)))) ||
      isBareAccount(object) ||
      isOwnToken ||
      (owners.length > 0 && owners.every((owner) => typeOf(owner) === 'Pod'))
    );
  };
}

/** `allowed` says whether the approved plan lets an object be changed. In the order in which they are reversed. */
export function decideUndo(
  ledger: Ledger,
  view: UndoView,
  operation: string,
  allowed: (id: string) => boolean = () => true,
): Reversal[] {
  const entries = [...ledger].filter(([, entry]) => mayHaveWritten(entry));
  const ours = new Set(entries.map(([id, { uid }]) => uid ?? view.objects.get(id)?.metadata.uid));
  const reversals = entries.map(([id, entry]): Reversal => {
    const live = view.objects.get(id);
    const own = { id, entry, live, ...ownVerdict(entry, live, operation, ours) };
    if (!live || (own.outcome !== 'deleted' && own.outcome !== 'replaced')) return own;
    const risk = own.outcome === 'deleted' ? whyRisky(live, view) : undefined;
    const reason = risk ?? (allowed(id) ? undefined : 'the plan left it');
    return reason ? { ...own, outcome: 'kept', reason } : own;
  });

  const byUid = new Map(reversals.map((one) => [one.live?.metadata.uid, one]));
  const isDerived = derivedAmong(view.around, ledger);
  const around = view.around.filter(({ metadata }) => !metadata.deletionTimestamp);
  const stays = (one: Resource) => {
    const own = byUid.get(one.metadata.uid);
    if (own?.outcome === 'deleted') return false;
    return (!!own && own.entry.uid === one.metadata.uid) || !isDerived(one);
  };
  const children = groupBy(
    around.flatMap((child) => ownersOf(child).map(({ uid }) => ({ uid, child }))),
    ({ uid }) => uid,
  );
  const descendantsOf = ({ metadata }: Resource, depth = 0): Resource[] =>
    (depth > 10 ? [] : (children.get(metadata.uid ?? '') ?? [])).flatMap(({ child }) => [
      child,
      ...descendantsOf(child, depth + 1),
    ]);

  const whyStays = ({ live, outcome }: Reversal): string | undefined => {
    if (!live) return undefined;
    const [type, defined] = [typeOf(live), resource.definedBy(live)];
    const claimRef = type === VOLUME ? claimRefOf(live) : undefined;
    const claim = claimRef && view.objects.get(idOfRef(claimRef));
    if (claim && !claim.metadata.deletionTimestamp && claim.spec?.volumeName === live.metadata.name && stays(claim))
      return `its claim ${claim.metadata.name} stays`;
    if (outcome !== 'deleted') return undefined;
    const owner = ownersOf(live).find(({ uid }) => byUid.get(uid)?.outcome === 'kept');
    if (owner) return `its owner, ${owner.kind} ${owner.name}, stays`;
    const inside =
      type === 'Namespace'
        ? around.filter(({ metadata }) => metadata.namespace === live.metadata.name)
        : defined
          ? around.filter((one) => typeOf(one) === defined)
          : [];
    const victim = [...inside, ...descendantsOf(live)].find(stays);
    if (victim) return `${describe(victim)} would be deleted with it`;
    const [unlisted] = view.unlisted;
    return type === 'Namespace' && unlisted ? `${unlisted} does not answer, so not all in it is known` : undefined;
  };
  // Each object that stays may hold others.
  for (let isSettled = false; !isSettled;) {
    isSettled = true;
    for (const one of reversals.filter(({ outcome }) => outcome === 'deleted' || outcome === 'replaced')) {
      const reason = whyStays(one);
      if (!reason) continue;
      Object.assign(one, { outcome: 'kept', reason });
      isSettled = false;
    }
  }
  return reversals.sort((a, b) => b.entry.level - a.entry.level);
}
