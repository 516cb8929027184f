import type { StoredNode } from './copies.js';
import type { LiveKey } from './objects.js';

/** What an etcd database holds, as Kubernetes and RKE2 or K3s see it. */
export interface Content {
  revision: number;
  keys: number;
  entries: Map<string, LiveKey>;
  digest: string;
  hasLeases: boolean;
  nodes: string[];
  storedNodes: StoredNode[];
  liveBytes: number;
  alarms: string[];
  encryptsSecrets: boolean;
  /** Whether Rancher's agent is deployed in it. */
  hasRancherAgent: boolean;
  kubernetesVersions: string[];
  etcdVersion: string | undefined;
  /** The UID of the namespace `kube-system`, by which upstream tells clusters apart. */
  clusterId: string | undefined;
  /** Encrypted bootstrap data, by the fingerprint in its key. */
  bootstrap: Map<string, string>;
}
