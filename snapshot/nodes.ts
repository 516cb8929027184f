import { isServerLabel, listedNode, type JsonNode, type ListedNode } from '../core/init/neighbours.js';
import type { StoredNode } from '../core/snapshots/copies.js';
import { readKeyspace } from './keyspace.js';
import { dig } from './protobuf.js';

interface StoredJson {
  metadata?: { creationTimestamp?: string; labels?: object; annotations?: object };
  status?: { nodeInfo?: { kubeletVersion?: string } };
}

/** Reads a Node as the API server stores it. One that is encrypted gives only its name. */
export function readNode(name: string, value: Buffer): StoredNode {
  const { version, createdAt, flags } =
    value.toString('latin1', 0, 4) === 'k8s\0' ? fromProtobuf(value) : fromJson(value);
  const has = (key: RegExp) => flags.some((flag) => key.test(flag));
  return {
    name,
    version,
    createdAt,
    isEtcd: has(/node-role\.kubernetes\.io\/etcd$/),
    asksRemoval: has(/etcd\.(rke2|k3s)\.cattle\.io\/remove$/),
  };
}

/** `flags` are the labels and annotations that are "true". */
function fromProtobuf(value: Buffer) {
  // Unknown.raw; then Node.metadata, or Node.status, NodeStatus.nodeInfo and NodeSystemInfo.kubeletVersion
  const node = dig(value.subarray(4), 2) ?? Buffer.alloc(0);
  const seconds = [...(dig(node, 1, 8)?.subarray(1, 6) ?? [])].reduceRight((sum, byte) => sum * 128 + (byte & 0x7f), 0);
  const pieces = (dig(node, 1)?.toString('latin1') ?? '').split('\x12\x04true');
  return { version: dig(node, 3, 7, 7)?.toString() ?? '', createdAt: seconds * 1000, flags: pieces.slice(0, -1) };
}

function fromJson(value: Buffer) {
  let node: StoredJson = {};
  try {
    node = (JSON.parse(value.toString()) as StoredJson | null) ?? {};
  } catch (thrown) {
    // An encrypted Node is not JSON.
    if (!(thrown instanceof SyntaxError)) throw thrown;
  }
  const { creationTimestamp = '', labels, annotations } = node.metadata ?? {};
  return {
    version: node.status?.nodeInfo?.kubeletVersion ?? '',
    createdAt: Date.parse(creationTimestamp) || 0,
    flags: Object.entries({ ...labels, ...annotations }).flatMap(([key, flag]) => (flag === 'true' ? key : [])),
  };
}

const PREFIX = '/registry/minions/';

/** The Nodes and the members in an etcd database. */
export async function readNodesAndMembers(path: string) {
  const extract = (key: string, value: Buffer) =>
    key.startsWith(PREFIX) ? storedNode(key.slice(PREFIX.length), value) : undefined;
  const { keys, members } = await readKeyspace(path, { extract });
  return { nodes: [...keys.values()].filter((node) => node !== undefined), members };
}

/** One that is encrypted gives only its name. */
function storedNode(name: string, value: Buffer): ListedNode {
  if (value.toString('latin1', 0, 1) === '{') return listedNode(JSON.parse(value.toString()) as JsonNode);
  const node = value.toString('latin1', 0, 4) === 'k8s\0' ? dig(value.subarray(4), 2) : undefined;
  // Both a label and an address are a pair of strings.
  const pairs = (section: number, field: number) =>
    repeated(node && dig(node, section), field).map((pair) => [1, 2].map((half) => dig(pair, half)?.toString() ?? ''));
  // Node.metadata and ObjectMeta.labels; Node.status and NodeStatus.addresses
  return {
    name,
    isServer: pairs(1, 11).some(([key = '']) => isServerLabel(key)),
    addresses: pairs(3, 5).map(([type = '', address = '']) => ({ type, address })),
  };
}

/** Each value of a repeated field. A value is a view of its message, which goes on where the value ends. */
function repeated(message: Buffer | undefined, number: number): Buffer[] {
  const values: Buffer[] = [];
  for (let rest = message, value; rest && (value = dig(rest, number));) {
    values.push(value);
    rest = rest.subarray(value.byteOffset + value.length - rest.byteOffset);
  }
  return values;
}
