import { UsageFault } from '../finding.js';
import { suggest, unique } from '../text.js';
import type { Inventory } from './ansible-inventory.js';

/** The groups that the operator has named. */
export interface NamedGroups {
  serverGroups?: string[] | undefined;
  agentGroups?: string[] | undefined;
}

const named = (prefix: string, words: string) => new RegExp(`^${prefix}(${words})s?(_nodes)?$`);
const OURS = '(k3s|rke2|k8s|kube|kubernetes)_';
const SERVERS = 'server|master|control_?plane|controller|leader|cp|etcd';
const AGENTS = 'agent|worker|node';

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
  const ofType = (pattern: RegExp) =>
    serverGroups
      ? []
      : [...inventory.hosts].flatMap(([host, { rke2_type }]) => (pattern.test(String(rke2_type)) ? host : []));
  const typedAgents = ofType(/^(agent|worker)$/);
  const servers = unique([
    ...hostsWithRole(inventory, 'server', serverGroups).filter((host) => !typedAgents.includes(host)),
    ...ofType(/^(server|master)$/),
  ]);
  const agents = unique([...hostsWithRole(inventory, 'agent', agentGroups ?? (serverGroups && [])), ...typedAgents]);
  if (servers.length) return { servers, agents: agents.filter((host) => !servers.includes(host)) };

  const filled = [...inventory.groups].flatMap(([name, hosts]) => (hosts.length && name !== 'all' ? name : []));
  const message = `no group of servers was found among these: ${filled.join(', ') || 'there are no hosts'}`;
  throw unclear(message, 'Name it with --server-group, and that of the agents with --agent-group.');
}

function hostsWithRole({ groups, hosts }: Inventory, role: keyof typeof CLUES, given: string[] | undefined): string[] {
  if (given) {
    const unknown = given.find((name) => !groups.has(name));
    if (unknown) throw unclear(`the inventory has no group "${unknown}"`, suggest(unknown, [...groups.keys()]));
    return given.flatMap((name) => groups.get(name) ?? []);
  }

  const { variables, names } = CLUES[role];
  const renamed = [...hosts.values()].flatMap((own) => variables.map((name) => own[name]));
  const tests = [
    (name: string) => renamed.includes(name),
    ...names.map((pattern) => (name: string) => pattern.test(name.toLowerCase().replaceAll('-', '_'))),
  ];
  for (const test of tests) {
    const candidates = [...groups].filter(([name, members]) => test(name) && members.length);
    if (!candidates.length) continue;
    const count = unique(candidates.flatMap(([, members]) => members)).length;
    const [, whole] = candidates.find(([, members]) => members.length === count) ?? [];
    if (whole) return whole;
    // They may be two clusters, which must never share a file.
    const list = candidates.map(([name]) => name).join(', ');
    throw unclear(`several groups could be the ${role}s: ${list}`, `Name this cluster's with --${role}-group A,B.`);
  }
  return [];
}
