// Helm keeps each revision of a release in a Secret, and knows nothing without them.
import { gunzipSync, gzipSync } from 'node:zlib';
import { hasMark } from './marks.js';
import { typeOf, type Resource } from './resource.js';

export const RELEASE_SECRET = /^sh\.helm\.release\.v1\.(.+)\.v\d+$/;

export const HELM_CHART = 'HelmChart.helm.cattle.io';

/** The release that a Secret is a revision of, as NAMESPACE/NAME. */
export function releaseIn(object: Resource): string | undefined {
  const name = typeOf(object) === 'Secret' && RELEASE_SECRET.exec(object.metadata.name)?.[1];
  return name ? `${object.metadata.namespace}/${name}` : undefined;
}

/** The release that an object is a part of, or installs. */
export function releaseOf(object: Resource): string | undefined {
  const { name, namespace, annotations = {} } = object.metadata;
  if (typeOf(object) === HELM_CHART) return `${object.spec?.targetNamespace ?? namespace}/${name}`;
  const release = annotations['meta.helm.sh/release-name'];
  return release ? `${annotations['meta.helm.sh/release-namespace'] ?? namespace}/${release}` : releaseIn(object);
}

const statusOf = ({ metadata }: Resource) => metadata.labels?.status ?? '';

/** `stored` and `live` are all the revisions of its release, in the snapshot and in the cluster. */
export function whyNotRevision(revision: Resource, stored: Resource[], live: Resource[]): string | undefined {
  // Helm takes the highest revision for the present one, whichever install it is of.
  const isLater = ({ metadata }: Resource) =>
    !stored.some((one) => one.metadata.uid === metadata.uid) ||
    (Number(metadata.labels?.version) < Number(revision.metadata.labels?.version) &&
      (metadata.creationTimestamp ?? '') > (revision.metadata.creationTimestamp ?? ''));
  if (live.some((one) => !hasMark(one) && isLater(one))) return 'Helm has a later record of this release';
  const status = statusOf(revision);
  const isSpare = status === 'uninstalling' && stored.some((one) => statusOf(one) === 'deployed');
  // The Helm controller of RKE2 and K3s uninstalls a release that it finds so.
  return status.startsWith('pending-') || isSpare
    ? `it is ${status}, which would count as a failed release`
    : undefined;
}

export const isUninstalling = (object: Resource) => !!releaseIn(object) && statusOf(object) === 'uninstalling';

/** An uninstall first marks the deployed revision, and then deletes it. This takes the mark off. */
export function asDeployed(secret: Resource): Resource {
  // Helm encodes the release, and the Secret does so again.
  const packed = Buffer.from(Buffer.from(secret.data?.release ?? '', 'base64').toString(), 'base64');
  // As text, so that the numbers in its values stay exact. "info" comes before the chart and the values.
  const release = gunzipSync(packed)
    .toString()
    .replace(/"info":\{.*?"status":"uninstalling"/s, (info) =>
      info
        .replace(/"deleted":"[^"]*"/, '"deleted":""')
        .replace(/"description":"(\\.|[^"\\])*"/, '"description":"Restored from a snapshot"')
        .replace(/"uninstalling"$/, '"deployed"'),
    );
  return {
    ...secret,
    metadata: { ...secret.metadata, labels: { ...secret.metadata.labels, status: 'deployed' } },
    data: { ...secret.data, release: Buffer.from(gzipSync(release).toString('base64')).toString('base64') },
  };
}
