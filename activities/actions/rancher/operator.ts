// The rancher-backup operator: its charts, a Restore and a Backup.
import { posix } from 'node:path';
import * as declared from '../../../core/actions/list.js';
import { error, Fault, info } from '../../../core/finding.js';
import { conditionOf, definition, deployment } from '../../../core/kubernetes/objects.js';
import { RESTORES, settingRef, valueOf, type Task } from '../../../core/rancher/inventory.js';
import type { Move } from '../../../core/rancher/move.js';
import { lines, parseDuration } from '../../../core/text.js';
import { done, notYet } from '../../../remote/poll.js';
import { secretObject, type Api } from '../../kubernetes/api.js';
import { installChart } from '../../kubernetes/install-chart.js';
import { throughApi, waitFor, type ApiStep } from '../../kubernetes/step.js';
import { s3Settings } from '../../snapshots/bucket.js';
import { untilValue } from '../../waiting.js';

const [namespace, GROUP] = ['cattle-resources-system', 'resources.cattle.io'];

type Step = ApiStep<{ patience: string }, Move>;

export const installBackupOperator = throughApi(declared.installBackupOperator, async (step) => {
  const install = (name: string) =>
    installChart(step, { name, namespace, chart: name, repo: step.with.repo, version: step.planned.backupChart });
  await install('rancher-backup-crd');
  for (const plural of ['backups', 'resourcesets', 'restores'])
    await waitFor(step, definition(`${plural}.${GROUP}`), 'Established');
  await install('rancher-backup');
  await waitFor(step, deployment(namespace, 'rancher-backup'), 'Available');
});

/** A Backup takes in the Secrets of every `cattle-` namespace, and the bucket must not come to hold its own keys. */
const KEYS_NAMESPACE = 'kube-system';

/** They are named for the operation, so that what a backup brings back overwrites none of them. */
const secretsOf = (id: string) => ({
  keys: { namespace: KEYS_NAMESPACE, name: `requorum-${id}-s3` },
  encryption: { namespace, name: `requorum-${id}-encryption` },
});

/** It also deletes those of earlier moves, which come back with a backup that was taken while they were there. */
async function withdrawSecrets(api: Api): Promise<void> {
  for (const place of [KEYS_NAMESPACE, namespace]) {
    const listed = await api.run(['get', 'secrets', '--namespace', place, '--output=name']);
    for (const line of lines(listed)) {
      const [, name] = /^secret\/(requorum-\d{8}-\d{6}-\w{6}-(s3|encryption))$/.exec(line) ?? [];
      if (name) await api.delete({ resource: 'secrets', namespace: place, name });
    }
  }
}

type Kind = 'Restore' | 'Backup';

const apiVersion = `${GROUP}/v1`;

const taskOf = ({ operation }: Step, kind: Kind) => ({
  resource: `${kind.toLowerCase()}s.${GROUP}`,
  name: `requorum-${operation.id}`,
});

/** Gives the operator its Secrets, and then the task. */
async function start(step: Step, kind: Kind, own: object): Promise<void> {
  const { session, api, operation, servers } = step;
  const { file, secrets } = step.planned;
  const { endpoint, region, ca, verifyTls, credentials } = await s3Settings(session, operation.cluster, servers);
  const { keys, encryption } = secretsOf(operation.id);
  if (credentials) {
    const { accessKeyId: accessKey, secretAccessKey: secretKey } = credentials;
    await api.apply(secretObject(keys, { accessKey, secretKey }));
  }
  if (secrets.encryptionConfig) {
    const fields = { 'encryption-provider-config.yaml': await session.secret(secrets.encryptionConfig) };
    await api.apply(secretObject(encryption, fields));
  }
  const s3 = {
    endpoint: endpoint ? new URL(endpoint).host : 's3.amazonaws.com',
    bucketName: file.bucket,
    folder: file.key.slice(0, Math.max(0, file.key.lastIndexOf('/'))),
    region,
    endpointCA: ca && Buffer.from(ca).toString('base64'),
    insecureTLSSkipVerify: !verifyTls,
    credentialSecretName: credentials && keys.name,
    credentialSecretNamespace: credentials && keys.namespace,
  };
  const spec = { storageLocation: { s3 }, encryptionConfigSecretName: secrets.encryptionConfig && encryption.name };
  await api.apply({ apiVersion, kind, metadata: { name: taskOf(step, kind).name }, spec: { ...spec, ...own } });
}

/** The operator never gives up, so a failure that outlasts our patience blocks the run. */
function untilCompleted(step: Step, kind: Kind, afterwards: string): Promise<Task> {
  const { resource, name } = taskOf(step, kind);
  const remedy = `Read "kubectl logs -n ${namespace} deploy/rancher-backup", and fix the cause. ${afterwards}`;
  let failingSince: number | undefined;
  return untilValue(step, step.deadline, async () => {
    const task = await step.api.get<Task>({ resource, name });
    const [ready, reconciling] = [conditionOf(task, 'Ready'), conditionOf(task, 'Reconciling')];
    const result = kind === 'Restore' ? task?.status?.restoreCompletionTs : task?.status?.filename;
    if (task && result && ready?.status === 'True' && ready.message === 'Completed') return done(task);
    if (reconciling?.reason !== 'Error')
      return notYet([error('operator-silent', `${kind} ${name} has not completed`, remedy)]);

    const failing = error('operator-retrying', `${kind} ${name} keeps failing: ${reconciling.message}`, remedy);
    if (Date.now() - (failingSince ??= Date.now()) >= parseDuration(step.with.patience)) throw new Fault(failing);
    return notYet([failing]);
  });
}

export const restoreRancher = throughApi(declared.restoreRancher, async (step) => {
  const { api, operation } = step;
  const { file, isPlain, version } = step.planned;
  // Pruning, which is the default, would delete what the new cluster needs.
  const spec = { backupFilename: posix.basename(file.key), prune: false };
  // Given a key, older operators fail on what is not encrypted.
  await start(step, 'Restore', isPlain ? { ...spec, encryptionConfigSecretName: undefined } : spec);
  // A Restore that blocks the run needs its Secrets to go on trying. Deleting it then takes them along.
  const task = taskOf(step, 'Restore');
  const ownerReferences = [{ apiVersion, kind: 'Restore', name: task.name, uid: (await api.get(task))?.metadata.uid }];
  for (const secret of Object.values(secretsOf(operation.id))) {
    const ref = { resource: 'secrets', ...secret };
    if (await api.get(ref)) await api.patch(ref, { metadata: { ownerReferences } });
  }
  const giveUp = `kubectl delete ${RESTORES} ${task.name}`;
  const afterwards = `The operator goes on trying. If you give up, end that and take its keys out of the cluster: ${giveUp}`;
  await untilCompleted(step, 'Restore', afterwards);
  await withdrawSecrets(api);
  const restored = valueOf(await api.get(settingRef('server-version')));
  if (restored === version) return;
  const message = `the restored settings are of Rancher ${restored || 'unknown'}, but the inspected backup was of ${version}`;
  throw Fault.of('rancher-version-differs', message, 'Find out who has replaced the file in the bucket.');
});

export const backUpRancher = throughApi(declared.backUpRancher, async (step) => {
  const full = await step.api.get({ resource: `resourcesets.${GROUP}`, name: 'rancher-resource-set-full' });
  try {
    await start(step, 'Backup', { resourceSetName: full?.metadata.name ?? 'rancher-resource-set' });
    const { status } = await untilCompleted(step, 'Backup', 'Resuming starts another.');
    const remedy = 'Backup schedules are not part of a backup: create yours again, with keys of their own.';
    return [info('rancher-backed-up', `the new backup is ${status?.filename}`, remedy)];
  } catch (thrown) {
    // The Backup is about to lose its keys, and would then fail for ever.
    await step.api.delete(taskOf(step, 'Backup'));
    throw thrown;
  } finally {
    await withdrawSecrets(step.api);
  }
});
