import { execFile, type ExecFileException } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { quote } from 'shlex';
import { Fault, UsageFault } from '../core/finding.js';
import { invalid } from '../core/yaml-source.js';

const TIMEOUT_MINUTES = 5;

/** These beat the user's ansible.cfg. See https://docs.ansible.com/ansible/latest/reference_appendices/config.html */
const SETTINGS = {
  // By default, a source that cannot be parsed is only a warning, and its hosts are missing.
  ANSIBLE_INVENTORY_UNPARSED_FAILED: 'true',
  ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: 'true',
  // With this on, hosts would not get the variables of their groups.
  ANSIBLE_INVENTORY_EXPORT: 'false',
  ANSIBLE_VERBOSITY: '0',
};

/** What Ansible skips in a folder by default, less `.ini`, since `hosts.ini` is the usual name of an inventory. */
const IGNORED_ENDINGS = '.pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry';

const GIVE_PASSWORD = 'Set ANSIBLE_VAULT_PASSWORD_FILE to a file that has the password of the vault.';

/** Ansible's messages quote the inventory, passwords included, so they are only matched and never shown. */
const CAUSES: [pattern: RegExp, cause: string, remedy?: string][] = [
  [/no vault secrets found/i, 'a file is encrypted, and it has no password', GIVE_PASSWORD],
  [/Decryption failed/i, 'a file is encrypted with another password', GIVE_PASSWORD],
  [/vault password file/i, 'the password file cannot be used', GIVE_PASSWORD],
  [/unknown plugin/i, 'its plugin is not installed', 'Install the collection that has it, with ansible-galaxy.'],
  [
    /Host pattern \S+ must be a string/,
    'a host has a name that YAML reads as a number or a boolean',
    'Put it in quotes, as in "01".',
  ],
  [/Inventory script .* had an execution error/i, 'the script failed'],
  [/(requires|initialize) the (preferred )?locale/i, 'it needs a UTF-8 locale', 'Set LC_ALL=C.UTF-8.'],
];

const POSITIONS = [/([^/']+\.(?:ya?ml|json))': line (\d+)/, /with ini plugin: \/(?:[^:]*\/)?([^/:]+):(\d+): /];

export const seeAnsiblesMessage = (path: string) =>
  `For Ansible's own message, which may quote secrets, run: ansible-inventory --graph -i ${quote(path)}`;

/** The JSON has every variable of every host, secrets included. */
export async function listInventory(path: string): Promise<{ json: string; hasSkipped: boolean }> {
  const running = promisify(execFile)('ansible-inventory', ['--list', `--inventory=${resolve(path)}`], {
    env: { ANSIBLE_INVENTORY_IGNORE: IGNORED_ENDINGS, ...process.env, ...SETTINGS },
    timeout: TIMEOUT_MINUTES * 60_000,
    maxBuffer: 256 * 2 ** 20,
  });
  running.child.stdin?.end();
  const { stdout, stderr } = await running.catch((failure: ExecFileException) => {
    throw faultOf(path, failure);
  });
  return { json: stdout, hasSkipped: /\[WARNING\]: Skipping/.test(stderr) };
}

/** The failure is not kept as the cause, since it holds all that Ansible printed. */
function faultOf(path: string, { code, signal, killed, stderr = '' }: ExecFileException): Fault {
  if (code === 'ENOENT') {
    const remedy = 'Install ansible-core, or use --from-server.';
    return Fault.of('program-missing', '--from-ansible needs ansible-inventory, which is not on PATH', remedy);
  }
  // Ansible wraps its messages at spaces and after hyphens.
  const said = stderr.replaceAll('-\n', '-').replace(/\s+/g, ' ');
  const [, known, remedy = seeAnsiblesMessage(path)] = CAUSES.find(([pattern]) => pattern.test(said)) ?? [];
  const [, file, line] = POSITIONS.map((pattern) => pattern.exec(said)).find(Boolean) ?? [];
  const ending = killed ? `it took more than ${TIMEOUT_MINUTES} minutes` : `it ended with ${code ?? signal}`;
  const unparsed = /failed to parse/i.test(said) ? 'it finds no inventory there that it can parse' : ending;
  const cause = known ?? (file ? `there is a mistake at line ${line} of ${file}` : unparsed);
  return new UsageFault(invalid(path, `ansible-inventory cannot read it: ${cause}`, remedy));
}
