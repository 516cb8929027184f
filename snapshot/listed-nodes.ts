import { isServerLabel, listedNode, type JsonNode, type ListedNode } from '../core/cluster/neighbours.js';
import { readKeyspace } from './keyspace.js';
import { dig } from './protobuf.js';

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
  const pairs = (part: number, field: number) =>
    repeated(node && dig(node, part), field).map((pair) => [1, 2].map((half) => dig(pair, half)?.toString() ?? ''));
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
