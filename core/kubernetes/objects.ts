// What all Kubernetes objects share, and the types of objects that are asked for by a known kind.

export type Texts = Partial<Record<string, string>>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: { 'f:spec'?: object; 'f:metadata'?: object };
}

export type Optional<Fields> = { [Name in keyof Fields]?: Fields[Name] | undefined };

export type Metadata = { name: string } & Optional<{
  namespace: string;
  uid: string;
  resourceVersion: string;
  generation: number;
  creationTimestamp: string;
  deletionTimestamp: string;
  generateName: string;
  labels: Texts;
  annotations: Texts;
  finalizers: string[];
  ownerReferences: OwnerReference[];
  managedFields: ManagedFields[];
}>;

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastUpdateTime?: string;
}

export interface KubeObject<Spec = object, Status = object> {
  metadata: Metadata;
  spec?: Partial<Spec>;
  status?: Partial<Status> & { conditions?: Condition[]; observedGeneration?: number };
}

export interface Secret extends KubeObject {
  type?: string;
  data?: Partial<Record<string, string>>;
}

export type Deployment = KubeObject<{ template: { spec: { containers: { image: string }[] } } }, { replicas: number }>;

/** An address for kubectl, which picks the version. `resource` is a type such as `deployments.apps`. */
export interface Ref {
  resource: string;
  name: string;
  namespace?: string | undefined;
}

export const deployment = (namespace: string, name: string): Ref => ({ resource: 'deployments.apps', namespace, name });

export const definition = (name: string): Ref => ({ resource: 'customresourcedefinitions', name });

export const keyOf = ({ namespace, name }: Pick<Metadata, 'namespace' | 'name'>) =>
  namespace ? `${namespace}/${name}` : name;

export const fieldOf = (secret: Secret | undefined, key: string) =>
  Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();

export const conditionOf = (object: KubeObject | undefined, type: string) =>
  object?.status?.conditions?.find((one) => one.type.toLowerCase() === type.toLowerCase());

/** Why the object does not have that condition, if it does not. */
export function whyNot(object: KubeObject | undefined, type: string, status = 'True'): string | undefined {
  if (!object) return 'it does not exist';
  const condition = conditionOf(object, type);
  if (!condition) return `it has no condition ${type}`;
  const observed = condition.observedGeneration ?? object.status?.observedGeneration ?? Infinity;
  if (observed < (object.metadata.generation ?? 0)) return 'its controller has not seen its last change';
  if (condition.status === status) return undefined;
  return [`${condition.type} is ${condition.status}`, condition.message ?? condition.reason].filter(Boolean).join(': ');
}

/** Labels a Node that a run has cordoned with the operation's id. A Node that a person has cordoned never gets it. */
export const CORDON_LABEL = 'requorum/cordoned-by';
