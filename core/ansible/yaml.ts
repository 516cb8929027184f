import { suggest } from '../text.js';
import { YamlSource, type KeyPath, type SourceFile } from '../yaml-source.js';
import { refuseAt, type Group, type Inventory, type Variables } from './inventory.js';

const TAGS = ['!vault', '!unsafe'];
const GROUP_KEYS = ['hosts', 'children', 'vars'];

export const LIST_IT = 'Run "ansible-inventory -i INVENTORY --list > inventory.json", and give that file.';

/** Whatever its name says, since Ansible tries both formats. */
export function isYaml({ text }: SourceFile): boolean {
  const first = /^[ \t]*([^\s#;].*)/m.exec(text)?.[1] ?? '';
  return /^(---|%YAML|```|\{|[^\s=]+\s*:(\s|$))/.test(first);
}

function entriesAt(source: YamlSource, path: KeyPath, value: unknown): [string, unknown][] {
  if (value === null || value === undefined) return [];
  if (typeof value === 'object' && !Array.isArray(value)) return Object.entries(value);
  const message = `${path.length ? `"${String(path.at(-1))}"` : 'the file'} must be a map`;
  throw refuseAt(source.at(path), message, 'Write each name on a line of its own, with a colon after it.');
}

const variablesAt = (source: YamlSource, path: KeyPath, map: unknown): Variables =>
  new Map(entriesAt(source, path, map).map(([name, value]) => [name, { value, at: source.at([...path, name]) }]));

/** A file in group_vars or host_vars. */
export function readVariables(file: SourceFile): Variables {
  const source = new YamlSource(file, { tags: TAGS, lenient: true });
  return variablesAt(source, [], source.value);
}

/** Also reads what `ansible-inventory --list` prints, which has lists of names, and variables under `_meta`. */
export function readYaml(inventory: Inventory, file: SourceFile): void {
  const source = new YamlSource(file, { tags: TAGS });
  const membersAt = (path: KeyPath, value: unknown): [string, unknown, KeyPath][] =>
    Array.isArray(value) && value.every((name) => typeof name === 'string')
      ? value.map((name, index) => [name, null, [...path, index]])
      : entriesAt(source, path, value).map(([name, inner]) => [name, inner, [...path, name]]);

  function readGroup(name: string, body: unknown, at: KeyPath): Group {
    const group = inventory.group(name, source.at(at));
    for (const [key, value] of entriesAt(source, at, body)) {
      const path = [...at, key];
      if (!GROUP_KEYS.includes(key))
        throw refuseAt(source.at(path), `unknown key "${key}" in group "${name}"`, suggest(key, GROUP_KEYS));
      if (key === 'vars') for (const [one, variable] of variablesAt(source, path, value)) group.vars.set(one, variable);
      else
        for (const [member, inner, where] of membersAt(path, typeof value === 'string' ? [value] : value)) {
          if (key === 'children') inventory.add(group, readGroup(member, inner, where));
          else inventory.addHosts(group, member, source.at(where), variablesAt(source, where, inner));
        }
    }
    return group;
  }

  for (const [name, body] of entriesAt(source, [], source.value)) {
    if (name === 'plugin') throw refuseAt(source.at([name]), 'it is a dynamic inventory', LIST_IT);
    // People keep anchors under such names.
    if (!/^(_meta$|x-|\.)/.test(name)) readGroup(name, body, [name]);
  }
  const { hostvars } = (source.value as { _meta?: { hostvars?: unknown } } | null)?._meta ?? {};
  for (const [name, vars, path] of membersAt(['_meta', 'hostvars'], hostvars))
    inventory.addHosts(inventory.group('all', file.path), name, source.at(path), variablesAt(source, path, vars));
}
