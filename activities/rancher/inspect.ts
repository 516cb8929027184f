import { valuesChoice } from '../../core/actions/kubernetes.js';
import type { BackupValues, Inspection } from '../../core/actions/rancher/planning.js';
import { error, Fault, findingsOf, type Finding } from '../../core/finding.js';
import { definition, fieldOf, keyOf, type Deployment } from '../../core/kubernetes/objects.js';
import { keysOf } from '../../core/rancher/encryption.js';
import { notChecked, RANCHER, settingRef, valueOf } from '../../core/rancher/inventory.js';
import * as moves from '../../core/rancher/move.js';
import { unfitCertificate } from '../../core/rancher/tls.js';
import { readBackup } from '../../snapshot/rancher/archive.js';
import { Api, apiOf } from '../kubernetes/api.js';
import { exposedValues, lacksHelmController, readDocuments, readValues } from '../kubernetes/install-chart.js';
import { withScratchFile } from '../scratch-file.js';
import type { Context } from '../session.js';
import { s3Settings, withS3 } from '../snapshots/bucket.js';
import { RESTORES, type Task } from './operator.js';
import { pin, reach } from './reach.js';

/** What on the new cluster stands in the way. */
export async function occupied(api: Api): Promise<Finding[]> {
  const [rancher, restores] = await Promise.all([api.get(RANCHER), api.list<Task>(RESTORES)]);
  const remedy =
    'Move to a cluster that has never run it. To finish a move, resume its run, or run repair-rancher-agents.';
  return [
    ...(rancher ? [error('rancher-present', 'this cluster already runs Rancher', remedy)] : []),
    ...restores
      .filter(({ status }) => !status?.restoreCompletionTs)
      .map(({ metadata: { name } }) => {
        const deleteIt = `Delete it: kubectl delete ${RESTORES} ${name}`;
        return error('restore-pending', `Restore ${name} is still being tried`, deleteIt);
      }),
  ];
}

/** Proves the backup against the cluster, the worker's secrets and the downstream nodes. Changes nothing. */
export async function inspect(
  context: Context,
  setting: Inspection,
): Promise<{ move?: moves.Move; findings: Finding[] }> {
  const { given, agents } = setting;
  const findings: Finding[] = [];
  try {
    const { session } = context;
    const api = apiOf(session, setting.survey.reached);
    findings.push(...(await occupied(api)), ...(await lacksHelmController(api)));
    const secrets = heldSecrets(given);
    const values = await readValues(session, secrets.secretValues);
    const { file, archive, bucketKeys } = await fetchArchive(context, setting, given.backup, secrets, findings);
    const previous = await describePrevious(context, given.previous);
    const identity = moves.identityOf(archive);
    const backupChart = given.backupChart ?? `${moves.backupChartFor(identity)}x`;
    const tls = moves.tlsSourceOf(values, archive, !!(secrets.tlsCert ?? secrets.tlsKey));
    const used = agents.map(({ label, connection }): [string, string] => [label, keyOf(connection.plan)]);
    const plans = used.map(([, plan]) => plan);

    findings.push(
      ...moves.otherVersion(identity, [
        ['the input', given.version],
        ['the values', moves.valueAt(values, 'rancherImageTag')],
        ['the values', moves.valueAt(values, 'image', 'tag')],
        ['the previous cluster', previous?.version],
      ]),
      ...moves.unfitBackupChart(identity, backupChart),
      ...moves.otherHostname(identity, [
        ['the input', given.hostname],
        ['the values', values.hostname],
        ['the previous cluster', previous?.hostname],
        ...agents.map(({ label, connection }): [string, string] => [label, moves.hostnameOf(connection.server)]),
      ]),
      ...moves.missingPlans(archive, used),
      ...(await isSource(api, file.key)),
      ...(tls === 'secret' ? await checkCertificate(context, archive, secrets, identity.hostname) : []),
      ...moves.unstated({ values: !!secrets.secretValues, previous: !!previous, bucketKeys }),
      ...(await exposedValues(api, 'rancher', values)),
      ...notChecked(archive, plans),
    );
    const provider = archive.managed.find(({ metadata }) => metadata.name === 'local')?.status?.provider;
    const move: moves.Move = {
      ...identity,
      file,
      backupChart,
      tls,
      secrets,
      ...valuesChoice(setting.inputs),
      isPlain: !archive.isSealed,
      previous: previous?.pinned,
      privateCa: ['secret', 'external'].includes(tls) && !!archive.settings.cacerts,
      changesDistro: !!provider && provider !== setting.survey.servers[0]?.distro,
      hasCertManager: !!(await api.get(definition('certificates.cert-manager.io'))),
    };
    return { move, findings };
  } catch (thrown) {
    return { findings: [...findings, ...findingsOf(thrown)] };
  }
}

/** The Plan notes which there were, so that a worker which lacks one later does not go on without it. */
const heldSecrets = ({ encryptionConfig, secretValues, tlsCert, tlsKey }: BackupValues): moves.Move['secrets'] =>
  Object.fromEntries(
    Object.entries({ encryptionConfig, secretValues, tlsCert, tlsKey }).filter(
      ([, ref]) => ref && ('file' in ref || process.env[ref.env]?.trim()),
    ),
  );

async function fetchArchive(
  context: Context,
  { cluster, survey }: Inspection,
  backup: string,
  secrets: moves.Move['secrets'],
  findings: Finding[],
) {
  const { session } = context;
  const keys = secrets.encryptionConfig && keysOf((await readDocuments(session, secrets.encryptionConfig))[0]);
  for (const { secret } of keys ?? []) session.redactor.remember(secret);

  const settings = await s3Settings(session, cluster, survey.reached);
  const file = moves.locate(backup, settings);
  const remedy = 'Set an https:// endpoint and lasting keys under "s3" in the cluster file.';
  if (settings.endpoint?.startsWith('http:') || settings.credentials?.sessionToken)
    findings.push(error('backup-location', 'the operator takes neither plain HTTP nor a session token', remedy));

  context.progress('reading the backup');
  return withScratchFile(context, 'rancher-backup', async (copy) => {
    const exists = await withS3(settings, async (s3) => {
      if (!(await s3.find(file.bucket, file.key))) return false;
      await s3.download(file.bucket, file.key, copy);
      return true;
    });
    if (exists) return { file, archive: await readBackup(copy, keys), bucketKeys: !!settings.credentials };
    const message = `there is no s3://${file.bucket}/${file.key}`;
    throw Fault.of('backup-location', message, "Give the exact name, which is in the Backup's status.filename.");
  });
}

/** It is about to be stopped, so it must be the Rancher of the backup. */
async function describePrevious({ session, catalog }: Context, name: string | undefined) {
  if (!name) return undefined;
  const pinned = { ...pin(catalog, name), nodes: [] };
  const api = new Api(session, reach(catalog, pinned).all);
  const [rancher, url] = [await api.get<Deployment>(RANCHER), await api.get(settingRef('server-url'))];
  if (rancher) return { pinned, version: moves.tagOf(rancher), hostname: moves.hostnameOf(valueOf(url)) };
  const remedy =
    'Name the right one. If that Rancher is gone, leave "previous" out, and add --set accept=previous-unnamed.';
  throw Fault.of('rancher-absent', `cluster ${name} does not run Rancher`, remedy);
}

/** A backup's name has the UID of the kube-system that it was made on. */
async function isSource(api: Api, key: string): Promise<Finding[]> {
  const uid = (await api.get({ resource: 'namespaces', name: 'kube-system' }))?.metadata.uid;
  const remedy = 'Give the new cluster with -c. A restore in place is not a move: it must prune.';
  return uid && key.includes(uid) ? [error('same-cluster', 'the backup was made on this very cluster', remedy)] : [];
}

async function checkCertificate(
  { session }: Context,
  archive: moves.RancherBackup,
  { tlsCert, tlsKey }: moves.Move['secrets'],
  hostname: string,
) {
  const pair =
    (tlsCert ?? tlsKey)
      ? { cert: tlsCert ? await session.secret(tlsCert) : '', key: tlsKey ? await session.secret(tlsKey) : '' }
      : { cert: fieldOf(archive.ingress, 'tls.crt'), key: fieldOf(archive.ingress, 'tls.key') };
  return unfitCertificate(pair, hostname, archive.settings.cacerts ?? '', Date.now());
}
