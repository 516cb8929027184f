// What becomes of each object, given the snapshot and the cluster. The plan and the run both ask this.
import type { OwnerReference } from '../../kubernetes/objects.js';
import type { ListedObject, Outcome } from '../../object-list.js';
import { groupBy, inWords } from '../../text.js';
import { bodyOf, replacing, type Body } from './bodies.js';
import { differences } from './compare.js';
import { releaseIn, whyNotRevision } from './helm.js';
import { leftOutOf } from './left-out.js';
import type { Candidate } from './needs.js';
import { MOVED_SERVICES, placesOf, type Place } from './order.js';
import { ownerRefOf, ownersAmong, type Owner } from './owners.js';
import * as resource from './resource.js';
import {
  CLAIM,
  coreRef,
  idOf,
  idOfRef,
  refOf,
  typeOf,
  versionedType,
  VOLUME,
  type Ref,
  type Resource,
} from './resource.js';
import { keepingWhatIsFree } from './services.js';
import * as volumes from './volumes.js';

/** What the cluster has. */
export interface Live {
  /** By the ids of `concernedBy`. */
  objects: Map<string, Resource>;
  services: Resource[];
  /** The metadata of Helm's Secrets. */
  revisions: Resource[];
  /** The candidates' types that the API serves, as `APIVERSION KIND`. */
  served: Set<string>;
}

export type Existing = 'keep' | 'replace';

export interface Decision extends Body, Place {
  id: string;
  stored: Resource;
  outcome: Outcome;
  /** Why it has that outcome. `notes` add to it. */
  why: string;
  /** The cluster's object, if that stays. */
  live: Resource | undefined;
  /** The cluster's object, if that has to go first. */
  going: Resource | undefined;
  /** Those of its owners that exist, or come back. */
  owners: Owner[];
}

export const reasonOf = ({ why, notes }: Pick<Decision, 'why' | 'notes'>) => [why, ...notes].join('; ');

export const toListed = (one: Decision): ListedObject => resource.listed(refOf(one.stored), one.outcome, reasonOf(one));

export const writes = ({ outcome }: Pick<Decision, 'outcome'>) => outcome === 'created' || outcome === 'replaced';

/** Its uid tells clusters apart. */
export const KUBE_SYSTEM = coreRef('Namespace', 'kube-system');

/** The objects whose present state `decide` has to know. */
export function concernedBy(candidates: Candidate[]): Ref[] {
  const stored = candidates.map(({ object }) => object);
  const [leftOut, uids] = [leftOutOf(stored), new Set(stored.map(({ metadata }) => metadata.uid))];
  return stored
    .filter((one) => !leftOut(one))
    .flatMap((one) => [
      refOf(one),
      ...resource.ownersOf(one).flatMap((owner) => (uids.has(owner.uid) ? [] : ownerRefOf(one, owner))),
      ...(one.metadata.namespace ? [coreRef('Namespace', one.metadata.namespace)] : []),
      ...(resource.isTokenSecret(one) ? [resource.accountOf(one)] : []),
      ...(typeOf(one) === VOLUME ? [volumes.claimRefOf(one) ?? []].flat() : []),
      ...(typeOf(one) === CLAIM && one.spec?.volumeName ? [coreRef(VOLUME, one.spec.volumeName)] : []),
      ...(typeOf(one) === 'StatefulSet.apps' ? volumes.claimNamesOf(one) : []).map((name) =>
        coreRef(CLAIM, name, one.metadata.namespace),
      ),
    ]);
}

/** Whether a live object is being deleted, or will be with its namespace, its definition or its owners. */
function goingIn({ objects }: Live, stored: Resource[]): (live: Resource) => boolean {
  const isDying = (one: Resource | undefined) => !!one?.metadata.deletionTimestamp;
  const dyingTypes = new Set([...objects.values()].filter(isDying).map(resource.definedBy));
  const leftOut = leftOutOf(stored);
  const known = new Map(stored.filter((one) => !leftOut(one)).map((one) => [one.metadata.uid, idOf(one)]));
  const isGoing = (live: Resource, depth = 0): boolean => {
    const owners = resource.ownersOf(live);
    const hasLeft = ({ uid }: OwnerReference) => {
      const owner = objects.get(known.get(uid) ?? '');
      if (!known.has(uid) || owner?.metadata.finalizers?.includes('orphan')) return false;
      return owner?.metadata.uid !== uid || (depth < 10 && isGoing(owner, depth + 1));
    };
    return (
      isDying(live) ||
      isDying(objects.get(idOfRef(coreRef('Namespace', live.metadata.namespace ?? '')))) ||
      dyingTypes.has(typeOf(live)) ||
      (owners.length > 0 && owners.every(hasLeft))
    );
  };
  return (live) => isGoing(live);
}

export function presentIn(live: Live, stored: Resource[]): volumes.Present {
  const isGoing = goingIn(live, stored);
  return (id) => [live.objects.get(id)].find((one) => one && !isGoing(one));
}

/** All that the decision on one object may look at. */
function surroundings(stored: Resource[], live: Live, emptied: Set<string>) {
  const isGoing = goingIn(live, stored);
  const byRelease = (all: Resource[]) => groupBy(all, (one) => releaseIn(one) ?? '');
  const byId = new Map(stored.map((one) => [idOf(one), one]));
  // A Service in a terminating namespace has gone by the time that the run writes.
  const staying = live.services.filter((one) => !isGoing(one));
  return {
    live,
    emptied,
    byId,
    present: presentIn(live, stored),
    leftOut: leftOutOf(stored),
    keepFree: keepingWhatIsFree(staying),
    revisions: { stored: byRelease(stored), live: byRelease(live.revisions.filter((one) => !isGoing(one))) },
    definitions: new Map(stored.map((one) => [resource.definedBy(one), one])),
  };
}
type Around = ReturnType<typeof surroundings>;
type Verdict = Pick<Decision, 'outcome' | 'why'> & Body;

const MISSING = 'the cluster lacks it';

function bodyFor(stored: Resource, { present, byId, live, keepFree, emptied }: Around): Body {
  const account = resource.isTokenSecret(stored) ? present(idOfRef(resource.accountOf(stored))) : undefined;
  const plain = bodyOf(stored, account?.metadata.uid);
  if (typeOf(stored) === 'Service') return keepFree(plain.body);
  if (typeOf(stored) !== CLAIM || present(idOf(stored))) return plain;
  if (!stored.spec?.volumeName) return volumes.withoutVolume(plain.body, undefined);
  const id = volumes.volumeIdOf(stored);
  const lost = volumes.whyVolumeLost(stored, byId.get(id), live.objects.get(id), emptied.has(idOf(stored)));
  return lost ? volumes.withoutVolume(plain.body, lost) : { body: volumes.unbound(plain.body), notes: [] };
}

/** Undefined where a volume is like any other object. */
function forVolume({ object: stored, needed }: Candidate, plain: Body, around: Around): Verdict | undefined {
  const ref = volumes.claimRefOf(stored);
  if (!ref) return undefined;
  const isOwn = (claim: Resource | undefined) => claim?.spec?.volumeName === stored.metadata.name;
  const [live, liveClaim, storedClaim] = [
    around.present(idOf(stored)),
    around.present(idOfRef(ref)),
    around.byId.get(idOfRef(ref)),
  ];
  const byName = { namespace: ref.namespace ?? undefined, name: ref.name };
  if (!live) {
    if (volumes.diesWithClaim(around.live.objects.get(idOf(stored)) ?? stored))
      return { ...plain, outcome: 'skipped', why: 'its data was deleted with it' };
    if (needed && liveClaim && !isOwn(liveClaim))
      return { ...plain, outcome: 'skipped', why: 'its claim has been made again, with another volume' };
    const body = volumes.reservedFor(plain.body, isOwn(liveClaim) ? liveClaim?.metadata : byName);
    return { body, notes: [], outcome: 'created', why: `${MISSING}, and its data was retained` };
  }
  const comesBack = storedClaim && isOwn(storedClaim) && !liveClaim && !around.leftOut(storedClaim);
  const isReserved = live.spec?.claimRef && !live.spec.claimRef.uid;
  if (!comesBack || isReserved) return undefined;
  const lost = volumes.whyVolumeLost(storedClaim, stored, live, around.emptied.has(idOfRef(ref)));
  if (lost) return { ...plain, outcome: 'skipped', why: 'its claim cannot have it again' };
  const notes = volumes.diesWithClaim(live) ? ['its policy is not Retain, so its data may be gone already'] : [];
  return { body: volumes.reservedFor(live, byName), notes, outcome: 'replaced', why: 'it is bound to its claim again' };
}

function verdictOn(candidate: Candidate, existing: Existing, around: Around): Verdict {
  const { object: stored, needed } = candidate;
  const untouched = { body: stored, notes: [] };
  const live = around.present(idOf(stored));
  const leftOut = around.leftOut(stored);
  if (leftOut) return { ...untouched, outcome: 'skipped', why: leftOut };
  const release = releaseIn(stored);
  const { revisions } = around;
  const spare =
    release && whyNotRevision(stored, revisions.stored.get(release) ?? [], revisions.live.get(release) ?? []);
  if (spare) return { ...untouched, outcome: live ? 'kept' : 'skipped', why: spare };

  const definition = around.definitions.get(typeOf(stored));
  if (!around.live.served.has(versionedType(stored)) && (!definition || around.present(idOf(definition))))
    return {
      ...untouched,
      outcome: 'failed',
      why: `the cluster does not serve ${stored.kind} in ${stored.apiVersion}`,
    };

  const made = bodyFor(stored, around);
  const special = typeOf(stored) === VOLUME ? forVolume(candidate, made, around) : undefined;
  if (special) return special;
  if (!live) return { ...made, outcome: 'created', why: needed ?? MISSING };

  const body = replacing(live, made.body);
  const changes = existing === 'replace' && !needed ? differences(body, live) : [];
  if (changes.length) return { ...made, body, outcome: 'replaced', why: `it differs in ${inWords(changes, 6)}` };
  const differing = differences(stored, live);
  const why = differing.length ? `it exists, and differs in ${inWords(differing, 6)}` : 'it exists, and is the same';
  return { body: made.body, notes: [], outcome: 'kept', why };
}

/** In the order in which they are written. `approved` is what the plan has said, once there is one. */
export function decide(
  candidates: Candidate[],
  live: Live,
  existing: Existing,
  approved: ListedObject[] = [],
): Decision[] {
  const stored = candidates.map(({ object }) => object);
  const around = surroundings(stored, live, new Set(approved.filter(volumes.comesBackEmpty).map(idOfRef)));
  const verdicts = candidates.map((one) => ({ stored: one.object, ...verdictOn(one, existing, around) }));
  const coming = verdicts.filter(({ outcome }) => outcome !== 'skipped').map((one) => one.stored);
  const [places, comingIds, ownersOf] = [placesOf(coming), new Set(coming.map(idOf)), ownersAmong(stored)];

  const decisions = verdicts.map((verdict): Decision => {
    const id = idOf(verdict.stored);
    const present = around.present(id);
    const all = ownersOf(verdict.stored);
    const owners = all.filter((owner) => comingIds.has(owner.id) || around.present(owner.id));
    const orphaned = (verdict.outcome === 'created' ? all : [])
      .filter((owner) => !owners.includes(owner))
      .map(({ reference }) => `it loses its owner, ${reference.kind} ${reference.name}, which is gone`);
    const { level = 0, after = [] } = places.get(id) ?? {};
    const hasMoved = typeOf(verdict.stored) === 'Service' && verdict.notes.length > 0;
    const going = present || verdict.outcome !== 'created' ? undefined : live.objects.get(id);
    const waits = going ? ['the old one has to finish terminating first'] : [];
    return {
      ...verdict,
      id,
      level: hasMoved ? Math.max(level, MOVED_SERVICES) : level,
      after,
      owners,
      live: present,
      going,
      notes: [...verdict.notes, ...orphaned, ...waits],
    };
  });
  return decisions.sort((a, b) => a.level - b.level);
}
