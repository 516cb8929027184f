import { execFile } from 'node:child_process';
import { userInfo } from 'node:os';
import { promisify } from 'node:util';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { NO_CONFIG } from '../../core/cluster/ssh-settings.js';
import { ignoreCode } from '../../core/expected-errors.js';
import { messageOf } from '../../core/finding.js';
import { lines, unique } from '../../core/text.js';
import { expandHome } from '../expand-home.js';
import { faultOn } from '../host.js';

/** One login on the way to a node, with the cluster file's settings laid over the user's SSH configuration. */
export type Hop = ReturnType<typeof hopOf>;

/** The jump hosts in order, then the node. */
export type Route = [Hop, ...Hop[]];

interface Address {
  alias: string;
  user?: string | undefined;
  port?: number | undefined;
}

/** What `ssh -G` prints: each setting's values, by its name in lower case. */
type Settings = Partial<Record<string, string[]>>;

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_HOPS = 8;
const PROGRAM_ONLY = ['KnownHostsCommand', 'RevokedHostKeys', 'BindAddress', 'BindInterface', 'PKCS11Provider'];
const USUAL_KEYS = ['id_ed25519', 'id_ecdsa', 'id_rsa'].map((name) => `~/.ssh/${name}`);

/** ssh pastes names into the shell commands of ProxyCommand and Match exec, so it gets none that could be syntax. */
export const isPlainName = (name: string) => /^[\w.:][\w.:@\\+-]*(?<!\\)$/.test(name);

const run = promisify(execFile);

/** Asks OpenSSH what the user's configuration says. Each question is asked once, until `forget`. */
export class SshConfig {
  private readonly answers = new Map<string, Promise<string | undefined>>();

  /** After a failure, so that the next try sees what the user has mended. */
  forget(): void {
    this.answers.clear();
  }

  route(node: ClusterNode): Promise<Route> {
    return this.routeTo(node, { alias: node.host, user: node.ssh.user, port: node.ssh.port }, 0, false);
  }

  /** An ssh that exits with an error even for this is as good as none. */
  async hasProgram(): Promise<boolean> {
    return (await this.ask('ssh', ['-V']).catch(ignoreCode())) !== undefined;
  }

  /** The agent's keys, as authorized_keys would list them. ssh-add exits with an error if there are none. */
  async agentKeys(socket: string): Promise<string> {
    return (await this.ask('ssh-add', ['-L'], { SSH_AUTH_SOCK: socket }).catch(ignoreCode())) ?? '';
  }

  private async routeTo(node: ClusterNode, address: Address, depth: number, fromConfig: boolean): Promise<Route> {
    if (depth > MAX_HOPS) throw unusable(node, `its jump hosts lead in a circle, through ${address.alias}`);
    const settings = await this.settingsOf(node, address);
    const own = depth === 0 ? node.ssh.jump : undefined;
    const hop = hopOf(node, address, settings, { isJump: depth > 0, fromConfig, hasJump: own !== undefined });
    const tokens: Record<string, string> = { h: hop.host, n: hop.alias, p: `${hop.port}`, r: hop.user, '%': '%' };
    const jumps = own ?? settings.proxyjump?.[0]?.replace(/%(.)/g, (all, name: string) => tokens[name] ?? all);
    if (!jumps) return [hop];

    const [first = '', ...rest] = jumps.split(',');
    const addressOf = (jump: string) => parseJump(jump, own && node.ssh.user);
    // As in OpenSSH, only the first may have a proxy of its own.
    const later = rest
      .map(addressOf)
      .map(async (one) =>
        hopOf(node, one, await this.settingsOf(node, one), { isJump: true, fromConfig: !own, hasJump: true }),
      );
    const [start, ...middle] = await Promise.all([this.routeTo(node, addressOf(first), depth + 1, !own), ...later]);
    return [...start, ...middle, hop];
  }

  private async settingsOf(node: ClusterNode, { alias, user, port }: Address): Promise<Settings> {
    if (!isPlainName(alias)) throw unusable(node, `${JSON.stringify(alias)} is not a host name`);
    const file = configFileOf(node);
    if (file === NO_CONFIG) return {};
    const args = [file && ['-F', file], user && isPlainName(user) && ['-l', user], port && ['-p', `${port}`]];
    const text = await this.ask('ssh', ['-GT', ...args.flatMap((pair) => pair || []), '--', alias]).catch(
      (thrown: Error & { stderr?: string; killed?: boolean }) => {
        const said = thrown.killed ? 'it did not finish' : thrown.stderr || messageOf(thrown);
        throw unusable(node, `"ssh -G ${alias}" cannot read the SSH configuration`, lines(said).slice(-3));
      },
    );
    if (text === undefined && file) throw noProgram(node.name, `to read ${file}`);
    const settings: Settings = {};
    for (const [, name = '', value = ''] of (text ?? '').matchAll(/^(\w+) (.*)$/gm))
      (settings[name.toLowerCase()] ??= []).push(value);
    return settings;
  }

  /** Undefined if the program is not installed, or will not run under a container's nameless user id. */
  private ask(program: string, args: string[], env = {}): Promise<string | undefined> {
    const question = JSON.stringify([program, args, env]);
    const answer =
      this.answers.get(question) ??
      run(program, args, { env: { ...process.env, ...env }, timeout: 30_000 }).then(
        ({ stdout }) => stdout,
        (thrown: NodeJS.ErrnoException) =>
          thrown.code === 'ENOENT' || thrown.message.includes('No user exists') ? undefined : Promise.reject(thrown),
      );
    this.answers.set(question, answer);
    return answer;
  }
}

const configFileOf = ({ ssh }: ClusterNode) => ssh.configFile ?? (process.env.REQUORUM_SSH_CONFIG || undefined);

function parseJump(jump: string, defaultUser: string | undefined): Address {
  const [, user = defaultUser, bracketed, plain = '', port] =
    /^(?:ssh:\/\/)?(?:(.*)@)?(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(jump) ?? [];
  return { alias: bracketed ?? plain, user, port: port ? Number(port) : undefined };
}

function hopOf(
  node: ClusterNode,
  address: Address,
  settings: Settings,
  { isJump, fromConfig, hasJump }: { isJump: boolean; fromConfig: boolean; hasJump: boolean },
) {
  const { identityFile, certificateFile, knownHostsFile, passphrase } = node.ssh;
  const one = (name: string) => settings[name.toLowerCase()]?.find((value) => value !== 'none');
  const files = (name: string, fallback: string) => {
    // Paths may hold spaces, and are printed without quotes. Those who send host keys to /dev/null still get them checked.
    const paths = (one(name) ?? '')
      .replace(OPENSSH_KNOWN_HOSTS, '~/.ssh/known_hosts ~/.ssh/known_hosts2')
      .split(/ (?=[/~])/)
      .filter((path) => path && path !== '/dev/null');
    return (paths.length ? paths : [fallback]).map(expandHome);
  };
  const listed = settings.identityfile ?? [];
  // With none configured, ssh lists its defaults, which differ from version to version.
  const areDefaults =
    USUAL_KEYS.every((key) => listed.includes(key)) && listed.every((key) => /^~\/\.ssh\/id_\w+$/.test(key));
  const configured = areDefaults ? [] : listed.filter((path) => path !== 'none');
  const knownHosts = [
    ...files('userknownhostsfile', '~/.ssh/known_hosts'),
    ...files('globalknownhostsfile', '/etc/ssh/ssh_known_hosts'),
  ];
  const usesProxyCommand = !hasJump && one('ProxyCommand') !== undefined;
  return {
    node: node.name,
    isJump,
    /** The name that the configuration knows it by. */
    alias: address.alias,
    /** Undefined for the user's and the system's own. */
    configFile: configFileOf(node),
    usesProxyCommand,
    host: one('HostName') ?? address.alias,
    port: address.port ?? Number(one('Port') ?? 22),
    user: address.user ?? one('User') ?? userInfo().username,
    /** The keys that the cluster file or the SSH configuration names. */
    keys: unique([identityFile ?? [], configured.map(expandHome)].flat()),
    /** OpenSSH's default keys, which are tried last. */
    usualKeys: identityFile ? [] : USUAL_KEYS.map(expandHome),
    /** Whether the agent's other keys are left out, which could use up the tries that a server allows. */
    onlyNamedKeys: Boolean(identityFile && (passphrase ?? certificateFile)),
    certificates: [certificateFile ?? [], (settings.certificatefile ?? []).map(expandHome)].flat(),
    agent: agentOf(settings.identityagent?.[0]),
    // A jump host that the cluster file does not name is on record where the configuration says.
    knownHostsFiles: knownHostsFile ? [knownHostsFile, ...(fromConfig ? knownHosts : [])] : knownHosts,
    hostKeyAlias: one('HostKeyAlias'),
    timeoutMs: Math.max(CONNECT_TIMEOUT_MS, Number(one('ConnectTimeout') ?? 0) * 1000),
    /** The settings that only the ssh program can honour. */
    needsProgram: [
      ...PROGRAM_ONLY.filter(one),
      ...(usesProxyCommand ? ['ProxyCommand'] : []),
      ...(passphrase ? ['ssh.passphrase'] : []),
      ...(certificateFile ? ['ssh.certificateFile'] : []),
    ],
  };
}

/** OpenSSH fills in its default with the home folder from the password file. Everything else here goes by $HOME. */
const OPENSSH_KNOWN_HOSTS = /^(.*)\/\.ssh\/known_hosts \1\/\.ssh\/known_hosts2$/;

function agentOf(setting = 'SSH_AUTH_SOCK'): string | undefined {
  if (setting === 'none') return undefined;
  const variable = /^(?:\$|(?=SSH_AUTH_SOCK$))(\w+)$/.exec(setting)?.[1];
  return variable ? process.env[variable] || undefined : expandHome(setting);
}

const CORRECT_IT = `Correct that, or set "configFile: ${NO_CONFIG}" under "ssh" in the cluster file and give the settings there.`;

const unusable = ({ name }: ClusterNode, message: string, evidence?: string[]) =>
  faultOn(name, 'ssh-config', message, CORRECT_IT, evidence);

export const noProgram = (node: string, purpose: string) =>
  faultOn(
    node,
    'no-ssh-program',
    `the ssh program is needed ${purpose}`,
    "Install OpenSSH's client where the worker runs.",
  );
