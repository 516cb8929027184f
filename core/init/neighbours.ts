import { messageOf, warning, type Finding } from '../finding.js';
import { draftNode, type Draft, type DraftNode } from './draft.js';
import { hostOfMember, nodeOfMember, type NamedPeer } from '../cluster/members.js';
import { canonicalHost } from '../cluster/network.js';

const isServerLabel = (key: string) => /^node-role\.kubernetes\.io\/(etcd|control-plane|master)$/.test(key);

export interface JsonNode {
  metadata?: { name?: string; labels?: Record<string, string> };
  status?: { addresses?: { type: string; address: string }[] };
}

export type ListedNode = ReturnType<typeof listedNode>;

/** The fields of a Kubernetes Node that say how to reach it. */
export const listedNode = ({ metadata, status }: JsonNode) => ({
  name: metadata?.name ?? '',
  isServer: Object.keys(metadata?.labels ?? {}).some(isServerLabel),
  addresses: status?.addresses ?? [],
});

/** What one server knows of its cluster. */
export interface Neighbours {
  self: { nodeName: string; address: string };
  nodes: ListedNode[];
  members: NamedPeer[];
}

const withAddress = (name: string, address: string): ListedNode => ({
  name,
  isServer: true,
  addresses: [{ type: 'InternalIP', address }],
});

/** The asked server comes first. The others get the kind of name or address by which it was reached. */
export function draftFromNeighbours(asked: DraftNode, { self, nodes, members }: Neighbours): Omit<Draft, 'name'> {
  const findings: Finding[] = [];
  const has = (node: ListedNode, host: string) => node.addresses.find(({ address }) => canonicalHost(address) === host);
  const all = new Map(nodes.map((node) => [node.name, node]));
  // A server with `disable-agent` has no Node, and a member has no name until it first starts.
  for (const member of members.toSorted((a, b) => b.name.length - a.name.length)) {
    const [name, address] = [nodeOfMember(member), hostOfMember(member)];
    const known = all.get(name) ?? [...all.values()].find((node) => has(node, address));
    const node = known?.addresses.length ? { ...known, isServer: true } : withAddress(known?.name ?? name, address);
    all.set(node.name || address, node);
  }
  const own =
    all.get(self.nodeName) ??
    [...all.values()].find((node) => has(node, self.address)) ??
    withAddress(self.nodeName, self.address);
  const others = [...all.values()].filter((node) => node !== own).sort((a, b) => a.name.localeCompare(b.name));

  const given = canonicalHost(asked.host);
  const domain = given === own.name || given.startsWith(`${own.name}.`) ? given.slice(own.name.length) : undefined;
  const type = has(own, given)?.type;
  if (others.length && domain === undefined && !type) {
    const message = `the cluster does not know ${own.name} as ${asked.host}, so the others have their internal addresses`;
    findings.push(warning('check-addresses', message, 'Correct each "host" that SSH cannot reach from here.'));
  }
  const hostOf = ({ name, addresses }: ListedNode) => {
    if (name && domain !== undefined) return name.includes('.') ? name : name + domain;
    const ofType = (wanted?: string) => addresses.filter((one) => one.type === wanted).map(({ address }) => address);
    const alike = ofType(type).find((address) => address.includes(':') === given.includes(':'));
    return alike ?? ofType('InternalIP')[0] ?? name;
  };

  // A Node that outlived its host may share its address with the one that took its place.
  const taken = new Set([given]);
  const entries = (isServer: boolean) =>
    others
      .filter((node) => node.isServer === isServer)
      .flatMap((node) => {
        try {
          const entry = draftNode({ ...asked, name: node.name, host: hostOf(node) }, (why) => new Error(why));
          if (taken.has(canonicalHost(entry.host))) throw new Error('is that of another node');
          taken.add(canonicalHost(entry.host));
          return entry;
        } catch (thrown) {
          const message = `the Node ${JSON.stringify(node.name)} is left out: its address ${messageOf(thrown)}`;
          findings.push(warning('hosts-left-out', message, 'Add it if it still exists.'));
          return [];
        }
      });
  const first = draftNode({ ...asked, name: own.name }, (why) => new Error(why));
  return { servers: [first, ...entries(true)], agents: entries(false), findings };
}
