import { posix } from 'node:path';
import { DISTROS } from '../../core/host/distro.js';
import { keyOf, parseFlags } from '../../core/host/flags.js';
import type { Install } from '../../core/host/install.js';
import { overridesOf } from '../../core/host/join.js';
import { dropInDir, fenceFiles, hostPath, keptFolders, keptOnAgent, keptOverrides } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import type { Operation } from '../../core/plan/plan.js';
import type { Step } from './step.js';

/** The variables that the scripts which touch a service share. */
export function serviceVars({ node, install }: Step) {
  const { distro, unit, dataDir, killall } = install;
  const { file, note, dropIn } = fenceFiles(node, unit);
  const { envPrefix, staticPods } = DISTROS[distro];
  return {
    unit,
    note,
    fence_file: file,
    // K3s's script clears the routes that Tailscale advertises, and can cut a host with Cilium off
    // (https://github.com/k3s-io/k3s/pull/7618). RKE2's does neither.
    killall: posix.basename(killall) === 'k3s-killall.sh' ? '' : killall,
    other_data_dirs: otherDataDirs(node, install).join('\n'),
    drop_in: dropIn,
    data_dir: dataDir,
    data_dir_variable: `${envPrefix}_DATA_DIR`,
    manifests: staticPods.map((pod) => `${dataDir}/agent/pod-manifests/${pod}.yaml`),
  };
}

/**
 * K3s's launcher runs the programs that it finds in the default data directory, and else unpacks them under any
 * `--data-dir`, even one that the server ignores.
 * See extract and findDataDir in https://github.com/k3s-io/k3s/blob/main/cmd/k3s/main.go
 */
function otherDataDirs(node: Step['node'], { distro, dataDir, globalArgs, ignoredArgs }: Install): string[] {
  if (distro !== 'k3s') return [];
  const named = [...globalArgs, ...ignoredArgs].flatMap((word, at, words) =>
    keyOf(word) === 'data-dir' ? parseFlags(words.slice(at, at + 2), () => false).flags.slice(0, 1) : [],
  );
  return [hostPath(node, '/var/lib/rancher/k3s'), ...named.map(({ value }) => posix.resolve('/', value))].filter(
    (folder) => folder !== dataDir,
  );
}

export function keptVars({ install, operation, batch }: Step) {
  const { database, credentials } = keptFolders(install.dataDir, operation.id, batch.step);
  return {
    kept_database: database,
    kept_credentials: credentials,
    users_credentials: usersCredentials(install).join(' '),
  };
}

/** The stored token, and the links to it. */
const TOKEN_FILES = ['token', 'node-token', 'agent-token'];

/** Files under `server` that have the distribution's own names, and that this server could not join without. */
export function usersCredentials({ distro, dataDir, own: { settings } }: Install): string[] {
  const server = `${dataDir}/server`;
  const named = ['token-file', 'agent-token-file'].map((key) => posix.resolve(server, settings.get(key) ?? ''));
  const readsStoredToken = TOKEN_FILES.some((name) => named.includes(`${server}/${name}`));
  // Only a cluster that encrypts Secrets stores the encryption files, and hands them to a server that joins:
  // https://github.com/k3s-io/k3s/blob/main/pkg/daemons/control/deps/deps.go
  const encrypts = DISTROS[distro].alwaysEncrypts || settings.enabled('secrets-encryption');
  return [
    ...(readsStoredToken ? ['token'] : []),
    ...(encrypts ? [] : ['cred/encryption-config.json', 'cred/encryption-state.json']),
  ];
}

type Configured = Pick<ReachedNode, 'node' | 'install'>;

const overridesKeptBy = (id: string, { node, install }: Configured) =>
  node.role === 'agent' ? keptOnAgent(node, id) : keptOverrides(install.dataDir, id);

export const overrideVars = ({ id }: Operation, host: Configured) => ({
  overrides: overridesOf(host.install),
  kept_overrides: overridesKeptBy(id, host),
});

/** For putting back the overrides that a host had before the `undone` operation. */
export const formerOverrideVars = (operation: Operation, undone: string, host: Configured) => ({
  ...overrideVars(operation, host),
  former_overrides: overridesKeptBy(undone, host),
  config_drop_ins: `${host.install.configFile}.d`,
  unit_drop_ins: dropInDir(host.node, host.install.unit),
});
