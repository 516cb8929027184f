import { UsageFault } from '../finding.js';
import { inWords, suggest, unique } from '../text.js';
import { asBoolean } from '../yaml-values.js';
import type { Inventory, Variables } from './ansible-inventory.js';

/** The groups that the operator has named. */
export interface NamedGroups {
  serverGroups?: string[] | undefined;
  agentGroups?: string[] | undefined;
}

const named = (prefix: string, words: string) => new RegExp(`^${prefix}(${words})s?(_nodes)?$`);
const OURS = '(k3s|rke2|k8s|kube|kubernetes)_';
const SERVERS = 'server|master|control_?plane|controller|leader|cp';
const AGENTS = 'agent|worker|node';
const ETCD = named(`((.+_)?${OURS})?`, 'etcd');
const WHOLE_CLUSTER = /^(k3s|k8s|kube|kubernetes)(_cluster|_nodes)?$/;

const fits = (pattern: RegExp) => (name: string) => pattern.test(name.toLowerCase().replaceAll('-', '_'));

/** The variables by which playbooks rename their groups, and then the names of groups, the surest first. */
const CLUES = {
  server: {
    variables: ['server_group', 'group_name_master', 'rke2_servers_group_name'],
    // Any inventory may have "servers" and "db_masters".
    names: [
      named(OURS, SERVERS),
      named('(?!servers$)', SERVERS),
      named('.+_', 'control_?plane|cp'),
      named(`.+_${OURS}`, SERVERS),
      ETCD,
      /^servers$/,
    ],
  },
  agent: {
    variables: ['agent_group', 'rke2_agents_group_name'],
    names: [named(OURS, AGENTS), named('(?!nodes$)', AGENTS), named('.+_', 'agent|worker'), /^nodes$/],
  },
};

const unclear = (message: string, remedy: string) => UsageFault.of('unclear-groups', message, remedy);

/** Nothing is guessed once the servers are named, since the inventory may then hold several clusters. */
export function assignRoles(inventory: Inventory, { serverGroups, agentGroups }: NamedGroups) {
  const marked = serverGroups ? { servers: [], agents: [], others: [] } : markedHosts(inventory);
  const servers = unique([
    ...hostsWithRole(inventory, 'server', serverGroups).filter((host) => !marked.agents.includes(host)),
    ...marked.servers,
  ]);
  const agents = unique([
    ...hostsWithRole(inventory, 'agent', agentGroups ?? (serverGroups && [])),
    ...marked.agents,
    ...(agentGroups ? [] : marked.others),
  ]);
  if (servers.length) return { servers, agents: agents.filter((host) => !servers.includes(host)) };

  const filled = [...inventory.groups].flatMap(([name, hosts]) => (hosts.length && name !== 'all' ? name : []));
  const message = `no group of servers was found among these: ${filled.join(', ') || 'there are no hosts'}`;
  throw unclear(message, 'Name it with --server-group, and that of the agents with --agent-group.');
}

/** The variables of lablabs/ansible-role-rke2 and of PyratLabs/ansible-role-k3s. */
function isMarkedServer({ rke2_type: type, k3s_control_node: isControlNode }: Variables): boolean | undefined {
  if (type === 'server' || type === 'master') return true;
  return type === 'agent' || type === 'worker' ? false : asBoolean(String(isControlNode));
}

/** The hosts whose variables give their role. Where `k3s_control_node` is used, a cluster's `others` are agents. */
function markedHosts({ groups, hosts }: Inventory) {
  const markedAs = (isServer: boolean) =>
    [...hosts].flatMap(([host, own]) => (isMarkedServer(own) === isServer ? host : []));
  const servers = markedAs(true);
  const shared = [...groups].filter(
    ([name, members]) => name !== 'all' && servers.every((one) => members.includes(one)),
  );
  if (servers.length && !shared.length) {
    const message = `the hosts that are marked as servers are in no one group, and may be of several clusters: ${inWords(servers, 6)}`;
    throw unclear(message, "Give one cluster's inventory, or name its groups with --server-group and --agent-group.");
  }
  const hasControlNode = servers.some((host) => hosts.get(host)?.k3s_control_node);
  const others = shared.flatMap(([name, members]) => (hasControlNode && fits(WHOLE_CLUSTER)(name) ? members : []));
  return { servers, agents: markedAs(false), others };
}

function hostsWithRole({ groups, hosts }: Inventory, role: keyof typeof CLUES, given: string[] | undefined): string[] {
  if (given) {
    const unknown = given.find((name) => !groups.has(name));
    if (unknown) throw unclear(`the inventory has no group "${unknown}"`, suggest(unknown, [...groups.keys()]));
    return given.flatMap((name) => groups.get(name) ?? []);
  }

  const { variables, names } = CLUES[role];
  const renamed = [...hosts.values()].flatMap((own) => variables.map((name) => own[name]));
  const filled = [...groups].filter(([, members]) => members.length);
  for (const test of [(name: string) => renamed.includes(name), ...names.map(fits)]) {
    if (!filled.some(([name]) => test(name))) continue;
    // A host that runs etcd is a server, whichever group has the control planes.
    const candidates = filled.filter(([name]) => test(name) || (role === 'server' && fits(ETCD)(name)));
    const count = unique(candidates.flatMap(([, members]) => members)).length;
    const [, whole] = candidates.find(([, members]) => members.length === count) ?? [];
    if (whole) return whole;
    // They may be two clusters, which must never share a file.
    const list = candidates.map(([name]) => name).join(', ');
    throw unclear(`several groups could be the ${role}s: ${list}`, `Name this cluster's with --${role}-group A,B.`);
  }
  return [];
}
