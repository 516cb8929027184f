import { statSync } from 'node:fs';
import { basename, dirname, parse, resolve } from 'node:path';
import { systemReason, warning } from '../../core/finding.js';
import { draftFromInventory, type InventoryOptions } from '../../core/init/ansible-draft.js';
import { parseInventory } from '../../core/init/ansible-inventory.js';
import { asName, type Draft } from '../../core/init/draft.js';
import { listInventory, seeAnsiblesMessage } from '../../remote/ansible.js';
import { unreadable } from '../../remote/system-files.js';
import { readSource } from '../source-files.js';

/** `path` is whatever Ansible takes as an inventory, or a `.json` file that `ansible-inventory --list` has printed. */
export async function draftFromAnsible(path: string, options: Omit<InventoryOptions, 'folder'>): Promise<Draft> {
  const isFile = !isFolder(path);
  const folder = resolve(isFile ? dirname(path) : path);
  const saved = isFile && path.endsWith('.json') ? readSource(path).text : '';
  const { json, hasSkipped } = saved.includes('"_meta"')
    ? { json: saved, hasSkipped: false }
    : await listInventory(path);

  const draft = draftFromInventory(parseInventory(json, path), { ...options, folder });
  if (hasSkipped) {
    const message = 'Ansible skipped an entry that it does not understand, so hosts or variables may be missing';
    draft.findings.push(warning('hosts-left-out', message, seeAnsiblesMessage(path)));
  }
  const stem = isFile ? parse(path).name : 'hosts';
  return { ...draft, name: asName(/^(hosts|inventory)$/.test(stem) ? basename(folder) : stem) };
}

/** Ansible would take a path that does not exist for a list of hosts, if it has a comma. */
function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (thrown) {
    throw unreadable(path, systemReason(thrown), undefined, thrown);
  }
}
