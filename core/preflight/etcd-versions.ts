import { isAtLeast, minorOf } from '../host/versions.js';
import { error, warning, type Finding } from '../finding.js';
import type { SurveyedServer } from '../host/surveyed-server.js';

export interface Versions {
  etcdVersion: string | undefined;
  kubernetesVersions: string[];
}

/** etcd supports no data of a later minor version, and one Kubernetes minor version can come with either of two. */
export function etcdOlderThanSnapshot(snapshot: Versions, servers: SurveyedServer[]): Finding[] {
  if (!snapshot.etcdVersion) return [];
  const needed = minorOf(snapshot.etcdVersion);
  const releases = snapshot.kubernetesVersions;
  return servers
    .filter(({ runsEtcd, version, etcdVersion = '' }) => runsEtcd && version && !isAtLeast(etcdVersion, needed))
    .map(({ name: node, version = '', etcdVersion, pinsEtcd }) => {
      // From 1.34 on releases are still being made, and a later one may have a newer etcd than we know.
      const mayBeNewer =
        !pinsEtcd && isAtLeast(version, '1.34') && releases.every((release) => isAtLeast(version, release));
      if (!etcdVersion || mayBeNewer) {
        const message = `whether its etcd is as new as the snapshot's ${needed} was not checked`;
        return warning('not-checked', message, 'Look it up in the release notes, or in "etcd-image".', { node });
      }
      return error(
        'snapshot-too-new',
        `it has etcd ${etcdVersion}, in ${version}, but the snapshot is of etcd ${needed}`,
        `Install a release with etcd ${needed} there without starting it, or choose a snapshot from before the upgrade.`,
        { node, evidence: [`the snapshot's Nodes ran ${releases.join(', ') || 'no known release'}`] },
      );
    });
}
