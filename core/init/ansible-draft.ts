import { info, warning, type Finding } from '../finding.js';
import { groupBy, inWords, unique } from '../text.js';
import { nodeOf, type ConnectionOptions } from './ansible-connection.js';
import { refuseAt, type Inventory } from './ansible-inventory.js';
import { assignRoles, type NamedGroups } from './ansible-roles.js';
import type { Draft } from './draft.js';

export type InventoryOptions = ConnectionOptions & NamedGroups;

/** Only the connection variables are read, so no token or password can find its way into the draft. */
export function draftFromInventory(inventory: Inventory, options: InventoryOptions): Omit<Draft, 'name'> {
  const { servers, agents } = assignRoles(inventory, options);
  const dropped: { host: string; what: string }[] = [];
  const addresses = new Map<string, string>();
  const toNode = (host: string) => {
    const node = nodeOf(host, inventory.hosts.get(host) ?? {}, options, (what) => dropped.push({ host, what }));
    const address = `${node.host.toLowerCase()} ${node.ssh.port ?? 22} ${node.ssh.jump}`;
    if (addresses.has(address))
      throw refuseAt(host, `it has the address of ${addresses.get(address)}`, 'List each machine once.');
    addresses.set(address, host);
    return node;
  };
  const nodes = { servers: servers.map(toNode), agents: agents.map(toNode) };

  const findings: Finding[] = [];
  if (dropped.length) {
    const message = 'some of the connection settings are not in the cluster file';
    const remedy = 'Passwords are never copied, and host keys are always checked. Add what is needed under "ssh".';
    const evidence = [...groupBy(dropped, ({ what }) => what)].slice(0, 20).map(([what, same]) => {
      const hosts = unique(same.map(({ host }) => host));
      return `${inWords(hosts, 3)}: ${what}`;
    });
    findings.push(warning('not-copied', message, remedy, { evidence }));
  }
  const others = [...inventory.hosts.keys()].filter((host) => !servers.includes(host) && !agents.includes(host));
  if (others.length) {
    const message = `${others.length} of the hosts are in no group of nodes`;
    const remedy = 'If any is a node, add it, or name its group with --server-group and --agent-group.';
    findings.push(info('hosts-left-out', message, remedy, { evidence: others.slice(0, 20) }));
  }
  return { ...nodes, findings };
}
