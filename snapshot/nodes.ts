import protobuf from 'protobufjs';
import { canonicalHost } from '../core/cluster/network.js';
import { DISTRO_NAMES } from '../core/host/distro.js';
import { listedNode, type JsonNode } from '../core/init/neighbours.js';
import { CORDON_LABEL } from '../core/kubernetes/objects.js';
import type { StoredNode } from '../core/snapshots/copies.js';
import { readKeyspace } from './keyspace.js';
import { decodeStored } from './protobuf.js';

export const NODES = '/registry/minions/';

// The numbers are those of generated.proto in k8s.io/api/core/v1 and k8s.io/apimachinery.
const { root } = protobuf.parse(`
  syntax = "proto2";
  message Unknown { optional Node raw = 2; }
  message Node { optional ObjectMeta metadata = 1; optional NodeSpec spec = 2; optional NodeStatus status = 3; }
  message NodeSpec { optional bool unschedulable = 4; }
  message ObjectMeta { optional Time creationTimestamp = 8; map<string, string> labels = 11; map<string, string> annotations = 12; }
  message Time { optional uint32 seconds = 1; }
  message NodeStatus { repeated NodeAddress addresses = 5; optional NodeSystemInfo nodeInfo = 7; }
  message NodeAddress { optional string type = 1; optional string address = 2; }
  message NodeSystemInfo { optional string kubeletVersion = 7; }`);

type Node = JsonNode & {
  metadata?: { creationTimestamp?: string | { seconds: number }; annotations?: Record<string, string> };
  spec?: { unschedulable?: boolean };
  status?: { nodeInfo?: { kubeletVersion?: string } };
};

const decodeNode = (value: Buffer): Node => decodeStored(root, value);

/** Reads a Node as the API server stores it. One that is encrypted gives only its name. */
export function readNode(name: string, value: Buffer): StoredNode {
  const { metadata, status } = decodeNode(value);
  const { isServer, addresses } = listedNode({ metadata, status });
  const isAddress = ({ type }: { type: string }) => type.endsWith('IP');
  const annotation = (distro: string, key: string) => metadata?.annotations?.[`${distro}.io/${key}`] ?? '';
  const distro = DISTRO_NAMES.find((one) => annotation(one, 'node-args'));
  const created = metadata?.creationTimestamp ?? '';
  const isTrue = (key: string) => metadata?.labels?.[key] === 'true' || metadata?.annotations?.[key] === 'true';
  return {
    name,
    version: status?.nodeInfo?.kubeletVersion ?? '',
    createdAt: typeof created === 'string' ? Date.parse(created) || 0 : created.seconds * 1000,
    isEtcd: isTrue('node-role.kubernetes.io/etcd'),
    asksRemoval: isTrue('etcd.rke2.cattle.io/remove') || isTrue('etcd.k3s.cattle.io/remove'),
    isServer,
    addresses: addresses.filter(isAddress).map(({ address }) => canonicalHost(address)),
    aliases: addresses.filter((one) => !isAddress(one)).map(({ address }) => address.toLowerCase()),
    configuration: distro && { distro, args: annotation(distro, 'node-args'), env: annotation(distro, 'node-env') },
  };
}

/** The operation that has cordoned a stored Node, if it is still cordoned. */
export function cordonOf(value: Buffer): string | undefined {
  const { metadata, spec } = decodeNode(value);
  return spec?.unschedulable ? metadata?.labels?.[CORDON_LABEL] : undefined;
}

/** The Nodes and the members in an etcd database. */
export async function readNodesAndMembers(path: string) {
  const extract = (key: string, value: Buffer) =>
    key.startsWith(NODES) ? { ...listedNode(decodeNode(value)), name: key.slice(NODES.length) } : undefined;
  const { keys, members } = await readKeyspace(path, { extract });
  return { nodes: [...keys.values()].filter((node) => node !== undefined), members };
}
