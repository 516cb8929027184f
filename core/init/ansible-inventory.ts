import { z } from 'zod';
import { parseJson } from '../expected-errors.js';
import { UsageFault } from '../finding.js';
import { unique } from '../text.js';
import { invalid } from '../yaml-source.js';

/** A host's variables, after Ansible has applied its precedence. Any of them may be a secret. */
export type Variables = Record<string, unknown>;

export interface Inventory {
  /** The hosts of each group, with those of the groups inside it. */
  groups: Map<string, string[]>;
  hosts: Map<string, Variables>;
}

const names = z.array(z.string()).default([]);
const listing = z.record(
  z.string(),
  z.object({
    hosts: names,
    children: names,
    hostvars: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
  }),
);

export const isTemplate = (text: string) => /\{[{%#]/.test(text);

export const refuseAt = (at: string, message: string, remedy: string) => new UsageFault(invalid(at, message, remedy));

/** Reads what `ansible-inventory --list` prints. `path` is for messages. */
export function parseInventory(json: string, path: string): Inventory {
  const { data } = listing.safeParse(parseJson(json, unwrap));
  if (!data?._meta)
    throw refuseAt(path, 'its listing is not the JSON of "ansible-inventory --list"', 'See what that command prints.');
  const { _meta: meta, ...listed } = data;

  const hostsIn = (group: string) => {
    const inside = new Set([group]);
    // The iterator of a set also reaches what is added on the way.
    for (const name of inside) for (const child of listed[name]?.children ?? []) inside.add(child);
    return unique([...inside].flatMap((name) => listed[name]?.hosts ?? []));
  };
  // An empty group appears only among the children of another.
  const groupNames = Object.entries(listed).flatMap(([name, { children }]) => [name, ...children]);
  const groups = new Map(unique(groupNames).map((name) => [name, hostsIn(name)]));
  return { groups, hosts: new Map([...groups.values()].flat().map((host) => [host, meta.hostvars[host] ?? {}])) };
}

/** Ansible wraps text that it must never treat as a template. Where it looks like one, it stays wrapped and unread. */
function unwrap(_key: string, value: { __ansible_unsafe?: unknown } | null) {
  const text = value?.__ansible_unsafe;
  return typeof text === 'string' && !isTemplate(text) ? text : value;
}
