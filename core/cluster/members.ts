import { parseEndpoint } from './network.js';

export interface NamedPeer {
  /** In hexadecimal, where it is known. */
  id?: string;
  name: string;
  peerUrl: string;
  isLearner?: boolean;
}

/** A member is named `<node>-<8 hex digits>`, anew after each wipe, and has no name until it first starts. */
export const nodeOfMember = (member: NamedPeer) => member.name.replace(/-[0-9a-f]{8}$/, '');

/** From the JSON records in an etcd database. Those with a name come last, so that they win over an earlier state. */
export const storedMembers = (records: string[]): NamedPeer[] =>
  records
    .map((record) => ({
      id: BigInt(/"id":(\d+)/.exec(record)?.[1] ?? 0).toString(16),
      name: /"name":"([^"]*)"/.exec(record)?.[1] ?? '',
      peerUrl: /"peerURLs":\["([^"]*)"/.exec(record)?.[1] ?? '',
      isLearner: record.includes('"isLearner":true') || undefined,
    }))
    .sort((a, b) => a.name.length - b.name.length);

export const isSameMember = (member: NamedPeer, nodeName: string, address: string) =>
  nodeOfMember(member) === nodeName || hostOfMember(member) === address;

export const hostOfMember = ({ peerUrl }: NamedPeer) => parseEndpoint(peerUrl)?.host ?? '';

/** The server that an operation removes from etcd. It is not given by member id, since each failed join gets a new id. */
export interface Leaving {
  /** A server of the cluster file, or whatever the operator called the member. */
  name: string;
  nodeName: string | null;
  addresses: string[];
  /** The members of other servers, one of which may be listed under the address that this one has now. */
  spared?: string[];
  /** Whether it is removed permanently, and not to join again. */
  forGood: boolean;
}

export const isLeaving = (member: NamedPeer, { nodeName, addresses, spared = [] }: Leaving) =>
  !spared.includes(member.name) && (nodeOfMember(member) === nodeName || addresses.includes(hostOfMember(member)));

export const memberLabel = ({ name, peerUrl }: NamedPeer) => name || peerUrl;
