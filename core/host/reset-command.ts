import { DISTROS } from './distro.js';
import type { Install } from './install.js';
import { isNearQuota, quotaOf } from './quota.js';
import { assignments, withSecretsInEnv } from './service.js';
import { formatToken, type Token } from '../cluster/token.js';

/** In both wordings of a finished reset. See https://github.com/k3s-io/k3s/blob/main/pkg/etcd/etcd.go */
export const RESET_MESSAGE = 'restart without --cluster-reset flag now';

/** The service's own command and environment, turned into a reset. */
export function resetCommand(install: Install, token: Token, restorePath: string | undefined, bytes = 0) {
  const { envPrefix, resetFlags } = DISTROS[install.distro];
  const { settings } = install;
  const isKept = (key: string) => !/^(server|token|etcd-s3.*|cluster-init|cluster-reset.*)$/.test(key);
  // The files override a variable, but the seed's drop-in has put the same value into them.
  const { env, flags } = withSecretsInEnv(install, isKept);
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
