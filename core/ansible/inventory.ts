import { UsageFault } from '../finding.js';
import { suggest } from '../text.js';
import { invalid } from '../yaml-source.js';
import { expandHosts, MAX_HOSTS } from './host-pattern.js';

/** A variable's value, which may be a secret, and its `file:line`. */
export interface Variable {
  value: unknown;
  at: string;
}

export type Variables = Map<string, Variable>;

interface Entry {
  name: string;
  /** Where it is first named. */
  at: string;
  /** From the inventory itself. */
  vars: Variables;
  /** From group_vars or host_vars, which win. */
  fileVars: Variables;
  parents: Set<Group>;
}

export type InventoryHost = Entry;

export interface Group extends Entry {
  members: Set<Entry>;
  /** False while it has only been referred to. */
  declared: boolean;
}

const MAX_DEPTH = 32;
const MAX_GROUPS = 1000;
const MAX_MENTIONS = 20 * MAX_HOSTS;

export const refuseAt = (at: string, message: string, remedy: string) => new UsageFault(invalid(at, message, remedy));

const newEntry = (name: string, at: string): Entry => ({
  ...{ name, at, parents: new Set() },
  ...{ vars: new Map(), fileVars: new Map() },
});

/** Ansible's hosts and groups, in the order in which its files name them. */
export class Inventory {
  readonly hosts = new Map<string, InventoryHost>();
  readonly groups = new Map<string, Group>();
  private readonly depths = new Map<Group, number>();
  private readonly inherited = new Map<string, Variables[]>();
  private mentions = 0;

  group(name: string, at: string, declared = true): Group {
    const group = this.groups.get(name) ?? { ...newEntry(name, at), members: new Set(), declared: name === 'all' };
    group.declared ||= declared;
    if (this.groups.set(name, group).size > MAX_GROUPS)
      throw refuseAt(at, `the inventory has more than ${MAX_GROUPS} groups`, "Give only this cluster's part.");
    return group;
  }

  add(parent: Group, member: Entry): void {
    parent.members.add(member);
    member.parents.add(parent);
  }

  addHosts(group: Group, pattern: string, at: string, vars: Variables): void {
    const { names, port } = expandHosts(pattern, (message, remedy) => refuseAt(at, message, remedy));
    this.mentions += names.length * (1 + vars.size / 10);
    for (const name of names) {
      const host = this.hosts.get(name) ?? newEntry(name, at);
      if (this.hosts.set(name, host).size > MAX_HOSTS || this.mentions > MAX_MENTIONS) {
        const message = `the inventory has more than ${MAX_HOSTS} hosts, or names as many over and over`;
        throw refuseAt(at, message, "Give only this cluster's part.");
      }
      if (port) host.vars.set('ansible_port', { value: port, at });
      for (const [key, variable] of vars) host.vars.set(key, variable);
      this.add(group, host);
    }
  }

  /** Call it once every file has been read. A misspelt group would otherwise lose its hosts or variables. */
  check(): void {
    const declared = [...this.groups.values()].filter((group) => group.declared).map(({ name }) => name);
    for (const group of this.groups.values()) {
      if (!group.declared) throw refuseAt(group.at, `there is no group "${group.name}"`, suggest(group.name, declared));
      this.depthOf(group);
    }
  }

  /** With those of the groups inside it. */
  hostsIn(group: Group): InventoryHost[] {
    if (group.name === 'all') return [...this.hosts.values()];
    const found = new Set<Entry>([group]);
    // A set's iterator also reaches what is added on the way.
    for (const entry of found) for (const member of (entry as Partial<Group>).members ?? []) found.add(member);
    return [...found].filter((entry) => !('members' in entry));
  }

  /** Looks a host's variables up by Ansible's precedence. */
  variablesOf(host: InventoryHost): (name: string) => Variable | undefined {
    const key = JSON.stringify([...host.parents].map(({ name }) => name));
    if (!this.inherited.has(key)) this.inherited.set(key, this.layersFrom(host.parents));
    const layers = [...this.inherited.get(key)!, host.vars, host.fileVars];
    return (name) => layers.findLast((layer) => layer.has(name))?.get(name);
  }

  /** The variables of these groups and of those above them, the weakest first. */
  private layersFrom(parents: Set<Group>): Variables[] {
    const all = this.group('all', '');
    const above = new Set(parents);
    for (const group of above) for (const parent of group.parents) above.add(parent);
    const priority = ({ vars }: Group) => Number(vars.get('ansible_group_priority')?.value ?? 1);
    const groups = [...above]
      .filter((group) => group !== all)
      .sort((a, b) => this.depthOf(a) - this.depthOf(b) || priority(a) - priority(b) || (a.name < b.name ? -1 : 1));
    return (['vars', 'fileVars'] as const)
      .flatMap((kind) => [all, ...groups].map((group) => group[kind]))
      .filter(({ size }) => size);
  }

  private depthOf(group: Group, below: Group[] = []): number {
    if (below.includes(group)) throw refuseAt(group.at, `group "${group.name}" is inside itself`, 'Take it out.');
    const above = () => [...group.parents].map((parent) => this.depthOf(parent, [...below, group]));
    const depth =
      below.length > MAX_DEPTH
        ? Infinity
        : (this.depths.get(group) ?? (group.name === 'all' ? 0 : Math.max(0, ...above()) + 1));
    if (depth > MAX_DEPTH) throw refuseAt(group.at, `groups nest more than ${MAX_DEPTH} deep`, 'Flatten them.');
    this.depths.set(group, depth);
    return depth;
  }
}
