import type { NamedPeer } from '../cluster/members.js';
import type { Finding } from '../finding.js';
import type { SnapshotCopy, StoredNode } from './copies.js';
import type { LiveKey } from './objects.js';

export type DatastoreName = 'etcd' | 'sqlite';

/** Where a PersistentVolume's data is. What it does not have is empty. */
export interface StoredVolume {
  name: string;
  /** As NAMESPACE/NAME. */
  claim: string;
  /** The values that its node affinity asks for. */
  nodes: string[];
  hostPath: string;
  driver: string;
}

/** What a database holds, as Kubernetes and RKE2 or K3s see it. */
export interface Content {
  datastore: DatastoreName;
  revision: number;
  keys: number;
  entries: Map<string, LiveKey>;
  /** Of its live keys and values. */
  digest: string;
  hasLeases: boolean;
  nodes: string[];
  storedNodes: StoredNode[];
  members: NamedPeer[];
  volumes: StoredVolume[];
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
  /** What the file may lack or have too much of, although it is sound. */
  doubts?: Finding[] | undefined;
}

/** A snapshot that has been read and proven. A Plan describes the original so, and the seed its staged copy. */
export interface FrozenSnapshot extends ReturnType<typeof describeProven> {
  /** The alarms that the original has, and the staged file has not. */
  alarms?: string[] | undefined;
}

/** `sha256` and `bytes` are of the unpacked file, with its alarms taken out. */
export function describeProven(copy: SnapshotCopy, content: Content & { sha256: string; bytes: number }) {
  const { sha256, bytes, revision, keys, digest, hasLeases, kubernetesVersions } = content;
  const named: { datastore?: DatastoreName | undefined } = { datastore: content.datastore };
  // A point of a recording has no size until it is built.
  return {
    ...copy,
    size: copy.size || bytes,
    ...named,
    sha256,
    bytes,
    revision,
    keys,
    digest,
    hasLeases,
    kubernetesVersions,
  };
}
