// A service's own command line and environment, turned into those of its other commands.
import { DISTROS } from './distro.js';
import { SECRET_KEYS, type Flag } from './flags.js';
import type { Install } from './install.js';
import { isNearQuota, quotaOf } from './quota.js';
import { variableFor } from './settings.js';
import { formatEndpoint, isWildcard } from '../cluster/network.js';
import { formatToken, type Token } from '../cluster/token.js';

/**
 * In both wordings of a finished reset, which newer releases log as an error.
 * See https://github.com/k3s-io/k3s/blob/main/pkg/etcd/etcd.go
 */
export const RESET_MESSAGE = 'restart without --cluster-reset flag now';

export function resetCommand(install: Install, token: Token, restorePath: string | undefined, bytes = 0) {
  const { envPrefix, resetFlags } = DISTROS[install.distro];
  const { settings } = install;
  const isPassedOn = (key: string) => !/^(server|token|etcd-s3.*|cluster-init|cluster-reset.*)$/.test(key);
  // The files override a variable, but the seed's drop-in has put the same value into them.
  const { env, flags } = withSecretsInEnv(install, isPassedOn);
  const args = flags.flatMap(({ words }) => words);
  delete env[`${envPrefix}_URL`];
  // A stored token alone is not enough: without a configured one, a new host would make up its own.
  env[`${envPrefix}_TOKEN`] = formatToken({ ...token, caHash: '' });

  // A reset hangs if the quota keeps it from writing. An argument may replace the files' `etcd-arg`, so those are
  // repeated.
  if (isNearQuota(bytes, quotaOf(install))) {
    const etcdArgs = [...settings.all('etcd-arg'), `quota-backend-bytes=${bytes * 2}`];
    args.push(...etcdArgs.map((arg) => `--etcd-arg=${arg}`));
  }

  return {
    argv: [
      install.binary,
      'server',
      ...args,
      ...resetFlags,
      // With a log file, the reset's message would go only there.
      ...(settings.get('log') ? ['--alsologtostderr'] : []),
      ...(install.dataDir === install.ownDataDir ? [] : [`--data-dir=${install.dataDir}`]),
      // The empty value cancels a join address in any file, without editing it.
      '--server=',
      '--etcd-s3=false',
      '--cluster-reset',
      ...(restorePath ? [`--cluster-reset-restore-path=${restorePath}`] : []),
    ],
    env: assignments(env),
  };
}

/**
 * The running server does the work, but takes the folder and bucket from this command, which does not see its unit.
 * See commandSetup in https://github.com/k3s-io/k3s/blob/main/pkg/cli/etcdsnapshot/etcd_snapshot.go
 */
export function saveCommand(install: Install, name: string) {
  const { joinPort } = DISTROS[install.distro];
  const { settings, joinEndpoint } = install;
  const isPassedOn = (key: string) => /^(config|node-name|etcd-s3.*|etcd-snapshot-(dir|compress))$/.test(key);
  const { env, flags } = withSecretsInEnv(install, isPassedOn);
  const args = [`--name=${name}`, `--data-dir=${install.dataDir}`];
  args.push(...flags.map(({ key, value }) => `--${key}=${value}`));
  if (settings.get('log')) args.push('--alsologtostderr');
  // Releases before 2024 lack this flag, so it is given only where the default would miss.
  if (joinEndpoint.port !== joinPort || !isWildcard(settings.get('bind-address') ?? '::'))
    args.push(`--etcd-server=https://${formatEndpoint(joinEndpoint)}`);
  return {
    argv: [install.binary, 'etcd-snapshot', 'save', ...args],
    // Any S3 flag would turn off the settings that come from a Secret:
    // https://github.com/k3s-io/k3s/blob/main/pkg/etcd/s3/s3.go
    spare_bucket: !!settings.get('etcd-s3-bucket'),
    env: assignments(env),
  };
}

/** For a command that runs with some of the service's flags. The secret ones move from arguments to variables. */
function withSecretsInEnv({ distro, env: own, settings }: Install, isWanted: (key: string) => boolean) {
  const [env, flags]: [Install['env'], Flag[]] = [{ ...own }, []];
  for (const flag of settings.flags.filter(({ key }) => isWanted(key))) {
    const variable = SECRET_KEYS.includes(flag.key) && variableFor(flag.key, DISTROS[distro].envPrefix);
    if (variable) env[variable] = flag.value;
    else flags.push(flag);
  }
  return { env, flags };
}

const assignments = (env: Install['env']) =>
  Object.entries(env).flatMap(([name, value]) => (/^[A-Za-z_]\w*$/.test(name) ? `${name}=${value}` : []));
