// The rancher-backup operator: its charts, a Restore and a Backup.
import { posix } from 'node:path';
import type { InputsOf } from '../../core/actions/index.js';
import { error, Fault, info, type Finding } from '../../core/finding.js';
import { conditionOf, definition, deployment, type KubeObject } from '../../core/kubernetes/objects.js';
import { settingRef, valueOf } from '../../core/rancher/inventory.js';
import type { Move } from '../../core/rancher/move.js';
import { parseDuration } from '../../core/text.js';
import { s3Settings } from '../snapshots/bucket.js';
import { secretObject } from '../kubernetes/api.js';
import { installChart } from '../kubernetes/install-chart.js';
import type { ApiStep } from '../kubernetes/step.js';
import { waitFor } from '../kubernetes/wait-for.js';
import { until } from '../waiting.js';

const [namespace, GROUP] = ['cattle-resources-system', 'resources.cattle.io'];
export const RESTORES = `restores.${GROUP}`;

export type Task = KubeObject<object, { restoreCompletionTs: string; filename: string }>;
type Step = ApiStep<InputsOf<'restore-rancher'>, Move>;

export async function installOperator(step: ApiStep<InputsOf<'install-backup-operator'>, Move>): Promise<void> {
  const install = (name: string) =>
    installChart(step, { name, namespace, chart: name, repo: step.with.repo, version: step.prepared.backupChart });
  await install('rancher-backup-crd');
  for (const plural of ['backups', 'resourcesets', 'restores'])
    await waitFor(step, definition(`${plural}.${GROUP}`), 'Established');
  await install('rancher-backup');
  await waitFor(step, deployment(namespace, 'rancher-backup'), 'Available');
}

/** Gives the operator its Secrets, and returns what a Restore and a Backup have in common. */
async function provide({ session, api, operation, servers, prepared: { file, secrets } }: Step) {
  const { endpoint, region, ca, verifyTls, credentials } = await s3Settings(session, operation.cluster, servers);
  // A later backup holds these Secrets, and restoring it must not overwrite those of the run that does so.
  const [keys, encryption] = [`requorum-${operation.id}-s3`, `requorum-${operation.id}-encryption`];
  if (credentials) {
    const { accessKeyId: accessKey, secretAccessKey: secretKey } = credentials;
    await api.apply(secretObject({ namespace, name: keys }, { accessKey, secretKey }));
  }
  if (secrets.encryptionConfig) {
    const fields = { 'encryption-provider-config.yaml': await session.secret(secrets.encryptionConfig) };
    await api.apply(secretObject({ namespace, name: encryption }, fields));
  }
  const s3 = {
    endpoint: endpoint ? new URL(endpoint).host : 's3.amazonaws.com',
    bucketName: file.bucket,
    folder: file.key.slice(0, Math.max(0, file.key.lastIndexOf('/'))),
    region,
    endpointCA: ca && Buffer.from(ca).toString('base64'),
    insecureTLSSkipVerify: !verifyTls,
    ...(credentials && { credentialSecretName: keys, credentialSecretNamespace: namespace }),
  };
  return { storageLocation: { s3 }, encryptionConfigSecretName: secrets.encryptionConfig && encryption };
}

/** The operator never gives up, so a failure that outlasts our patience blocks the run. */
async function complete(step: Step, kind: 'Restore' | 'Backup', spec: object): Promise<Task> {
  const name = `requorum-${step.operation.id}`;
  const resource = `${kind.toLowerCase()}s.${GROUP}`;
  await step.api.apply({
    apiVersion: `${GROUP}/v1`,
    kind,
    metadata: { name },
    spec: { ...(await provide(step)), ...spec },
  });

  const remedy = `Read "kubectl logs -n ${namespace} deploy/rancher-backup", and mend the cause. The operator goes on trying.`;
  let failingSince: number | undefined;
  return until(step, step.deadline, async () => {
    const task = await step.api.get<Task>({ resource, name });
    const [ready, reconciling] = [conditionOf(task, 'Ready'), conditionOf(task, 'Reconciling')];
    const result = kind === 'Restore' ? task?.status?.restoreCompletionTs : task?.status?.filename;
    if (result && ready?.status === 'True' && ready.message === 'Completed') return { value: task! };
    if (reconciling?.reason !== 'Error') return [error('operator-silent', `${kind} ${name} has not completed`, remedy)];

    const failing = error('operator-retrying', `${kind} ${name} keeps failing: ${reconciling.message}`, remedy);
    if (Date.now() - (failingSince ??= Date.now()) >= parseDuration(step.with.patience)) throw new Fault(failing);
    return [failing];
  });
}

export async function restore(step: Step): Promise<void> {
  const { file, isPlain, version } = step.prepared;
  await complete(step, 'Restore', {
    backupFilename: posix.basename(file.key),
    // Pruning, which is the default, would delete what the new cluster needs.
    prune: false,
    // Given a key, older operators fail on what is not encrypted.
    ...(isPlain && { encryptionConfigSecretName: undefined }),
  });
  const restored = valueOf(await step.api.get(settingRef('server-version')));
  if (restored === version) return;
  const message = `the restored settings are of Rancher ${restored || 'unknown'}, but the inspected backup was of ${version}`;
  throw new Fault(error('rancher-version-differs', message, 'Find out who has replaced the file in the bucket.'));
}

export async function backUp(step: Step): Promise<Finding[]> {
  const full = await step.api.get({ resource: `resourcesets.${GROUP}`, name: 'rancher-resource-set-full' });
  const { status } = await complete(step, 'Backup', { resourceSetName: full?.metadata.name ?? 'rancher-resource-set' });
  const remedy = 'Backup schedules are not part of a backup: create yours again.';
  return [info('rancher-backed-up', `the new backup is ${status?.filename}`, remedy)];
}
