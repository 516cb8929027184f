import { lines } from '../text.js';
import { DISTROS } from './distro.js';
import type { Install } from './install.js';
import { isAtLeast } from './versions.js';

const PROTECT = 'protect-kernel-defaults';

/** What a host has of the things that its service needs before it starts, by the records of survey.sh. */
export function preparationOf(
  { distro, settings }: Install,
  version: string | undefined,
  fact: (name: string) => string,
) {
  // RKE2 unpacks each release into data/VERSION-HASH/bin, and links to that:
  // https://github.com/rancher/rke2/blob/master/pkg/bootstrap/bootstrap.go
  const [unpackedAt, unpacked] = timeAndPath(fact('unpacked').trim());
  const lastRun = /\/(v\d+\.\d+\.\d+)[^/]*\/bin$/.exec(unpacked)?.[1];
  const isUpgraded = !!lastRun && !!version && !settings.get('runtime-image') && !version.startsWith(`${lastRun}+`);
  // An archive older than the unpacked release is of an earlier release. After a rollback, that may be the installed
  // one.
  const isRollback = !!lastRun && !!version && !isAtLeast(version, lastRun);
  const archives = lines(fact('image-archives')).map(timeAndPath);
  const current = archives.filter(([at]) => !isUpgraded || isRollback || at > unpackedAt);
  const registry = settings.get('system-default-registry');

  return {
    /** RKE2's hardening profile. */
    profile: DISTROS[distro].hasProfiles ? settings.get('profile') : undefined,
    /** The setting `protect-kernel-defaults`, if it is set. */
    protectsKernel: settings.get(PROTECT) ? settings.enabled(PROTECT) : undefined,
    /** The same, as an argument of the kubelet. */
    kubeletProtectsKernel: settings
      .all('kubelet-arg')
      .some((one) => /^(--)?protect-kernel-defaults(=true)?$/.test(one)),
    /** Has `user` if the host has a user named etcd, and `group` if it has such a group. */
    etcdAccounts: lines(fact('etcd-accounts')).map((file): string => (file.endsWith('group') ? 'group' : 'user')),
    /** The kernel parameters that could be read. */
    sysctls: Object.fromEntries(
      [...fact('sysctls').matchAll(/^\/proc\/sys\/(.*):(.*)$/gm)].map(([, path = '', value]) => [
        path.replaceAll('/', '.'),
        value,
      ]),
    ),
    /** Whether it has run this release before, and so has its images. */
    hasImages: DISTROS[distro].staticPods.length ? !!unpacked && !isUpgraded : !!fact('containerd'),
    /** Whether it has image archives of an earlier release. */
    hasOldArchives: current.length < archives.length,
    /** Where it gets images, other than from the public registry. */
    imageSources: [
      ...current.map(([, path]) => path),
      ...lines(fact('mirrors')),
      ...(registry ? [`system-default-registry: ${registry}`] : []),
    ],
  };
}

const timeAndPath = (line: string) => [parseInt(line), line.replace(/^\S+ /, '')] as const;
