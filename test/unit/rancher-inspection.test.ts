import { expect, test } from 'vitest';
import { readSecretYaml } from '../../core/actions/kubernetes.js';
import * as asked from '../../core/actions/rancher/inspection.js';
import { chartProblems, surveyDownstream } from '../../core/actions/rancher/planning.js';
import { isError } from '../../core/finding.js';
import type { RancherBackup } from '../../core/rancher/move.js';
import { issue } from '../../lab/stand-in/x509.js';
import { refusal } from './support/files.js';
import { RecordedCluster, shipped } from './support/planning.js';

/** The shipped move, until Rancher runs. */
const RUNBOOK = shipped('migrate-rancher').replace(/^ {2}- \{ id: switch-dns.*/ms, '');
const HOSTNAME = 'rancher.example.com';
const INPUTS = { backup: 'made-on-old-uid.tar.gz', downstream: 'shop', previous: 'old' };
const PINNED = { name: 'old', servers: 'digest', nodes: [] };
const BUCKET = { bucket: 'backups', folder: 'rancher', credentials: {} };
const helmChartsWith = (properties: Record<string, object>) => ({
  metadata: { name: 'helmcharts.helm.cattle.io' },
  spec: { versions: [{ schema: { openAPIV3Schema: { properties: { spec: { properties } } } } }] },
});
const VACANT = { restores: [], helmCharts: helmChartsWith({ valuesSecrets: {} }), clusterId: 'new-uid' };
const VALUES = { env: 'RANCHER_VALUES' };

const ca = issue({ name: 'ca' });
const ARCHIVE: RancherBackup = {
  settings: { 'server-version': 'v2.11.3', 'server-url': `https://${HOSTNAME}`, cacerts: ca.cert },
  managed: [{ metadata: { name: 'local' }, status: { provider: 'k3s' } }],
  provisioned: [],
  machines: [],
  plans: [],
  secrets: 1,
};

const rancher = (tag: string) => ({
  metadata: { name: 'rancher' },
  spec: { template: { spec: { containers: [{ image: `rancher/rancher:${tag}` }] } } },
});

const fitCluster = () =>
  new RecordedCluster()
    .answer(surveyDownstream, () => ({ pinned: [], agents: [], findings: [] }))
    .answer(asked.readDestination, () => VACANT)
    .answer(asked.heldSecrets, ({ secretValues }) => ({ secretValues }))
    .answer(readSecretYaml, () => [{ bootstrapPassword: 'hunter2' }])
    .answer(asked.readBucketSettings, () => BUCKET)
    .answer(asked.openBackup, () => ARCHIVE)
    .answer(asked.readPrevious, () => ({ pinned: PINNED, rancher: rancher('v2.11.3') }))
    .answer(chartProblems, () => []);

const refusalOf = (cluster: RecordedCluster) =>
  refusal(() => cluster.plan(RUNBOOK, INPUTS))
    .filter(isError)
    .map(({ code }) => code);

test('a Plan gets the choices of the move, and neither a secret nor the content of the backup', () => {
  const plan = fitCluster().plan(RUNBOOK, INPUTS);
  expect(plan.batches.find(({ step }) => step === 'restore')?.planned).toEqual({
    version: 'v2.11.3',
    hostname: HOSTNAME,
    file: { bucket: 'backups', key: `rancher/${INPUTS.backup}` },
    backupChart: '106.x',
    tls: 'rancher',
    secrets: { secretValues: VALUES },
    previous: PINNED,
    hidesValues: true,
    isPlain: true,
    privateCa: false,
    changesDistro: true,
    hasCertManager: false,
  });
  expect(JSON.stringify(plan)).not.toMatch(/hunter2|BEGIN CERTIFICATE/);
});

test('a missing backup does not hide what was found before it', () => {
  const cluster = fitCluster()
    .answer(asked.readDestination, () => ({ rancher: rancher('v2.11.3'), restores: [{ metadata: { name: 'old' } }] }))
    .answer(asked.readBucketSettings, () => ({ ...BUCKET, endpoint: 'http://s3.example.com' }))
    .answer(asked.openBackup, () => undefined);
  expect(refusalOf(cluster)).toEqual([
    'rancher-present',
    'restore-pending',
    'no-helm-controller',
    'backup-location',
    'backup-location',
  ]);
});

test('the backup must fit the previous Rancher and this cluster', () => {
  const cluster = fitCluster()
    .answer(asked.readDestination, () => ({ ...VACANT, helmCharts: helmChartsWith({}), clusterId: 'old-uid' }))
    .answer(asked.readPrevious, () => ({ pinned: PINNED, rancher: rancher('v2.12.0') }));
  expect(refusalOf(cluster)).toEqual(['rancher-version-differs', 'same-cluster', 'chart-values-exposed']);
  expect(refusalOf(fitCluster().answer(asked.readPrevious, () => ({ pinned: PINNED })))).toEqual(['rancher-absent']);
});

test("the worker's certificate is proven, and its key stays out of the Plan", () => {
  const holding = ({ cert, key }: { cert: string; key: string }) =>
    fitCluster()
      .answer(asked.heldSecrets, ({ secretValues, tlsCert, tlsKey }) => ({ secretValues, tlsCert, tlsKey }))
      .answer(asked.readSecret, (ref) => (ref && 'env' in ref && ref.env === 'RANCHER_TLS_CERT' ? cert : key));
  const plan = holding(issue({ name: 'rancher', hosts: [HOSTNAME] }, ca)).plan(RUNBOOK, INPUTS);
  expect(plan.batches.find(({ step }) => step === 'tls')?.planned).toMatchObject({ tls: 'secret', privateCa: true });
  expect(JSON.stringify(plan)).not.toContain('PRIVATE KEY');
  const other = issue({ name: 'rancher', hosts: ['other.example.com'] }, ca);
  expect(refusalOf(holding(other))).toEqual(['rancher-certificate-unfit']);
});
