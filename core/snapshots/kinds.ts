// The built-in kinds, with those that people would miss most first: KIND, its folder in etcd where that is not its
// plural, and its short names.
const TABLE = `
Namespace::ns Deployment::deploy StatefulSet::sts DaemonSet::ds PersistentVolumeClaim::pvc PersistentVolume::pv Secret
ConfigMap::cm Service:services/specs:svc Ingress:ingress:ing CronJob::cj Job Node:minions:no
CustomResourceDefinition:apiextensions.k8s.io/customresourcedefinitions:crd,crds ServiceAccount::sa Role RoleBinding
ClusterRole ClusterRoleBinding NetworkPolicy::netpol StorageClass::sc HorizontalPodAutoscaler::hpa
PodDisruptionBudget::pdb ResourceQuota::quota LimitRange::limits PriorityClass::pc IngressClass RuntimeClass
MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
APIService:apiregistration.k8s.io/apiservices CertificateSigningRequest::csr CSIDriver CSINode CSIStorageCapacity
VolumeAttachment FlowSchema PriorityLevelConfiguration ServiceCIDR IPAddress::ip PodTemplate
ReplicationController:controllers:rc ReplicaSet::rs ControllerRevision Pod::po Endpoints:services/endpoints:ep
EndpointSlice Lease Event::ev`;

export function pluralOf(kind: string): string {
  if (kind.toLowerCase() === 'endpoints') return kind;
  return /(s|x|ch|sh)$/.test(kind) ? `${kind}es` : kind.replace(/(?<![aeiou])y$/, 'ie') + 's';
}

export const KINDS = TABLE.trim()
  .split(/\s+/)
  .map((row) => {
    const [kind = '', folder, short] = row.split(':');
    return { kind, folder: folder || pluralOf(kind).toLowerCase(), short };
  });

/** What kubectl takes for a built-in kind, in lower case. */
export const wordsFor = (kind: string) => [
  pluralOf(kind).toLowerCase(),
  kind.toLowerCase(),
  ...(KINDS.find((one) => one.kind === kind)?.short?.split(',') ?? []),
];

/** Splits WORD[.VERSION][.GROUP]. What looks like a version may begin the group, so there can be two `groups`. */
export function splitKind(typed: string) {
  const [word = '', ...rest] = typed.toLowerCase().split('.');
  const readings = /^v\d/.test(rest[0] ?? '') ? [rest, rest.slice(1)] : [rest];
  return { word, groups: rest.length ? readings.map((parts) => parts.join('.')) : [] };
}

/** Named one by one, since custom resources have groups under `k8s.io` and `x-k8s.io` too. */
export const BUILT_IN_GROUPS = [
  ...['', 'apps', 'autoscaling', 'batch', 'extensions', 'policy'],
  ...`admissionregistration apiextensions apiregistration certificates coordination discovery events
    flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling storage
    storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
];
