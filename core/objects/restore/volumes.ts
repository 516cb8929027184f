// A snapshot has no volume data. A claim gets its data back only if its volume has outlived it.
import { CLAIM, coreRef, idOfRef, omit, VOLUME, type Resource } from './resource.js';

const EMPTY = 'it comes back empty';

export const comesBackEmpty = ({ reason }: { reason: string }) => reason.includes(EMPTY);

/** The cluster's object with that id, unless it is missing or on its way out. */
export type Present = (id: string) => Resource | undefined;

export const volumeIdOf = (claim: Resource) => idOfRef(coreRef(VOLUME, claim.spec?.volumeName ?? ''));

export function claimRefOf({ spec }: Resource) {
  return spec?.claimRef && coreRef(CLAIM, spec.claimRef.name, spec.claimRef.namespace);
}

export const diesWithClaim = (volume: Resource) => volume.spec?.persistentVolumeReclaimPolicy !== 'Retain';

const isFor = (volume: Resource, { metadata }: Resource) =>
  volume.spec?.claimRef?.name === metadata.name && volume.spec.claimRef.namespace === metadata.namespace;

/**
 * Why a claim that is missing cannot have its old volume, if it cannot. `stored` is that volume in the snapshot.
 * `isGivenUp` if the plan has said so already, while the volume was on its way to being deleted.
 */
export function whyVolumeLost(
  claim: Resource,
  stored: Resource | undefined,
  live: Resource | undefined,
  isGivenUp: boolean,
) {
  const its = `its volume ${claim.spec?.volumeName}`;
  if (!live && !stored) return `the snapshot lacks ${its}`;
  if (!live || live.metadata.deletionTimestamp || (isGivenUp && diesWithClaim(live)))
    return diesWithClaim(live ?? stored ?? claim) ? `${its} was deleted with it` : undefined;
  if (live.spec?.claimRef && !isFor(live, claim)) return `${its} now belongs to another claim`;
  if (live.status?.phase !== 'Bound' || !diesWithClaim(live)) return undefined;
  return `${its} goes once the claim has finished terminating. To save it, set its reclaim policy to Retain now, and plan again`;
}

const BINDING = /^pv\.kubernetes\.io\/(bind-completed|bound-by-controller)$/;
const PLACEMENT = /^volume\.(beta\.)?kubernetes\.io\/(selected-node|storage-provisioner)$/;

/** A claim that says it is bound, while its volume does not, is taken for lost. */
export const unbound = (claim: Resource): Resource => ({
  ...claim,
  metadata: { ...claim.metadata, annotations: omit(claim.metadata.annotations, BINDING) },
});

/** For a claim that is provisioned again. The node that was chosen for it then may be gone. */
export function withoutVolume(claim: Resource, why: string | undefined) {
  const source = claim.spec?.dataSourceRef ?? claim.spec?.dataSource;
  const metadata = { ...claim.metadata, annotations: omit(unbound(claim).metadata.annotations, PLACEMENT) };
  return {
    body: { ...claim, metadata, spec: { ...claim.spec, volumeName: undefined } },
    notes: [
      ...(why ? [`${EMPTY}, since ${why}`] : []),
      ...(source ? [`it is filled from ${source.kind} ${source.name}, and stays Pending if that is gone`] : []),
    ],
  };
}

/** Reserves a volume for a claim by name. With the uid of a claim that is gone, it would stay Released. */
export function reservedFor(volume: Resource, claim: Resource['metadata'] | undefined): Resource {
  if (!claim) return volume;
  const claimRef = { apiVersion: 'v1', kind: CLAIM, namespace: claim.namespace, name: claim.name, uid: claim.uid };
  return { ...volume, spec: { ...volume.spec, claimRef } };
}

/** Whether a claim is one that a StatefulSet made from its templates. */
export const isClaimOf = ({ metadata, spec }: Resource, claim: Resource) =>
  claim.metadata.namespace === metadata.namespace &&
  !!spec?.volumeClaimTemplates?.some(
    (template) => claim.metadata.name.replace(/-\d+$/, '') === `${template.metadata?.name}-${metadata.name}`,
  );

/** The names of the claims that a StatefulSet's Pods use. */
export const claimNamesOf = ({ metadata, spec = {} }: Resource) =>
  (spec.volumeClaimTemplates ?? []).flatMap((template) =>
    Array.from(
      { length: spec.replicas ?? 1 },
      (_, index) => `${template.metadata?.name}-${metadata.name}-${(spec.ordinals?.start ?? 0) + index}`,
    ),
  );
