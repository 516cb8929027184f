import type { Draft } from '../cluster/draft.js';
import { info, warning } from '../finding.js';
import { misspelt, nodeOf, type Surroundings } from './connection.js';
import { refuseAt, type Inventory, type InventoryHost } from './inventory.js';
import { hostsWithRole, unclear } from './roles.js';

export interface InventoryOptions extends Surroundings {
  serverGroups?: string[] | undefined;
  agentGroups?: string[] | undefined;
}

/** Only named variables are read, so no token or password can find its way into the draft. */
export function draftFromInventory(inventory: Inventory, options: InventoryOptions): Omit<Draft, 'name'> {
  const { serverGroups, agentGroups } = options;
  const typed = (pattern: RegExp) =>
    [...inventory.hosts.values()].filter((host) =>
      pattern.test(String(inventory.variablesOf(host)('rke2_type')?.value)),
    );
  const guessedAgents = new Set(serverGroups ? [] : typed(/^(agent|worker)$/));
  const servers = new Set([
    ...hostsWithRole(inventory, 'server', serverGroups).filter((host) => !guessedAgents.has(host)),
    ...(serverGroups ? [] : typed(/^(server|master)$/)),
  ]);
  // Where the servers had to be named, the inventory may hold several clusters.
  const agents = new Set([...hostsWithRole(inventory, 'agent', agentGroups ?? (serverGroups && [])), ...guessedAgents]);
  if (!servers.size) {
    const filled = [...inventory.groups.values()].filter(({ members }) => members.size).map(({ name }) => name);
    const message = `no group of servers was found among these: ${filled.join(', ') || 'there are no hosts'}`;
    throw unclear(message, 'Name it with --server-group, and that of the agents with --agent-group.');
  }

  const dropped = new Set<string>();
  for (const [at, what] of misspelt(inventory)) dropped.add(`${at}: ${what}`);
  const places = new Map<string, string>();
  const toNode = (host: InventoryHost) => {
    const node = nodeOf(inventory, host, options, (at, what) => dropped.add(`${at}: ${what}`));
    const place = `${node.host.toLowerCase()} ${node.ssh.port ?? 22} ${node.ssh.jump}`;
    if (places.has(place))
      throw refuseAt(host.at, `${host.name} has the address of ${places.get(place)}`, 'List each machine once.');
    places.set(place, host.name);
    return node;
  };
  const draft = {
    servers: [...servers].map(toNode),
    agents: [...agents].filter((host) => !servers.has(host)).map(toNode),
  };

  const others = [...inventory.hosts.values()].filter((host) => !servers.has(host) && !agents.has(host));
  const remedy = 'If any is a node, add it, or name its group with --server-group and --agent-group.';
  const evidence = others.slice(0, 20).map(({ name, at }) => `${at}: ${name}`);
  const leftOut = info('hosts-left-out', `${others.length} of the hosts are in no group of nodes`, remedy, {
    evidence,
  });
  const notCopied = warning(
    'not-copied',
    'some of the connection settings are not in the cluster file',
    'Passwords are never copied, and host keys are always checked. Add what is needed under "ssh".',
    { evidence: [...dropped].slice(0, 20) },
  );
  return { ...draft, findings: [...(dropped.size ? [notCopied] : []), ...(others.length ? [leftOut] : [])] };
}
