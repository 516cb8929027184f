import { error, UsageFault } from '../finding.js';
import { suggest, unique } from '../text.js';
import type { Group, Inventory, InventoryHost } from './inventory.js';

export type Role = 'server' | 'agent';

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

/** The hosts that have a role. `given` names their groups, and ends all guessing. */
export function hostsWithRole(inventory: Inventory, role: Role, given: string[] | undefined): InventoryHost[] {
  const groups = [...inventory.groups.values()];
  if (given) {
    const unknown = given.find((name) => !inventory.groups.has(name));
    if (unknown)
      throw unclear(`the inventory has no group "${unknown}"`, suggest(unknown, [...inventory.groups.keys()]));
    return unique(given.flatMap((name) => inventory.hostsIn(inventory.groups.get(name)!)));
  }

  const { variables, names } = CLUES[role];
  const renamed = groups.flatMap(({ vars, fileVars }) =>
    variables.map((name) => (fileVars.get(name) ?? vars.get(name))?.value),
  );
  const tests = [
    ({ name }: Group) => renamed.includes(name),
    ...names.map((pattern) => (group: Group) => pattern.test(group.name.toLowerCase().replaceAll('-', '_'))),
  ];
  for (const test of tests) {
    const candidates = groups
      .filter(test)
      .map((group) => ({ name: group.name, hosts: inventory.hostsIn(group) }))
      .filter(({ hosts }) => hosts.length);
    if (!candidates.length) continue;
    const count = unique(candidates.flatMap(({ hosts }) => hosts)).length;
    const whole = candidates.find(({ hosts }) => hosts.length === count);
    if (whole) return whole.hosts;
    // They may be two clusters, which must never share a file.
    const list = candidates.map(({ name }) => name).join(', ');
    throw unclear(`several groups could be the ${role}s: ${list}`, `Name this cluster's with --${role}-group A,B.`);
  }
  return [];
}

export const unclear = (message: string, remedy: string) => new UsageFault(error('unclear-groups', message, remedy));
