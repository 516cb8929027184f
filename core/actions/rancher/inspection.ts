// Proves a Rancher backup against the cluster, the worker's secrets and the downstream nodes. Secrets and the backup's
// content pass through here, and only the Move enters the Plan.
import { z } from 'zod';
import { error, Fault, type Finding } from '../../finding.js';
import type { ReachedNode } from '../../host/observation.js';
import { valueAt } from '../../json.js';
import { exposedValues, mergeValues, type Definition } from '../../kubernetes/helm-chart.js';
import { fieldOf, keyOf, type Deployment, type KubeObject } from '../../kubernetes/objects.js';
import { observable, orFindings, type Planning } from '../../plan/rounds.js';
import { keysOf, type Key } from '../../rancher/encryption.js';
import { notChecked, valueOf, type Setting, type Task } from '../../rancher/inventory.js';
import * as moves from '../../rancher/move.js';
import { unfitCertificate } from '../../rancher/tls.js';
import type { NodeAgent } from '../../rancher/verdict.js';
import { secretRef, type SecretRef } from '../../secrets.js';
import type { BoundStep, Draft, StepPlan } from '../action.js';
import { readSecretYaml, valuesChoice } from '../kubernetes.js';
import { clusterNames, downstreamOf, type Shared } from './planning.js';

const ifSet = secretRef.optional().describe('A variable that is unset counts as not given.');

export const backupValues = z.strictObject({
  backup: z.string().min(1),
  downstream: clusterNames,
  previous: z.string().optional(),
  version: z.string().optional(),
  hostname: z.string().optional(),
  backupChart: z.string().optional(),
  encryptionConfig: ifSet,
  secretValues: ifSet,
  tlsCert: ifSet,
  tlsKey: ifSet,
});
type Given = z.infer<typeof backupValues>;
type Secrets = moves.Move['secrets'];

export const readDestination = observable<
  ReachedNode[],
  { rancher?: Deployment; restores: Task[]; helmCharts?: Definition; certManager?: KubeObject; clusterId?: string }
>('cluster that Rancher moves to');
export const readPrevious = observable<string, { pinned: moves.Pinned; rancher?: Deployment; url?: Setting }>(
  'cluster that Rancher leaves',
);
/** The Plan notes which there were, so that a worker which lacks one later does not go on without it. */
export const heldSecrets = observable<Secrets, Secrets>('held secrets');
export const readSecret = observable<SecretRef | undefined, string>('secret');
export const readBucketSettings = observable<
  Draft,
  { bucket: string | undefined; folder: string; endpoint?: string; credentials?: { sessionToken?: string } }
>('bucket settings');
/** Undefined if there is no such file. */
export const openBackup = observable<
  { draft: Draft; file: moves.BackupFile; keys: Key[] | undefined },
  moves.RancherBackup | undefined
>('Rancher backup');

export function* planInspection({ with: given }: BoundStep<Given>, draft: Draft): Planning<StepPlan> {
  const downstream = yield* downstreamOf(draft, given.downstream);
  const findings = [...downstream.nodes.findings];
  const inspected = yield* orFindings(inspect(given, draft, downstream.nodes.agents, findings));
  if ('findings' in inspected) findings.push(...inspected.findings);
  const move = 'findings' in inspected ? undefined : inspected;
  return { findings, forLater: { downstream, inspection: { move } } satisfies Shared };
}

/** It adds to `findings` as it goes, so that a refusal which ends it does not hide the earlier ones. */
function* inspect(given: Given, draft: Draft, agents: NodeAgent[], findings: Finding[]): Planning<moves.Move> {
  const { rancher, restores, helmCharts, certManager, clusterId } = yield* readDestination(draft.survey.reached);
  findings.push(...moves.occupied(rancher, restores), ...(helmCharts ? [] : [noHelmController()]));
  const { encryptionConfig, secretValues, tlsCert, tlsKey } = given;
  const secrets = yield* heldSecrets({ encryptionConfig, secretValues, tlsCert, tlsKey });
  const values = (yield* readSecretYaml(secrets.secretValues)).reduce(mergeValues, {});
  const { file, archive, bucketKeys } = yield* fetchBackup(given.backup, draft, secrets, findings);
  const previous = given.previous ? yield* describePrevious(given.previous) : undefined;
  const identity = moves.identityOf(archive);
  const backupChart = given.backupChart ?? `${moves.backupChartFor(identity)}x`;
  const tls = moves.tlsSourceOf(values, archive, !!(secrets.tlsCert ?? secrets.tlsKey));
  const pair = tls === 'secret' && (yield* keyPairOf(archive, secrets));
  const used = agents.map(({ label, connection }): [string, string] => [label, keyOf(connection.plan)]);
  const plans = used.map(([, plan]) => plan);

  findings.push(
    ...moves.otherVersion(identity, [
      ['the input', given.version],
      ['the values', valueAt(values, 'rancherImageTag')],
      ['the values', valueAt(values, 'image', 'tag')],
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
    ...sameCluster(clusterId, file),
    ...(pair ? unfitCertificate(pair, identity.hostname, archive.settings.cacerts ?? '', draft.now) : []),
    ...moves.unstated({ values: !!secrets.secretValues, previous: !!previous, bucketKeys }),
    ...exposedValues(helmCharts, 'rancher', values),
    ...notChecked(archive, plans),
  );
  const provider = archive.managed.find(({ metadata }) => metadata.name === 'local')?.status?.provider;
  return {
    ...identity,
    file,
    backupChart,
    tls,
    secrets,
    ...valuesChoice(draft.inputs),
    isPlain: !archive.isSealed,
    previous: previous?.pinned,
    privateCa: ['secret', 'external'].includes(tls) && !!archive.settings.cacerts,
    changesDistro: !!provider && provider !== draft.survey.servers[0]?.distro,
    hasCertManager: !!certManager,
  };
}

function noHelmController(): Finding {
  const remedy = 'Take disable-helm-controller out of the configuration of its servers.';
  return error('no-helm-controller', 'the cluster does not know HelmCharts, so it cannot install a chart', remedy);
}

function* fetchBackup(backup: string, draft: Draft, { encryptionConfig }: Secrets, findings: Finding[]) {
  const keys = encryptionConfig && keysOf((yield* readSecretYaml(encryptionConfig))[0]);
  const settings = yield* readBucketSettings(draft);
  const file = moves.locate(backup, settings);
  const remedy = 'Set an https:// endpoint and lasting keys under "s3" in the cluster file.';
  if (settings.endpoint?.startsWith('http:') || settings.credentials?.sessionToken)
    findings.push(error('backup-location', 'the operator takes neither plain HTTP nor a session token', remedy));

  const archive = yield* openBackup({ draft, file, keys });
  if (archive) return { file, archive, bucketKeys: !!settings.credentials };
  const message = `there is no s3://${file.bucket}/${file.key}`;
  throw Fault.of('backup-location', message, "Give the exact name, which is in the Backup's status.filename.");
}

/** It is about to be stopped, so it must be the Rancher of the backup. */
function* describePrevious(name: string) {
  const { pinned, rancher, url } = yield* readPrevious(name);
  if (rancher) return { pinned, version: moves.tagOf(rancher), hostname: moves.hostnameOf(valueOf(url)) };
  const remedy =
    'Name the right one. If that Rancher is gone, leave "previous" out, and add --set accept=previous-unnamed.';
  throw Fault.of('rancher-absent', `cluster ${name} does not run Rancher`, remedy);
}

/** A backup's name has the UID of the kube-system that it was made on. */
function sameCluster(uid: string | undefined, { key }: moves.BackupFile): Finding[] {
  const remedy = 'Give the new cluster with -c. A restore in place is not a move: it must prune.';
  return uid && key.includes(uid) ? [error('same-cluster', 'the backup was made on this very cluster', remedy)] : [];
}

function* keyPairOf({ ingress }: moves.RancherBackup, { tlsCert, tlsKey }: Secrets) {
  if (tlsCert ?? tlsKey) return { cert: yield* readSecret(tlsCert), key: yield* readSecret(tlsKey) };
  return { cert: fieldOf(ingress, 'tls.crt'), key: fieldOf(ingress, 'tls.key') };
}
