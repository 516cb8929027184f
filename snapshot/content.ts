import type { StoredNode } from '../core/snapshots/copies.js';
import type { Content, StoredVolume } from '../core/snapshots/content.js';
import { unique } from '../core/text.js';
import { readKeyspace } from './keyspace.js';
import { NODES, readNode } from './nodes.js';
import { dig } from './protobuf.js';
import { hashOfValue } from './sha256.js';
import { readVolume, VOLUMES } from './volumes.js';

export const BOOTSTRAP = '/bootstrap/';
const SECRETS = '/registry/secrets/';
export const KUBE_SYSTEM = '/registry/namespaces/kube-system';
export const NODE_LEASES = '/registry/leases/kube-node-lease/';

/**
 * Hashing about doubles the time to read. `digest` gives one hash of everything, and `values` one of each value.
 * `unsorted` hashes nothing, and also saves the time to put the keys in order.
 */
export type Hashing = 'digest' | 'values' | 'nothing' | 'unsorted';

/** What a database holds, as Kubernetes and RKE2 or K3s see it. */
export async function readContent(path: string, hashing: Hashing): Promise<Content> {
  const { keys: entries, ...keyspace } = await readKeyspace(path, {
    digest: hashing === 'digest',
    sorted: hashing !== 'unsorted',
    extract: (key, value, revision) => ({
      revision,
      bytes: value.length,
      hash: hashing === 'values' ? hashOfValue(value) : undefined,
      fact: factOf(key, value),
    }),
  });
  // Few keys have a fact, so the others are passed over only once.
  const facts: [key: string, fact: unknown][] = [];
  let encryptsSecrets = false;
  entries.forEach(({ fact }, key) => {
    if (fact === ENCRYPTED) encryptsSecrets = true;
    else if (fact) facts.push([key, fact]);
  });
  facts.sort(([a], [b]) => (a < b ? -1 : 1));
  const under = <T>(prefix: string) =>
    facts
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, fact]) => [key.slice(prefix.length), fact as T] as const);
  const { datastore, revision, digest, liveBytes, alarms, etcdVersion, members } = keyspace;
  const storedNodes = under<StoredNode>(NODES).map(([, node]) => node);
  return {
    datastore,
    revision,
    digest,
    liveBytes,
    alarms,
    etcdVersion,
    keys: entries.size,
    entries,
    storedNodes,
    members,
    volumes: under<StoredVolume>(VOLUMES).map(([, volume]) => volume),
    encryptsSecrets,
    hasRancherAgent: entries.has('/registry/deployments/cattle-system/cattle-cluster-agent'),
    hasLeases: under(NODE_LEASES).length > 0,
    nodes: storedNodes.map((node) => node.name),
    kubernetesVersions: unique(storedNodes.map(({ version }) => version))
      .filter(Boolean)
      .sort(),
    clusterId: entries.get(KUBE_SYSTEM)?.fact as string | undefined,
    // A server creates the key with an empty value as a lock, before it has any data for it. That is no fact.
    bootstrap: new Map(under<string>(BOOTSTRAP)),
  };
}

/** Unknown.raw, Namespace.metadata and ObjectMeta.uid */
export const clusterIdIn = (kubeSystem: Buffer | undefined) =>
  kubeSystem && dig(kubeSystem.subarray(4), 2, 1, 5)?.toString();

const ENCRYPTED = Symbol('an encrypted Secret');

function factOf(key: string, value: Buffer): StoredNode | StoredVolume | string | boolean | symbol | undefined {
  if (key.startsWith(BOOTSTRAP)) return value.toString();
  if (key.startsWith(NODES)) return readNode(key.slice(NODES.length), value);
  if (key.startsWith(VOLUMES)) return readVolume(key.slice(VOLUMES.length), value);
  if (key === KUBE_SYSTEM) return clusterIdIn(value);
  if (key.startsWith(SECRETS)) return /^k8s:enc:(?!identity)/.test(value.toString('latin1', 0, 16)) && ENCRYPTED;
  return key.startsWith(NODE_LEASES);
}
