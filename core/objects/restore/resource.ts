// An object of any kind, with the fields that restoring has to know of. All others pass through untouched.
import type { Condition, Metadata, Optional, Texts } from '../../kubernetes/objects.js';
import type { ListedObject, Outcome } from '../../object-list.js';
import { BUILT_IN_GROUPS } from '../../snapshots/kinds.js';

export type Spec = Optional<{
  // Services
  type: string;
  clusterIP: string;
  clusterIPs: string[];
  healthCheckNodePort: number;
  ports: { nodePort?: number | undefined }[];
  selector: object;
  // Claims and volumes
  volumeName: string;
  dataSource: { kind: string; name: string };
  dataSourceRef: { kind: string; name: string };
  claimRef: { name: string } & Optional<{ namespace: string; uid: string; resourceVersion: string }>;
  persistentVolumeReclaimPolicy: string;
  volumeClaimTemplates: { metadata?: { name?: string } }[];
  replicas: number;
  ordinals: { start?: number };
  // Pods and Jobs
  nodeName: string;
  priority: number;
  ephemeralContainers: unknown[];
  manualSelector: boolean;
  template: { metadata?: { labels?: Texts } };
  // CustomResourceDefinitions and HelmCharts
  group: string;
  names: { kind: string };
  targetNamespace: string;
}>;

export type Resource = { apiVersion: string; kind: string; metadata: Metadata } & Optional<{
  spec: Spec;
  status: { phase?: string; hard?: object; conditions?: Condition[] };
  type: string;
  data: Texts;
  secrets: { name?: string }[];
  imagePullSecrets: unknown[];
  aggregationRule: object;
  rules: unknown;
}>;

/** An object's address as a manifest gives it. For a kind that has no namespaces, the API layer ignores `namespace`. */
export interface Ref {
  apiVersion: string;
  kind: string;
  namespace?: string | null | undefined;
  name: string;
}

export const refOf = ({ apiVersion, kind, metadata: { namespace, name } }: Resource): Ref => ({
  apiVersion,
  kind,
  namespace,
  name,
});

export const coreRef = (kind: string, name: string, namespace?: string): Ref => ({
  apiVersion: 'v1',
  kind,
  namespace,
  name,
});

type Typed = Pick<Ref, 'apiVersion' | 'kind'>;

export const groupOf = ({ apiVersion }: Typed) => apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));

/** Such as `Secret` or `Deployment.apps`. A kind's name alone may also be that of a custom resource. */
export const typeOf = (one: Typed) => (groupOf(one) ? `${one.kind}.${groupOf(one)}` : one.kind);

export const versionedType = ({ apiVersion, kind }: Typed) => `${apiVersion} ${kind}`;

export const idOfRef = (ref: Ref) => `${typeOf(ref)}/${ref.namespace ?? ''}/${ref.name}`;
export const idOf = (object: Resource) => idOfRef(refOf(object));

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';
export const CLAIM = 'PersistentVolumeClaim';
export const VOLUME = 'PersistentVolume';

/** The type of the objects that a CustomResourceDefinition defines. */
export const definedBy = (one: Resource) =>
  typeOf(one) === CRD ? `${one.spec?.names?.kind}.${one.spec?.group}` : undefined;

export const isCustom = (one: Typed) => !BUILT_IN_GROUPS.includes(groupOf(one));

/** Such as `Secret shop/database`. */
export const describeRef = ({ kind, namespace, name }: Omit<Ref, 'apiVersion'>) =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
export const describe = (object: Resource) => describeRef(refOf(object));

export const ownersOf = ({ metadata }: Resource) => metadata.ownerReferences ?? [];

/** A deletion adds these two. On an object that is made again, they would decide how its next deletion cascades. */
export const lastingFinalizers = ({ metadata }: Resource) =>
  metadata.finalizers?.filter((one) => one !== 'foregroundDeletion' && one !== 'orphan');

export const hasCondition = ({ status }: Resource, ...types: string[]) =>
  !!status?.conditions?.some((one) => types.includes(one.type) && one.status === 'True');

/** A copy of another type has the annotation too, and its token is the user's data. A list of metadata has no type. */
export const isTokenSecret = (one: Resource) =>
  typeOf(one) === 'Secret' &&
  (!one.type || one.type === 'kubernetes.io/service-account-token') &&
  !!one.metadata.annotations?.['kubernetes.io/service-account.name'];

export const accountOf = ({ metadata: { annotations, namespace } }: Resource) =>
  coreRef('ServiceAccount', annotations?.['kubernetes.io/service-account.name'] ?? '', namespace);

/** Without the keys that match. Undefined if none is left, as the API server would have it. */
export function omit(texts: Texts | undefined, keys: RegExp): Texts | undefined {
  const rest = Object.entries(texts ?? {}).filter(([key]) => !keys.test(key));
  return rest.length ? Object.fromEntries(rest) : undefined;
}

export const listed = ({ apiVersion, kind, namespace, name }: Ref, outcome: Outcome, reason: string): ListedObject => ({
  apiVersion,
  kind,
  namespace: namespace ?? null,
  name,
  outcome,
  reason,
});
