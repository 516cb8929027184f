import { isChurn, type ObjectName } from '../snapshots/objects.js';

/** What Kubernetes makes, and the network plugins that RKE2 brings. */
const SYSTEM = /^(|default|kube-(system|public|node-lease)|calico-(system|apiserver)|tigera-operator|cilium-secrets)$/;

const IN_DEFAULT = /^(kubernetes|default|default-token-.*|kube-root-ca\.crt)$/;

/** Whether a cluster that has only been installed and started would lack this object. */
export function isSomeonesOwn(object: ObjectName): boolean {
  const { kind, namespace, name } = object;
  if (isChurn(object)) return false;
  if (kind.startsWith('PersistentVolume')) return true;
  return namespace === 'default' ? !IN_DEFAULT.test(name) : !SYSTEM.test(kind === 'Namespace' ? name : namespace);
}
