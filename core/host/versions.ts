/** Of the first version in a text, such as `v1.33.11+rke2r1` or `3.6`. NaN if there is none. */
function rank(version: string): number {
  const [, major, minor, patch = 0] = /(\d+)\.(\d+)(?:\.(\d+))?/.exec(version) ?? [];
  return Number(major) * 1e6 + Number(minor) * 1e3 + Number(patch);
}

export const isAtLeast = (version: string, least: string) => rank(version) >= rank(least);

/** `3.6` for `3.6.7`. */
export const minorOf = (version: string) => /\d+\.\d+/.exec(version)?.[0] ?? version;

/** Whether a release has a change that came in one patch release of each of several minor versions. */
export function hasChange(version: string, firstReleases: string[]): boolean {
  const ofItsMinor = firstReleases.find((first) => minorOf(first) === minorOf(version));
  return ofItsMinor ? isAtLeast(version, ofItsMinor) : firstReleases.every((first) => isAtLeast(version, first));
}

/** The newest etcd whose source has been read. */
export const NEWEST_KNOWN_ETCD = '3.7';

/** The first release of RKE2 and K3s with each etcd. Neither program's `--version` names its etcd. */
const ETCD_SINCE = [
  { etcd: '3.7', release: '1.37.0' },
  { etcd: '3.6', release: '1.33.11' },
  { etcd: '3.5', release: '1.22.0' },
  { etcd: '3.4', release: '1.0.0' },
];

/** The minor version of a server's etcd. RKE2's `etcd-image` replaces that of its release. */
export function etcdOf(release = '', image?: string): string | undefined {
  if (image) return /:v?(3\.\d+)\.[^/]*$/.exec(image)?.[1];
  return ETCD_SINCE.find((row) => isAtLeast(release, row.release))?.etcd;
}

/** The later of a database's two versions. But 3.5 ignores the storage version, and keeps one that 3.6 left. */
export function etcdNeeded(cluster: string | undefined, storage: string | undefined): string | undefined {
  if (!cluster || !storage) return cluster ?? storage;
  const isLeftOver = minorOf(cluster) === '3.5' && minorOf(storage) === '3.6';
  return isLeftOver || isAtLeast(cluster, storage) ? cluster : storage;
}
