// Whether two versions of an object are the same, apart from what Kubernetes itself writes on it.
import { createHash } from 'node:crypto';
import { unique } from '../../text.js';
import { CLAIM, isTokenSecret, omit, typeOf, type Resource } from './resource.js';

const JOB_LABELS = /^(batch\.kubernetes\.io\/)?controller-uid$/;

const WRITTEN_BY_KUBERNETES = new RegExp(
  [
    JOB_LABELS.source,
    String.raw`^deployment\.kubernetes\.io/revision$`,
    String.raw`^deprecated\.daemonset\.template\.generation$`,
    String.raw`^autoscaling\.alpha\.kubernetes\.io/(conditions|current-metrics)$`,
    String.raw`^pv\.kubernetes\.io/(bind-completed|bound-by-controller|migrated-to)$`,
    String.raw`^volume\.(beta\.)?kubernetes\.io/(storage-provisioner|selected-node)$`,
    String.raw`^kubernetes\.io/(service-account\.uid|legacy-token-last-used)$`,
  ].join('|'),
);

/** A Job's selector and labels hold its uid, unless the user chose them. */
export function withoutJobUid(job: Resource): Resource {
  const { metadata, spec = {} } = job;
  if (spec.manualSelector) return job;
  const ofPods = { ...spec.template?.metadata, labels: omit(spec.template?.metadata?.labels, JOB_LABELS) ?? {} };
  return {
    ...job,
    metadata: { ...metadata, labels: omit(metadata.labels, JOB_LABELS) },
    spec: { ...spec, selector: undefined, template: { ...spec.template, metadata: ofPods } },
  };
}

/** What people and their tools have put into it. */
function essenceOf(object: Resource): Resource {
  const { name, labels, annotations } = object.metadata;
  const metadata = {
    name,
    labels: omit(labels, WRITTEN_BY_KUBERNETES),
    annotations: omit(annotations, WRITTEN_BY_KUBERNETES),
  };
  const essence: Resource = { ...object, metadata, status: undefined };
  const { spec } = object;
  if (isTokenSecret(object)) return { ...essence, data: omit(object.data, /^(token|ca\.crt|namespace)$/) };
  switch (typeOf(object)) {
    case 'ServiceAccount':
      return { ...essence, secrets: object.secrets?.filter((one) => !one.name?.startsWith(`${name}-token-`)) };
    case 'ClusterRole.rbac.authorization.k8s.io':
      return object.aggregationRule ? { ...essence, rules: undefined } : essence;
    case 'PersistentVolume':
      return {
        ...essence,
        spec: { ...spec, claimRef: spec?.claimRef && { name: spec.claimRef.name, namespace: spec.claimRef.namespace } },
      };
    case 'Pod':
      return { ...essence, spec: { ...spec, nodeName: undefined, priority: undefined } };
    case 'Job.batch':
      return withoutJobUid(essence);
    default:
      return essence;
  }
}

/** Each plain value, by its path. With `hollow`, an empty object or list counts as one. */
export function leavesOf(value: unknown, hollow = false, path = '', leaves = new Map<string, unknown>()) {
  if (value === undefined || value === null) return leaves;
  if (typeof value !== 'object') return leaves.set(path, value);
  const entries = Object.entries(value).filter(([, inner]) => inner !== undefined && inner !== null);
  // `{}` has a meaning of its own in a list, and under some names: a NetworkPolicy's rule that allows everything, say.
  if (!entries.length && hollow && path.startsWith('spec.')) return leaves.set(path, '');
  for (const [key, inner] of entries)
    leavesOf(inner, hollow, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key, leaves);
  return leaves;
}

/** The paths at which they differ. With `onlyOfFirst`, what the second has besides does not count. */
export function differences(first: Resource, second: Resource, onlyOfFirst = false): string[] {
  const [a, b] = [leavesOf(essenceOf(first), !onlyOfFirst), leavesOf(essenceOf(second), !onlyOfFirst)];
  return unique([...a.keys(), ...(onlyOfFirst ? [] : b.keys())]).filter((path) => a.get(path) !== b.get(path));
}

/** Stays the same for as long as nobody changes the object, its status aside. */
export function printOf(object: Resource): string {
  const leaves = leavesOf(essenceOf(object), true);
  // Kubernetes binds a claim by writing this.
  if (typeOf(object) === CLAIM) leaves.delete('spec.volumeName');
  const sorted = [...leaves.keys()].sort().map((path) => [path, typeof leaves.get(path), String(leaves.get(path))]);
  return createHash('sha256').update(JSON.stringify(sorted)).digest('base64url').slice(0, 22);
}
