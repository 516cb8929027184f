import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseDocument, isMap } from 'yaml';
import { distro, isRke2, profile, root } from './host.js';
import { log, logToFile } from './log.js';

type Flags = Map<string, string[]>;

const P = distro.toUpperCase();
const environment: Record<string, string> = {
  token: `${P}_TOKEN`,
  'token-file': `${P}_TOKEN_FILE`,
  'agent-token': `${P}_AGENT_TOKEN`,
  server: `${P}_URL`,
  'data-dir': `${P}_DATA_DIR`,
  'node-name': `${P}_NODE_NAME`,
  'cluster-init': `${P}_CLUSTER_INIT`,
  'datastore-endpoint': `${P}_DATASTORE_ENDPOINT`,
  'etcd-s3-access-key': 'AWS_ACCESS_KEY_ID',
  'etcd-s3-secret-key': 'AWS_SECRET_ACCESS_KEY',
};

const shortFlags: Record<string, string> = { c: 'config', d: 'data-dir', s: 'server', t: 'token', i: 'node-ip' };
const switches =
  /^(cluster-(init|reset)|(dis|en)able-.+|alsologtostderr|debug|force|selinux|node-name-from-cloud-provider-metadata|secrets-encryption|etcd-(s3(-insecure|-skip-ssl-verify)?|snapshot-compress|expose-metrics|disable-snapshots))$/;
const snapshotFlags =
  /^(data-dir|node-name|debug|log|alsologtostderr|etcd-(s3.*|snapshot-(dir|compress|retention)|server|token))$/;

const MASK = '********';
const MASKED_FLAG = /^(-t|--((agent-)?token|datastore-endpoint|etcd-s3-(access|secret)-key|vpn-auth))$/;
const MASKED_VARIABLE = /^_((AGENT_)?TOKEN|DATASTORE_ENDPOINT|CLUSTER_SECRET|VPN_AUTH)$/;

function canonical(name: string): string {
  if (name === 'dir') return 'etcd-snapshot-dir';
  return /^(s3|snapshot-)/.test(name) ? `etcd-${name}` : (shortFlags[name] ?? name);
}

function parseArguments(args: string[]): Flags {
  const flags: Flags = new Map();
  for (let i = 0; i < args.length; i++) {
    const match = /^--?([^=]+)(?:=(.*))?$/s.exec(args[i]!);
    // Go's flag parser stops at the first word that is not a flag, and so ignores the rest.
    if (!match) break;
    const name = canonical(match[1]!);
    if (isRke2 && name === 'cluster-init') throw new Error('flag provided but not defined: -cluster-init');
    const value = match[2] ?? (switches.test(name) ? 'true' : args[++i]);
    if (value === undefined) throw new Error(`flag needs an argument: -${name}`);
    flags.set(name, [...(flags.get(name) ?? []), value]);
  }
  return flags;
}

function readConfig(file: string): Flags {
  const dropIns = existsSync(`${file}.d`) ? readdirSync(`${file}.d`).filter((name) => /\.ya?ml$/i.test(name)) : [];
  const flags: Flags = new Map();
  for (const path of [file, ...dropIns.sort().map((name) => join(`${file}.d`, name))].filter(existsSync)) {
    // Scalars stay text, so that a token of digits keeps its form.
    const document = parseDocument(readFileSync(path, 'utf8'), { schema: 'failsafe', uniqueKeys: false });
    if (document.errors[0]) throw new Error(`yaml: ${path}: ${document.errors[0].code}`);
    if (!isMap(document.contents)) continue;
    for (const pair of document.contents.items) {
      const key = String(pair.key);
      const name = key.replace(/\+$/, '');
      const values = [(pair.value?.toJSON() ?? '') as string | string[]].flat();
      flags.set(name, key === name ? values : [...(flags.get(name) ?? []), ...values]);
    }
  }
  return flags;
}

/** The effective configuration: the command line, then the config files, then the environment. */
export class Settings {
  readonly dataDir: string;
  readonly nodeName: string;
  readonly nodeIp: string;
  private readonly flags: Flags;
  /** The command line as the real programs see it: the files' settings first, as flags. */
  private readonly words: string[];

  constructor(command: 'server' | 'agent' | 'etcd-snapshot', args: string[]) {
    const given = parseArguments(args);
    // The file is looked for apart from the flags, and so also behind a bare word.
    const named = /(?:^|\0)(?:--config|-c)[=\0]([^\0]*)/.exec(args.join('\0'))?.[1];
    const file = process.env[`${P}_CONFIG_FILE`] || named;
    this.flags = readConfig(file ?? `${root}/etc/rancher/${distro}/config.yaml`);
    for (const name of this.flags.keys()) {
      if (command === 'etcd-snapshot' ? snapshotFlags.test(name) : !(isRke2 && name === 'cluster-init')) continue;
      log('warning', `Unknown flag --${name} found in config.yaml, skipping`);
      this.flags.delete(name);
    }
    const fromFiles = [...this.flags].flatMap(([name, values]) => values.map((value) => `--${name}=${value}`));
    this.words = [command, ...fromFiles, ...args];
    for (const [name, values] of given) this.flags.set(name, [...this.list(name), ...values]);
    if (this.text('log')) logToFile(this.text('log'), this.isOn('alsologtostderr'));

    this.dataDir = resolve(this.text('data-dir') || `${root}/var/lib/rancher/${distro}`);
    this.nodeIp = this.list('node-ip')[0]?.split(',')[0] || profile.address;
    // The lab has no metadata service, and makes up the name that one would give.
    const isNamedByCloud =
      isRke2 && (this.isOn('node-name-from-cloud-provider-metadata') || this.text('cloud-provider-name') === 'aws');
    this.nodeName = isNamedByCloud
      ? `ip-${this.nodeIp.replace(/\W/g, '-')}.lab.internal`
      : (this.text('node-name') || profile.hostname).toLowerCase();
  }

  list(name: string): string[] {
    return this.flags.get(name) ?? [];
  }

  /** Empty when unset. An empty value on the command line cancels a configured one. */
  text(name: string): string {
    return this.list(name).at(-1) ?? process.env[environment[name] ?? ''] ?? '';
  }

  isOn(name: string): boolean {
    return /^(true|t|1|yes|y|on)$/i.test(this.text(name));
  }

  get token(): string {
    const file = this.text('token-file');
    return file ? readFileSync(file, 'utf8').trim() : this.text('token');
  }

  /** What a Node records of its settings. Upstream masks these secrets, and not the bucket's session token. */
  get annotations(): Record<string, string> {
    const words = this.words.flatMap((word) => /^(--[^=]*)=(.*)/s.exec(word)?.slice(1) ?? word);
    const args = words.map((word, at) => (MASKED_FLAG.test(words[at - 1] ?? '') ? MASK : word));
    const env = Object.entries(process.env)
      .filter(([name]) => name.startsWith(`${P}_`))
      .map(([name, value]) => [name, MASKED_VARIABLE.test(name.slice(P.length)) ? MASK : value]);
    return {
      [`${distro}.io/node-args`]: JSON.stringify(args),
      [`${distro}.io/node-env`]: JSON.stringify(Object.fromEntries(env)),
    };
  }

  /** A path under the `server` folder of the data directory. */
  server(...parts: string[]): string {
    return join(this.dataDir, 'server', ...parts);
  }
}
