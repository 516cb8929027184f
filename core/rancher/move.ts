import { error, Fault, type Finding } from '../finding.js';
import { valueAt } from '../json.js';
import type { Values, ValuesChoice } from '../kubernetes/helm-chart.js';
import { keyOf, type Deployment, type KubeObject, type Secret } from '../kubernetes/objects.js';
import type { SecretRef } from '../secrets.js';
import { parseS3Url } from '../snapshots/copies.js';
import { machineKey, RESTORES, type RancherObjects, type Task } from './inventory.js';

/** What a migration needs from a backup. It has secrets, and stays in the worker's memory. */
export interface RancherBackup extends RancherObjects {
  settings: Partial<Record<string, string>>;
  /** The number of Secrets in it. */
  secrets: number;
  ingress?: Secret;
  /** Whether any of it is encrypted. */
  isSealed?: boolean;
}

export type BackupFile = ReturnType<typeof locate>;
export type Identity = ReturnType<typeof identityOf>;

/** A cluster file as the Plan pins it. Its SSH settings are read anew, since all of them would not fit in a Plan. */
export interface Pinned {
  name: string;
  /** The digest of its servers' addresses. */
  servers: string;
  /** The names of the nodes that the migration acts on. */
  nodes: string[];
}

/** The frozen choices of one migration. */
export interface Move extends Identity, ValuesChoice {
  file: BackupFile;
  /** Whether none of that file is encrypted. */
  isPlain: boolean;
  previous: Pinned | undefined;
  backupChart: string;
  /** Who makes the certificate: a value of the chart's `ingress.tls.source`, or `external`. */
  tls: string;
  privateCa: boolean;
  changesDistro: boolean;
  hasCertManager: boolean;
  /** The optional secrets that the worker had when the run was planned. */
  secrets: Partial<Record<'encryptionConfig' | 'secretValues' | 'tlsCert' | 'tlsKey', SecretRef>>;
}

export const needsCertManager = ({ tls, hasCertManager }: Move) =>
  !['secret', 'external'].includes(tls) && !hasCertManager;

/** What on the new cluster stands in the way. */
export function occupied(rancher: KubeObject | undefined, restores: Task[]): Finding[] {
  const pending = restores.filter(({ status }) => !status?.restoreCompletionTs);
  const findings = pending.map(({ metadata: { name } }) =>
    error('restore-pending', `Restore ${name} is still being tried`, `Delete it: kubectl delete ${RESTORES} ${name}`),
  );
  const remedy =
    'Move to a cluster that has never run it. To finish a move, resume its run, or run repair-rancher-agents.';
  return rancher ? [error('rancher-present', 'this cluster already runs Rancher', remedy), ...findings] : findings;
}

/** Missing inputs that would otherwise cause a failure only after the previous Rancher has been stopped. */
export function unstated(has: { values: boolean; previous: boolean; bucketKeys: boolean }): Finding[] {
  return [
    !has.values &&
      error(
        'rancher-values-missing',
        "the worker has no Helm values for Rancher, and a backup has none, so its settings would fall back to the chart's",
        'Give it the output of "helm get values rancher -n cattle-system -o yaml". migrate-rancher reads $RANCHER_VALUES.',
      ),
    !has.previous &&
      error(
        'previous-unnamed',
        'no previous cluster is named, so its Rancher may still run, and two would both act on the downstream clusters',
        'Give the name of its cluster file with --set previous=NAME, or see for yourself that its Rancher is stopped or gone.',
      ),
    !has.bucketKeys &&
      error(
        'operator-keyless',
        "the backup operator gets no keys, so the restore fails unless its node's IAM role may read the bucket",
        'Give lasting keys under "s3" in the cluster file.',
      ),
  ].filter((found) => typeof found === 'object');
}

export const hostnameOf = (url: string) => (URL.canParse(url) ? new URL(url).hostname : '');

export function locate(backup: string, { bucket, folder }: { bucket: string | undefined; folder: string }) {
  const named = parseS3Url(backup);
  if (named) return named;
  if (bucket && !backup.includes('/')) return { bucket, key: folder ? `${folder}/${backup}` : backup };
  const remedy = "Put it in a bucket, and give s3://BUCKET/KEY, or its name in the cluster's own bucket and folder.";
  throw Fault.of('backup-location', `${backup} is not in a bucket, from which the operator restores`, remedy);
}

/** Rancher's hostname, and its version with the leading `v`. */
export function identityOf({ settings }: RancherBackup) {
  const [version = '', hostname] = [settings['server-version'], hostnameOf(settings['server-url'] ?? '')];
  if (/^v2\.\d+\.\d+(-[\w.]+)?$/.test(version) && hostname) return { version, hostname };
  const message = 'the backup does not say which release of Rancher made it, and at which URL';
  throw Fault.of('backup-incomplete', message, "Take a Backup with the operator's own full ResourceSet.");
}

export const tagOf = (rancher: Deployment | undefined) =>
  /:([^:/@]+)(@.*)?$/.exec(rancher?.spec?.template?.spec.containers[0]?.image ?? '')?.[1];

/** What something other than the backup says of the version or the hostname, by who says so. */
type Claims = [source: string, value: unknown][];

const differing = (claims: Claims, isSame: (value: string) => boolean) =>
  claims.flatMap(([source, value]) =>
    typeof value === 'string' && value && !isSame(value) ? `${source}: ${value}` : [],
  );

export function otherVersion({ version }: Identity, claims: Claims): Finding[] {
  const evidence = differing(claims, (value) => [value, `v${value}`].includes(version));
  const remedy = 'Move at the version of the backup, and upgrade afterwards. Or take a new Backup.';
  const message = `the backup is of Rancher ${version}, and fits no other version`;
  return evidence.length ? [error('rancher-version-differs', message, remedy, { evidence })] : [];
}

export function otherHostname({ hostname }: Identity, claims: Claims): Finding[] {
  const evidence = differing(claims, (value) => value.toLowerCase() === hostname).slice(0, 10);
  const remedy = 'Keep the hostname, since every agent knows Rancher by it. Check that this is the right backup.';
  const message = `the backup is of the Rancher at ${hostname}, and fits no other hostname`;
  return evidence.length ? [error('rancher-hostname-differs', message, remedy, { evidence })] : [];
}

/** The operator's chart has one major version for each minor one of Rancher: 102 for 2.7, and so on. */
export function backupChartFor({ version }: Identity): string {
  const minor = Number(version.split('.')[1]);
  return minor > 6 ? `${minor + 95}.` : `2.${minor - 5}.`;
}

export function unfitBackupChart(identity: Identity, chart: string): Finding[] {
  const series = backupChartFor(identity);
  const message = `rancher-backup ${chart} is not for Rancher ${identity.version}`;
  return chart.startsWith(series) ? [] : [error('rancher-version-differs', message, `Choose a ${series}x chart.`)];
}

/** `used` are the plans that downstream nodes read, by node. */
export function missingPlans(archive: RancherBackup, used: [node: string, plan: string][]): Finding[] {
  const [held, owners] = [new Set(archive.plans.map(keyOf)), new Set(archive.plans.map(machineKey))];
  const evidence = [
    ...archive.machines
      .filter(({ metadata, status }) => status?.nodeRef && !owners.has(keyOf(metadata)))
      .map(({ metadata }) => `Machine ${keyOf(metadata)}`),
    ...used.filter(([, plan]) => !held.has(plan)).map(([node]) => `node ${node}`),
  ].slice(0, 10);
  if (archive.secrets && !evidence.length) return [];
  const message = archive.secrets ? 'the backup lacks the plan Secrets of nodes' : 'the backup has no Secrets at all';
  const remedy =
    'Take a new Backup with rancher-resource-set-full (rancher-resource-set before Rancher 2.11). The basic set has no Secrets.';
  return [error('plan-secrets-missing', message, remedy, { evidence })];
}

/** The Helm values decide where the certificate comes from. If they do not say, the backup shows what the old Rancher did. */
export function tlsSourceOf(values: Values, { ingress, settings }: RancherBackup, hasOwn: boolean): string {
  if (values.tls === 'external') return 'external';
  const chosen = valueAt(values, 'ingress', 'tls', 'source');
  if (hasOwn) return 'secret';
  if (typeof chosen === 'string') return chosen;
  if (ingress && !ingress.metadata.annotations?.['cert-manager.io/issuer-name']) return 'secret';
  if (settings.cacerts) return 'rancher';
  const message =
    "the backup has no cacerts, so agents trust only public CAs, and would reject Rancher's self-signed certificate";
  const remedy =
    'Give the worker the old Helm values, with "ingress.tls.source: letsEncrypt" or "tls: external", or your own certificate. migrate-rancher reads $RANCHER_VALUES, $RANCHER_TLS_CERT and $RANCHER_TLS_KEY.';
  throw Fault.of('rancher-certificate-unfit', message, remedy);
}
