import { DISTROS } from './distro.js';
import type { Install } from './install.js';
import { formatEndpoint } from '../cluster/network.js';
import { assignments, withSecretsInEnv } from './service.js';

/**
 * The running server does the work, but takes the folder and bucket from this command, which does not see its unit.
 * See commandSetup in https://github.com/k3s-io/k3s/blob/main/pkg/cli/etcdsnapshot/etcd_snapshot.go
 */
export function saveCommand(install: Install, name: string) {
  const { joinPort } = DISTROS[install.distro];
  const { settings, joinEndpoint } = install;
  const isKept = (key: string) => /^(config|node-name|etcd-s3.*|etcd-snapshot-(dir|compress))$/.test(key);
  const { env, flags } = withSecretsInEnv(install, isKept);
  const args = [`--name=${name}`, `--data-dir=${install.dataDir}`];
  args.push(...flags.map(({ key, value }) => `--${key}=${value}`));
  if (settings.get('log')) args.push('--alsologtostderr');
  // Releases before 2024 lack this flag, so it is given only where the default would miss.
  if (joinEndpoint.port !== joinPort || !['', '0.0.0.0', '::'].includes(settings.get('bind-address') ?? ''))
    args.push(`--etcd-server=https://${formatEndpoint(joinEndpoint)}`);
  return {
    argv: [install.binary, 'etcd-snapshot', 'save', ...args],
    // Any S3 flag would turn off the settings that come from a Secret:
    // https://github.com/k3s-io/k3s/blob/main/pkg/etcd/s3/s3.go
    spare_bucket: !!settings.get('etcd-s3-bucket'),
    env: assignments(env),
  };
}
