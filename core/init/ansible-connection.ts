import type { SshSettings } from '../cluster/ssh-settings.js';
import { typingMistake } from '../encoding.js';
import { isTemplate, refuseAt, type Variables } from './ansible-inventory.js';
import { draftNode, sshProblem, type DraftNode } from './draft.js';
import { readSshArguments } from './ssh-arguments.js';

export interface ConnectionOptions {
  /** The settings that apply where the inventory has none. */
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
const SECRET_VARIABLE = /^ansible_((ssh_|become_|sudo_)?pass(word)?|(ssh_)?private_key)$/;
const HOST_KEY_VARIABLES = ['ansible_host_key_checking', 'ansible_ssh_host_key_checking'];

const UNREADABLE = 'a template or a !vault value, which ansible-inventory leaves as it is';

/** How Ansible would reach the host. `drop` is told of each setting that is not carried over. */
export function nodeOf(
  host: string,
  own: Variables,
  options: ConnectionOptions,
  drop: (what: string) => void,
): DraftNode {
  const variables = { ...own, inventory_hostname: host, inventory_dir: options.folder };
  const setting = (names: string[]) => {
    const name = names.find((one) => (own[one] ?? '') !== '');
    return name === undefined ? undefined : { name, text: textOf(own[name], variables) };
  };

  const ssh: Record<string, unknown> = { ...options.ssh };
  const take = (key: string, text: string, name: string) => {
    const mistake = typingMistake(text);
    if (mistake) throw refuseAt(host, `${name} ${mistake[0]}`, mistake[1]);
    const value = key === 'port' ? Number(text) : key.endsWith('File') ? options.resolve(text) : text;
    const problem = sshProblem({ [key]: value });
    if (problem && key !== 'jump') throw refuseAt(host, `${name}: ${problem}`, 'Correct it and try again.');
    if (problem) drop(`a jump host that is not [USER@]HOST[:PORT], in ${name}`);
    else ssh[key] = value;
  };
  const address = setting(HOST_VARIABLES) ?? { name: 'its name', text: host };
  if (address.text === undefined) throw refuseAt(host, `${address.name} is ${UNREADABLE}`, 'Write the address itself.');
  // Ansible has already turned 1.10 into 1.1.
  if (typeof own[address.name] === 'number')
    throw refuseAt(host, `${address.name} is read as a number`, 'Put it in quotes, or write the whole address.');
  // Ansible hands USER@HOST to ssh as it is, where a user among the options wins.
  const [, user, hostName = address.text] = /^([^\s:]+)@([^@]+)$/.exec(address.text) ?? [];
  if (user) take('user', user, address.name);

  for (const { name, text } of ARGUMENT_VARIABLES.flatMap((one) => setting([one]) ?? [])) {
    if (text === undefined) drop(`${name}, ${UNREADABLE}`);
    const { settings, dropped } = argumentsIn(host, name, text);
    for (const [key, value] of Object.entries(settings)) take(key, value, name);
    for (const what of dropped) drop(`${what}, in ${name}`);
  }
  for (const [key, names] of Object.entries(SSH_VARIABLES)) {
    const found = setting(names);
    if (found?.text) take(key, found.text, found.name);
    else if (found) drop(`${found.name}, ${UNREADABLE}`);
  }
  for (const name of Object.keys(own).filter((one) => SECRET_VARIABLE.test(one))) drop(`${name}, a secret`);
  for (const name of HOST_KEY_VARIABLES.filter((one) => /^(false|no|off|0)$/i.test(String(own[one]))))
    drop(`${name}, which turns host key checks off`);
  const connection = setting(['ansible_connection']);
  if (connection && !/ssh$|^smart$|paramiko/.test(connection.text ?? '')) drop('ansible_connection, which is not SSH');

  return draftNode({ name: host, host: hostName, ssh }, (problem) => {
    const [cause, remedy] = typingMistake(hostName) ?? [problem, 'Correct it and try again.'];
    return refuseAt(host, `${address.name} ${cause}`, remedy);
  });
}

function argumentsIn(host: string, name: string, text = '') {
  try {
    return readSshArguments(text);
  } catch (thrown) {
    if (!(thrown instanceof Error && thrown.message.startsWith('Got EOF while'))) throw thrown;
    throw refuseAt(host, `${name} has a quote that is not closed`, 'Close it.');
  }
}

/**
 * `ansible-inventory` renders no template and decrypts no `!vault` value. A plain `{{ NAME }}` is the usual way to
 * refer to an encrypted file's variable, so that is filled in here. Whatever takes more is undefined.
 */
function textOf(value: unknown, variables: Variables): string | undefined {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  let text = String(value);
  // The bounds end the loop for variables that refer to themselves.
  for (let round = 0; round < 16 && text.length < 4096; round++) {
    text = text.replace(/\{\{\s*(?:(\w+)|lookup\(['"]env['"], *['"]HOME['"]\))\s*\}\}/, (all, name?: string) => {
      const inner = name ? variables[name] : '~';
      return typeof inner === 'string' || typeof inner === 'number' ? String(inner) : all;
    });
  }
  return isTemplate(text) || text.includes('$ANSIBLE_VAULT') ? undefined : text.trim();
}
