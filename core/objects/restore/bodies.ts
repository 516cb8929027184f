// What is sent for an object: every value that it had, less what belongs to its former life.
import { unique } from '../../text.js';
import { withoutJobUid } from './compare.js';
import { asDeployed, isUninstalling } from './helm.js';
import { managersOf } from './marks.js';
import { CLAIM, isCustom, isTokenSecret, lastingFinalizers, omit, typeOf, VOLUME, type Resource } from './resource.js';

export interface Body {
  body: Resource;
  /** How it differs from the stored object, where a person should know. */
  notes: string[];
}

const ACCOUNT_UID = 'kubernetes.io/service-account.uid';

/** Kubernetes deletes a token Secret that names another uid than its account's, and fills in one that has no token. */
export const withoutToken = ({ metadata, data, ...secret }: Resource): Resource => ({
  ...secret,
  metadata: { ...metadata, annotations: omit(metadata.annotations, /^kubernetes\.io\/service-account\.uid$/) },
  data: omit(data, /^(token|ca\.crt)$/),
});

/** `accountUid` is that of a token Secret's ServiceAccount, as the cluster has it. */
export function bodyOf(stored: Resource, accountUid?: string): Body {
  const { name, generateName, namespace, labels, annotations } = stored.metadata;
  const metadata = { name, generateName, namespace, labels, annotations, finalizers: lastingFinalizers(stored) };
  // Kubernetes works out the status of its own kinds. An operator's may be its only record of what it has done.
  const body = { ...stored, metadata, status: isCustom(stored) ? stored.status : undefined };

  if (typeOf(stored) === 'Pod') {
    const isPinned = managersOf(stored).some(({ fieldsV1 }) => 'f:nodeName' in (fieldsV1?.['f:spec'] ?? {}));
    const nodeName = isPinned ? stored.spec?.nodeName : undefined;
    return {
      body: { ...body, spec: { ...body.spec, nodeName, priority: undefined, ephemeralContainers: undefined } },
      notes: stored.spec?.ephemeralContainers?.length ? ['its ephemeral containers are left out'] : [],
    };
  }
  if (typeOf(stored) === 'Job.batch')
    return { body: withoutJobUid(body), notes: ['it had not finished, and starts from the beginning'] };
  if (isTokenSecret(stored) && annotations?.[ACCOUNT_UID] && annotations[ACCOUNT_UID] !== accountUid)
    return { body: withoutToken(body), notes: ['it gets a new token'] };
  if (isUninstalling(stored)) return { body: asDeployed(body), notes: ['it is marked as deployed again'] };
  return { body, notes: [] };
}

/** The body that takes the place of a live object. What that has been given since, and cannot give up, stays. */
export function replacing(live: Resource, body: Resource): Resource {
  const { uid, resourceVersion, ownerReferences, finalizers = [], annotations } = live.metadata;
  const all = unique([...(body.metadata.finalizers ?? []), ...finalizers]);
  const metadata = { ...body.metadata, uid, resourceVersion, ownerReferences, finalizers: all };
  const next = { ...body, metadata, status: live.status };
  const { clusterIP, clusterIPs, volumeName, claimRef, persistentVolumeReclaimPolicy } = live.spec ?? {};
  switch (typeOf(body)) {
    case 'Service':
      return clusterIP && body.spec?.clusterIP !== 'None' && body.spec?.type !== 'ExternalName'
        ? { ...next, spec: { ...body.spec, clusterIP, clusterIPs } }
        : next;
    case CLAIM: {
      const binding = omit(annotations, /^(?!(pv|volume(\.beta)?)\.kubernetes\.io\/)/);
      const bound = { ...metadata, annotations: { ...metadata.annotations, ...binding } };
      return { ...next, metadata: bound, spec: { ...body.spec, volumeName } };
    }
    case VOLUME:
      // The old policy could have the data deleted.
      return { ...next, spec: { ...body.spec, claimRef, persistentVolumeReclaimPolicy } };
    default:
      return next;
  }
}

/** Kubernetes makes such an account in each new namespace, often before the snapshot's can be written. */
export const isBareAccount = (one: Resource) =>
  typeOf(one) === 'ServiceAccount' &&
  one.metadata.name === 'default' &&
  !one.imagePullSecrets?.length &&
  !one.metadata.labels &&
  !one.metadata.annotations;
