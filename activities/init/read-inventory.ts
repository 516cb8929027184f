import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, parse, resolve } from 'node:path';
import { readIni } from '../../core/ansible/ini.js';
import { Inventory, refuseAt } from '../../core/ansible/inventory.js';
import { draftFromInventory, type InventoryOptions } from '../../core/ansible/nodes.js';
import { isYaml, LIST_IT, readVariables, readYaml } from '../../core/ansible/yaml.js';
import { asName, type Draft } from '../../core/cluster/draft.js';
import { warning } from '../../core/finding.js';
import { readSource } from '../catalog.js';

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
const isEncrypted = (text: string) => text.startsWith('$ANSIBLE_VAULT');

const INVENTORY_NAMES = /^(?!README|LICENSE)([^.]+$|[^.].*\.(ya?ml|json|ini)$)/;
const VARIABLE_NAMES = /^[^.]+$|^[^.].*\.(ya?ml|json)$/;

/** The files in a folder that Ansible would read, in its order. `depth` ends a loop of links. */
const filesIn = (folder: string, names: RegExp, depth: number): string[] =>
  readdirSync(folder)
    .filter((name) => names.test(name) && !name.endsWith('~'))
    .sort()
    .map((name) => join(folder, name))
    .flatMap((path) => (!isFolder(path) ? path : depth > 1 ? filesIn(path, names, depth - 1) : []));

/** Reads an inventory file or folder, with the group_vars and host_vars beside it. It runs nothing. */
export function draftFromAnsible(path: string, options: Omit<InventoryOptions, 'folder'>): Draft {
  const inventory = new Inventory();
  const folder = isFolder(path) ? path : dirname(path);
  const paths = folder === path ? filesIn(path, INVENTORY_NAMES, 1) : [path];
  for (const file of paths.map(readSource)) {
    const at = `${file.path}:1`;
    if (isEncrypted(file.text)) throw refuseAt(at, 'it is encrypted with Ansible Vault', LIST_IT);
    if (file.text.startsWith('#!')) throw refuseAt(at, 'it is a script, which requorum does not run', LIST_IT);
    (isYaml(file) ? readYaml : readIni)(inventory, file);
  }
  inventory.group('all', path);
  inventory.check();

  const encrypted: string[] = [];
  for (const [kind, entries] of [
    ['group_vars', inventory.groups],
    ['host_vars', inventory.hosts],
  ] as const) {
    for (const { name, fileVars } of isFolder(join(folder, kind)) ? entries.values() : []) {
      for (const file of variableFiles(join(folder, kind), name).map(readSource)) {
        if (isEncrypted(file.text)) encrypted.push(file.path);
        else for (const [key, variable] of readVariables(file)) fileVars.set(key, variable);
      }
    }
  }

  const draft = draftFromInventory(inventory, { ...options, folder: resolve(folder) });
  if (encrypted.length) {
    const remedy = 'If they set an address, a user or a port, correct the cluster file.';
    draft.findings.push(warning('not-copied', 'encrypted variables were not read', remedy, { evidence: encrypted }));
  }
  const stem = folder === path ? 'hosts' : parse(path).name;
  return { ...draft, name: asName(/^(hosts|inventory)$/.test(stem) ? basename(resolve(folder)) : stem) };
}

function variableFiles(folder: string, name: string): string[] {
  if (!/^[\w-][\w.:-]{0,200}$/.test(name)) return [];
  const path = ['', '.yml', '.yaml', '.json'].map((extension) => join(folder, name + extension)).find(existsSync);
  return path === undefined ? [] : isFolder(path) ? filesIn(path, VARIABLE_NAMES, 4) : [path];
}
