import { posix } from 'node:path';
import type { ErrorCode } from '../finding-codes.js';
import { Fault } from '../finding.js';
import { lines, splitPair, unique } from '../text.js';
import type { ClusterNode } from '../cluster/cluster-file.js';
import { DISTRO_NAMES, DISTROS, type DistroName } from './distro.js';
import { configArgument, parseFlags, releaseSkipsStrays, type Flag } from './flags.js';
import type { HostFacts } from './host-facts.js';
import { dropInDir, hostPath } from './layout.js';
import { Settings } from './settings.js';
import { expandVariables, parseEnvironmentFile, parseService } from './unit-file.js';

/** The RKE2 or K3s service of one host, as it would start now. Holds secrets. */
export interface Service {
  distro: DistroName;
  role: 'server' | 'agent';
  unit: string;
  /** What `systemctl show` says. */
  status: Record<string, string>;
  binary: string;
  /** The unit's command, before variables are expanded. */
  execStart: string[];
  /** The words before `server` or `agent`, which are not that command's flags. */
  globalArgs: string[];
  /** A bare word that ends the flags, and all after it. */
  ignoredArgs: string[];
  env: Record<string, string>;
  settings: Settings;
  configFile: string;
  configDropIns: string[];
  unitDropIns: string[];
}

/** Finds the node's service. `ignore` leaves drop-ins out, to see the configuration without them. */
export function findService(
  node: ClusterNode,
  facts: HostFacts,
  ignore: (path: string) => boolean = () => false,
): Service {
  const refuse = (code: ErrorCode, message: string, remedy: string) => Fault.of(code, message, remedy);
  if (facts.fact('init').trim() !== 'systemd') {
    throw refuse(
      'no-systemd',
      'the host does not run systemd',
      'OpenRC is not supported; restore this cluster by hand.',
    );
  }
  const services = facts
    .fact('units')
    .split(/\n\n+/)
    .map((block) => Object.fromEntries(lines(block).map(splitPair)))
    // An alias is shown as the unit that it stands for.
    .filter((status, index, all) => status.FragmentPath && all.findIndex(({ Id }) => Id === status.Id) === index)
    .flatMap((status) => readService(node, facts, status, ignore) ?? []);

  // The RKE2 tarball installs both units on every host, so what is in use tells the role.
  const running = services.filter(({ status }) => /^(active|activating)$/.test(status.ActiveState ?? ''));
  const enabled = services.filter(({ status }) => status.UnitFileState?.startsWith('enabled'));
  const inUse = [running, enabled, services].find((some) => some.length) ?? [];
  const [service, second] = inUse.filter(({ role }) => role === node.role);
  if (service && !second) return service;

  const units = inUse.map(({ unit }) => unit).join(', ');
  if (service)
    throw refuse(
      'several-services',
      `several units could be meant: ${units}`,
      'Name one with "unit" in the cluster file.',
    );
  if (units) {
    const remedy = `Move it out of "${node.role}s" in the cluster file.`;
    throw refuse(
      'wrong-role',
      `it is listed as ${node.role === 'agent' ? 'an agent' : 'a server'}, but its unit ${units} is not one`,
      remedy,
    );
  }
  throw refuse(
    'no-service',
    `no systemd unit runs "rke2 ${node.role}" or "k3s ${node.role}"`,
    'Install RKE2 or K3s there without starting it, unmask its unit, or name the unit with "unit" in the cluster file.',
  );
}

function readService(
  node: ClusterNode,
  facts: HostFacts,
  status: Record<string, string>,
  ignore: (path: string) => boolean,
): Service | undefined {
  const unit = (status.Id ?? '').replace(/\.service$/, '');
  // Drop-ins that systemd has not loaded yet count too, since barring the unit from starting reloads it.
  const unitDropIns = unique([...(status.DropInPaths ?? '').split(' '), ...facts.list(dropInDir(node, unit))])
    .filter((path) => /^\/.*\.conf$/.test(path) && !ignore(path))
    .sort((a, b) => (posix.basename(a) < posix.basename(b) ? -1 : 1));
  const definition = parseService(
    unit,
    [status.FragmentPath ?? '', ...unitDropIns].map((path) => facts.read(path) ?? ''),
    facts.fact('hostname').trim(),
  );
  const env = definition.environmentFiles
    .flatMap((pattern) => matching(pattern, facts))
    .reduce((sofar, path) => ({ ...sofar, ...parseEnvironmentFile(facts.read(path) ?? '') }), definition.environment);
  const [binary = '', ...args] = expandVariables(definition.execStart, env);
  const distro = DISTRO_NAMES.find((name) => posix.basename(binary).startsWith(name));
  const role = args.find((word) => word === 'server' || word === 'agent');
  if (!distro || !role) return undefined;

  const { envPrefix } = DISTROS[distro];
  const globalArgs = args.slice(0, args.indexOf(role));
  const parsed = parseFlags(args.slice(globalArgs.length + 1), () => skipsStrays(unit, binary, facts));
  const config = configArgument(args);
  const flags: Flag[] = parsed.flags.filter(({ key }) => key !== 'config');
  if (config) flags.unshift({ key: 'config', value: config, words: [`--config=${config}`] });
  const configFile = posix.resolve(
    '/',
    env[`${envPrefix}_CONFIG_FILE`] || config || hostPath(node, `/etc/rancher/${distro}/config.yaml`),
  );
  const configDropIns = facts.list(`${configFile}.d`).filter((path) => /\.ya?ml$/i.test(path) && !ignore(path));
  const files = [configFile, ...configDropIns].map((path) => ({ path, text: facts.readTyped(path) ?? '' }));
  const settings = new Settings(flags, files, env, envPrefix);
  const command = { binary, execStart: definition.execStart, globalArgs, ignoredArgs: parsed.ignored };
  return { distro, role, unit, status, ...command, env, settings, configFile, configDropIns, unitDropIns };
}

function skipsStrays(unit: string, binary: string, facts: HostFacts): boolean {
  const [, minor, patch] = /\bv1\.(\d+)\.(\d+)/.exec(facts.versionOf(binary)) ?? [];
  if (minor) return releaseSkipsStrays(Number(minor), Number(patch));
  const message = `the ExecStart of ${unit} has a word that belongs to no flag, which releases read differently, and "${binary} --version" gives no version`;
  throw Fault.of('config-unreadable', message, 'Mend the binary, or take that word out of the unit.');
}

/** An environment file's name may have wildcards, which pass over hidden files. */
function matching(pattern: string, facts: HostFacts): string[] {
  const name = posix.basename(pattern);
  if (!/[*?]/.test(name)) return [pattern];
  const source = name.replace(/\W/g, (char) => ({ '*': '.*', '?': '.' })[char] ?? `\\${char}`);
  const fits = new RegExp(name.startsWith('.') ? `^${source}$` : `^(?!\\.)${source}$`);
  return facts.list(posix.dirname(pattern)).filter((path) => fits.test(posix.basename(path)));
}
