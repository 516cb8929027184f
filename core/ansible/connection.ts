import { draftNode, sshProblem, type DraftNode } from '../cluster/draft.js';
import type { SshSettings } from '../cluster/ssh-settings.js';
import { typingMistake } from '../encoding.js';
import { suggest } from '../text.js';
import { refuseAt, type Inventory, type InventoryHost, type Variable } from './inventory.js';
import { readSshArguments } from './ssh-arguments.js';

export interface Surroundings {
  /** For what the inventory does not say. */
  ssh: SshSettings;
  /** The inventory's folder. */
  folder: string;
  /** Makes a path absolute. */
  resolve: (path: string) => string;
}

/** Where a host has both spellings, the first counts, as it does for Ansible. */
const HOST_VARIABLES = ['ansible_ssh_host', 'ansible_host'];
const SSH_VARIABLES = {
  user: ['ansible_ssh_user', 'ansible_user'],
  port: ['ansible_ssh_port', 'ansible_port'],
  identityFile: ['ansible_ssh_private_key_file', 'ansible_private_key_file'],
};
const ARGUMENT_VARIABLES = ['ansible_ssh_extra_args', 'ansible_ssh_common_args', 'ansible_ssh_args'];
const SECRET_VARIABLES = [
  ...['ansible_password', 'ansible_ssh_pass', 'ansible_ssh_password', 'ansible_private_key', 'ansible_ssh_private_key'],
  ...['ansible_become_pass', 'ansible_become_password', 'ansible_sudo_pass'],
];
const HOST_KEY_VARIABLES = ['ansible_host_key_checking', 'ansible_ssh_host_key_checking'];

const UNREADABLE = 'which only Ansible can decrypt or work out';

type Drop = (at: string, what: string) => void;

/** How Ansible would reach the host. `drop` hears of each setting that is not carried over. */
export function nodeOf(inventory: Inventory, host: InventoryHost, options: Surroundings, drop: Drop): DraftNode {
  const own = inventory.variablesOf(host);
  const builtIn = new Map([
    ['inventory_hostname', host.name],
    ['inventory_dir', options.folder],
  ]);
  const lookUp = (name: string) => (builtIn.has(name) ? { value: builtIn.get(name), at: host.at } : own(name));
  const setting = (names: string[]) => {
    const name = names.find((one) => (own(one)?.value ?? '') !== '');
    return name === undefined ? undefined : { name, at: own(name)!.at, text: textOf(own(name)!, lookUp) };
  };

  const ssh: Record<string, unknown> = { ...options.ssh };
  const take = (key: string, text: string, { name, at }: { name: string; at: string }) => {
    const mistake = typingMistake(text);
    if (mistake) throw refuseAt(at, `${name} ${mistake[0]}`, mistake[1]);
    const value = key === 'port' ? Number(text) : key.endsWith('File') ? options.resolve(text) : text;
    const problem = sshProblem({ [key]: value });
    if (problem && key !== 'jump') throw refuseAt(at, `${name}: ${problem}`, 'Correct it and try again.');
    if (problem) drop(at, `a jump host that is not [USER@]HOST[:PORT], in ${name}`);
    else ssh[key] = value;
  };
  for (const found of ARGUMENT_VARIABLES.flatMap((name) => setting([name]) ?? [])) {
    if (found.text === undefined) drop(found.at, `${found.name}, ${UNREADABLE}`);
    const { settings, dropped } = argumentsIn(found);
    for (const [key, text] of Object.entries(settings)) take(key, text, found);
    for (const what of dropped) drop(found.at, `${what}, in ${found.name}`);
  }
  for (const [key, names] of Object.entries(SSH_VARIABLES)) {
    const found = setting(names);
    if (found?.text) take(key, found.text, found);
    else if (found) drop(found.at, `${found.name}, ${UNREADABLE}`);
  }
  for (const name of SECRET_VARIABLES.filter(own)) drop(own(name)!.at, `${name}, a secret`);
  for (const name of HOST_KEY_VARIABLES.filter((one) => /^(false|no|off|0)$/i.test(String(own(one)?.value))))
    drop(own(name)!.at, `${name}, which turns host key checks off`);
  const connection = setting(['ansible_connection']);
  if (connection && !/ssh$|^smart$|paramiko/.test(connection.text ?? ''))
    drop(connection.at, 'ansible_connection, which is not SSH');

  const { name, at, text } = setting(HOST_VARIABLES) ?? { ...host, name: '', text: host.name };
  const subject = name ? `${name} of ${host.name}` : 'the host';
  if (text === undefined) throw refuseAt(at, `${subject} is a value ${UNREADABLE}`, 'Write the address itself.');
  return draftNode({ name: host.name, host: text, ssh }, (problem) => {
    const [cause, remedy] = typingMistake(text) ?? [problem, 'Correct it and try again.'];
    return refuseAt(at, `${subject} ${cause}`, remedy);
  });
}

function argumentsIn({ name, at, text = '' }: { name: string; at: string; text: string | undefined }) {
  try {
    return readSshArguments(text);
  } catch {
    throw refuseAt(at, `${name} has a quote that is not closed`, 'Close it.');
  }
}

/** Undefined where it would take Ansible to work the value out. */
function textOf({ value }: Variable, lookUp: (name: string) => Variable | undefined): string | undefined {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  let text = String(value);
  // The bounds end variables that refer to themselves.
  for (let round = 0; round < 16 && text.length < 4096; round++) {
    text = text.replace(/\{\{\s*(?:(\w+)|lookup\(['"]env['"], *['"]HOME['"]\))\s*\}\}/, (all, name?: string) => {
      const inner = name ? lookUp(name)?.value : '~';
      return typeof inner === 'string' || typeof inner === 'number' ? String(inner) : all;
    });
  }
  return /\{[{%]|\$ANSIBLE_VAULT/.test(text) ? undefined : text.trim();
}

/** The variables that were probably meant to say how to connect, each with its place. */
export function misspelt({ groups, hosts }: Inventory): [at: string, what: string][] {
  const known = [HOST_VARIABLES, ...Object.values(SSH_VARIABLES), ARGUMENT_VARIABLES].flat();
  const all = [...groups.values(), ...hosts.values()].flatMap(({ vars, fileVars }) => [...vars, ...fileVars]);
  return [...new Map(all)].flatMap(([name, { at }]): [string, string][] => {
    const plain = name.toLowerCase().replaceAll('-', '_');
    const ending = /^ansible_(?:ssh_)?(\w{3,5})$/.exec(plain)?.[1] ?? '';
    const isNear = known.includes(plain) || suggest(ending, ['host', 'user', 'port']).startsWith('Did you mean');
    return isNear && !known.includes(name)
      ? [[at, `${name}, which Ansible ignores too. ${suggest(plain, known)}`]]
      : [];
  });
}
