import { posix } from 'node:path';
import { Fault } from '../finding.js';
import { lines, splitPair, unique } from '../text.js';
import type { ClusterNode } from '../cluster/cluster-file.js';
import { DISTRO_NAMES, DISTROS } from './distro.js';
import { configArgument, parseFlags, type Flag } from './flags.js';
import type { HostFacts } from './host-facts.js';
import { dropInDir, hostPath, isOverride, isRecovered, recoveredDropIn } from './layout.js';
import { Settings } from './settings.js';
import { commandInShell } from './shell-command.js';
import { expandVariables, parseEnvironmentFile, parseService } from './unit-file.js';
import { hasChange } from './versions.js';

/** The RKE2 or K3s service of one host, as it would start now. Holds secrets. */
export type Service = NonNullable<ReturnType<typeof readService>>;

/** Finds the node's service. With `isOwn`, it is as the user has configured it, without our join overrides. */
export function findService(node: ClusterNode, facts: HostFacts, isOwn = false): Service {
  if (facts.fact('init').trim() !== 'systemd') {
    const remedy = 'OpenRC is not supported; restore this cluster by hand.';
    throw Fault.of('no-systemd', 'the host does not run systemd', remedy);
  }
  const statuses = facts
    .fact('units')
    .split(/\n\n+/)
    .map((block) => Object.fromEntries(lines(block).map(splitPair)))
    // An alias is shown as the unit that it stands for.
    .filter((status, index, all) => status.FragmentPath && all.findIndex(({ Id }) => Id === status.Id) === index);
  const services = statuses.flatMap((status) => readService(node, facts, status, isOwn) ?? []);

  // The RKE2 tarball installs both units on every host, so what is in use tells the role.
  const running = services.filter(({ status }) => isRunning(status));
  const enabled = services.filter(({ status }) => isEnabled(status));
  const inUse = [running, enabled, services].find((some) => some.length) ?? [];
  const [service, second] = inUse.filter(({ role }) => role === node.role);
  if (service && !second) return service;

  const units = inUse.map(({ unit }) => unit).join(', ');
  if (service) {
    const remedy = 'Name one with "unit" in the cluster file.';
    throw Fault.of('several-services', `several units could be meant: ${units}`, remedy);
  }
  const meant = node.unit ? [node.unit.replace(/\.service$/, '')] : ['k3s', `k3s-${node.role}`, `rke2-${node.role}`];
  const wrapped = statuses.find(
    (status) =>
      meant.includes(unitOf(status)) &&
      (isRunning(status) || isEnabled(status)) &&
      !services.some((one) => one.status === status),
  );
  if (wrapped) {
    const message = `the ExecStart of ${unitOf(wrapped)} is neither "rke2 ${node.role}" or "k3s ${node.role}", nor a shell with only that command, so its settings cannot be read`;
    const remedy = `Give the unit a drop-in whose ExecStart is that command itself. What a script or "$(…)" works out can go into config.yaml, or an EnvironmentFile.`;
    throw Fault.of('no-service', message, remedy);
  }
  if (units) {
    const message = `it is listed as ${node.role === 'agent' ? 'an agent' : 'a server'}, but its unit ${units} is not one`;
    throw Fault.of('wrong-role', message, `Move it out of "${node.role}s" in the cluster file.`);
  }
  const remedy =
    'Install RKE2 or K3s there without starting it, unmask its unit, or name the unit with "unit" in the cluster file.';
  throw Fault.of('no-service', `no systemd unit runs "rke2 ${node.role}" or "k3s ${node.role}"`, remedy);
}

type Status = Record<string, string>;

const unitOf = ({ Id = '' }: Status) => Id.replace(/\.service$/, '');
const isRunning = ({ ActiveState = '' }: Status) => /^(active|activating)$/.test(ActiveState);
const isEnabled = ({ UnitFileState = '' }: Status) => UnitFileState.startsWith('enabled');

function readService(node: ClusterNode, facts: HostFacts, status: Status, isOwn: boolean) {
  const ignore = (path: string) => isOwn && isOverride(path);
  const unit = unitOf(status);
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
  const command = expandVariables(definition.execStart, env);
  const [binary = '', ...args] = commandInShell(command, env) ?? command;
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
  const listed = facts.list(`${configFile}.d`).filter((path) => /\.ya?ml$/i.test(path) && !ignore(path));
  const assumed = node.assumedSettings && recoveredDropIn(configFile, listed);
  const configDropIns = assumed ? [...listed.filter((path) => !isRecovered(path)), assumed].sort() : listed;
  const files = [configFile, ...configDropIns].map((path) => ({
    path,
    text: (path === assumed ? node.assumedSettings : facts.readTyped(path)) ?? '',
  }));
  return {
    distro,
    role,
    unit,
    /** What `systemctl show` says. */
    status,
    binary,
    /** The unit's command, before variables are expanded. */
    execStart: definition.execStart,
    /** The words before `server` or `agent`, which are not that command's flags. */
    globalArgs,
    /** A bare word that ends the flags, and all after it. */
    ignoredArgs: parsed.ignored,
    env,
    settings: new Settings(flags, files, env, envPrefix),
    configFile,
    configDropIns,
    unitDropIns,
  };
}

/**
 * urfave/cli v1 moves a stray word behind the flags, unless it follows a switch. v2 does not, and came with v1.31.8 and
 * v1.32.4 (https://github.com/k3s-io/k3s/pull/11831).
 */
function skipsStrays(unit: string, binary: string, facts: HostFacts): boolean {
  const [version] = /\bv1\.\d+\.\d+/.exec(facts.versionOf(binary)) ?? [];
  if (version) return !hasChange(version, ['1.31.8', '1.32.4']);
  const message = `the ExecStart of ${unit} has a word that belongs to no flag, which releases read differently, and "${binary} --version" gives no version`;
  throw Fault.of('config-unreadable', message, 'Fix the binary, or take that word out of the unit.');
}

/** An environment file's name may have wildcards, which pass over hidden files. */
function matching(pattern: string, facts: HostFacts): string[] {
  const name = posix.basename(pattern);
  if (!/[*?]/.test(name)) return [pattern];
  const source = name.replace(/\W/g, (char) => ({ '*': '.*', '?': '.' })[char] ?? `\\${char}`);
  const fits = new RegExp(name.startsWith('.') ? `^${source}$` : `^(?!\\.)${source}$`);
  return facts.list(posix.dirname(pattern)).filter((path) => fits.test(posix.basename(path)));
}
