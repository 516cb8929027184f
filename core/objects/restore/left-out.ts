// The objects that are not brought back, because something makes them again or they must not run again.
import { hasCondition, ownersOf, typeOf, type Resource } from './resource.js';

/** By type: the owners whose controllers, all part of Kubernetes, make it again. */
const MADE_BY: Partial<Record<string, string[]>> = {
  Pod: ['ReplicaSet.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'Job.batch', 'ReplicationController', 'Node'],
  'ReplicaSet.apps': ['Deployment.apps'],
  'ControllerRevision.apps': ['StatefulSet.apps', 'DaemonSet.apps'],
  'Job.batch': ['CronJob.batch'],
};

const RECORDS = ['Event', 'Event.events.k8s.io', 'CertificateSigningRequest.certificates.k8s.io'];
const OF_NODES = ['Node', 'CSINode.storage.k8s.io', 'VolumeAttachment.storage.k8s.io'];
const OF_CERTIFICATES = /^(CertificateRequest\.|(Order|Challenge)\.acme\.)cert-manager\.io$/;

/** `hasSelector` says whether the Service of the object's name has one. This needs only an object's metadata. */
export function whyMadeAgain(object: Resource, hasSelector: boolean): string | undefined {
  const type = typeOf(object);
  const { name, namespace, labels = {} } = object.metadata;
  const owners = ownersOf(object);
  const maker = owners.find((owner) => owner.controller && MADE_BY[type]?.includes(typeOf(owner)));
  if (maker) return `its ${maker.kind} makes its own`;
  if (RECORDS.includes(type)) return 'it only records something that happened';
  if (type.startsWith('ValidatingWebhookConfiguration.') && name.startsWith('requorum-probe-'))
    return 'requorum wrote it to probe the API';
  if (OF_NODES.includes(type) || namespace === 'kube-node-lease') return 'a node makes its own';
  if (OF_CERTIFICATES.test(type)) return 'cert-manager would order the certificate again';
  const isKubernetes =
    (type === 'ConfigMap' && name === 'kube-root-ca.crt') ||
    (type === 'Endpoints' && (hasSelector || labels['endpoints.kubernetes.io/managed-by'] === 'endpoint-controller')) ||
    /^endpointslice(mirroring)?-controller\.k8s\.io$/.test(labels['endpointslice.kubernetes.io/managed-by'] ?? '') ||
    labels['ipaddress.kubernetes.io/managed-by'] === 'ipallocator.k8s.io' ||
    !!labels['apiserver.kubernetes.io/identity'];
  return isKubernetes ? 'Kubernetes makes its own' : undefined;
}

function whyOver(object: Resource): string | undefined {
  const type = typeOf(object);
  // A Job that failed has no completionTime.
  const hasFinished =
    (type === 'Job.batch' && hasCondition(object, 'Complete', 'Failed', 'SuccessCriteriaMet', 'FailureTarget')) ||
    (type === 'Pod' && ['Succeeded', 'Failed'].includes(object.status?.phase ?? ''));
  if (hasFinished) return 'it had finished, and would run again';
  if (object.metadata.deletionTimestamp) return 'it was being deleted. deleted=true has it as it was before';
  return undefined;
}

/** Gives the reason why one of these objects is left out, if it is. */
export function leftOutOf(objects: Resource[]): (object: Resource) => string | undefined {
  const nameOf = ({ metadata }: Resource) => `${metadata.namespace}/${metadata.name}`;
  const selecting = new Set(objects.filter((one) => typeOf(one) === 'Service' && one.spec?.selector).map(nameOf));
  const own = (object: Resource) => whyMadeAgain(object, selecting.has(nameOf(object))) ?? whyOver(object);
  const pods = new Set(objects.filter((one) => typeOf(one) === 'Pod' && own(one)).map(({ metadata }) => metadata.uid));
  // Such as a claim for an ephemeral volume, which would keep the next Pod of that name from starting.
  const goesWithPod = (one: Resource) => ownersOf(one).length > 0 && ownersOf(one).every(({ uid }) => pods.has(uid));
  return (object) => own(object) ?? (goesWithPod(object) ? 'it belongs to a Pod that is left out' : undefined);
}
