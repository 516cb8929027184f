import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { findingsOf } from '../../core/finding.js';
import { keysOf } from '../../core/rancher/encryption.js';
import { notChecked } from '../../core/rancher/inventory.js';
import * as move from '../../core/rancher/move.js';
import { unfitCertificate } from '../../core/rancher/tls.js';
import { issue } from '../../lab/stand-in/x509.js';
import { readBackup } from '../../snapshot/rancher/archive.js';
import { encryptionConfig, pack } from '../scenarios/support/rancher/archive.js';
import { folderWith, refusal } from './support/files.js';

const namespace = 'fleet-default';
const of = (apiVersion: string, kind: string) => (metadata: object, rest: object) => ({
  apiVersion,
  kind,
  metadata,
  ...rest,
});
const [setting, secret] = [of('management.cattle.io/v3', 'Setting'), of('v1', 'Secret')];
const machine = (name: string) =>
  of('cluster.x-k8s.io/v1beta2', 'Machine')(
    { namespace, name, labels: { 'cluster.x-k8s.io/cluster-name': 'shop' } },
    { status: { nodeRef: { name: `node-${name}` } } },
  );
// Longer than a plain tar header holds.
const LONG = `custom-${'a'.repeat(100)}-machine-plan`;
const plan = (name: string, owner: string) =>
  secret({ namespace, name, labels: { 'rke.cattle.io/machine-name': owner } }, { type: 'rke.cattle.io/machine-plan' });
const OBJECTS = [
  setting({ name: 'server-version' }, { value: '', default: 'v2.11.3' }),
  setting({ name: 'server-url' }, { value: 'https://Rancher.example.com:8443', default: '' }),
  of('provisioning.cattle.io/v1', 'Cluster')({ namespace, name: 'shop' }, { spec: { rkeConfig: {} } }),
  ...[machine('a'), machine('b'), plan(LONG, 'a'), plan('b-plan', 'b')],
];
const IDENTITY = { version: 'v2.11.3', hostname: 'rancher.example.com' };

const read = (bytes: Buffer, config?: string) =>
  readBackup(`${folderWith({ backup: bytes })}/backup`, config ? keysOf(parse(config)) : undefined);
const refusalOf = (bytes: Buffer, config?: string) => read(bytes, config).then(() => [], findingsOf);
const codes = (findings: { code: string }[]) => findings.map(({ code }) => code);

describe.each(['aescbc', 'aesgcm', 'secretbox'])('with %s', (provider) => {
  const config = encryptionConfig(provider, ['*.*']);
  const sealed = pack(OBJECTS, config);

  test('the right key opens every object', async () => {
    const archive = await read(sealed, config);
    expect(move.identityOf(archive)).toEqual(IDENTITY);
    expect(archive.plans.map(({ name }) => name)).toEqual(['b-plan', LONG]);
  });

  test('another key, one for other resources, and none are refused', async () => {
    const others = [encryptionConfig(provider, ['*.*']), config.replace('*.*', 'secrets'), undefined];
    const found = await Promise.all(others.map((other) => refusalOf(sealed, other)));
    expect(codes(found.flat())).toEqual(['backup-key-wrong', 'backup-key-wrong', 'backup-key-missing']);
  });
});

test('a key is of no use to a plain backup, and must not name what an encrypted one has plain', async () => {
  const config = encryptionConfig('aescbc', ['secrets', 'settings.management.cattle.io']);
  const narrower = config.replace('settings.management.cattle.io', 'configmaps');
  const sealed = pack(OBJECTS, narrower);
  expect((await read(pack(OBJECTS), config)).isSealed).toBeFalsy();
  expect((await read(sealed, narrower)).isSealed).toBe(true);
  expect(codes(await refusalOf(sealed, config))).toEqual(['backup-key-wrong']);
});

test('imported and hosted clusters are named as not checked, and no others', () => {
  const managed = ['local', 'c-m-shop', 'edge', 'cloud'].map((name) => ({ metadata: { name } }));
  const provisioned = [
    { metadata: { name: 'shop' }, spec: { rkeConfig: {} }, status: { clusterName: 'c-m-shop' } },
    { metadata: { name: 'edge' }, spec: {}, status: { clusterName: 'edge' } },
  ];
  expect(notChecked({ managed, provisioned, machines: [], plans: [] }, [])).toMatchObject([
    { code: 'not-checked', message: expect.stringMatching(/: edge and cloud$/) },
  ]);
});

describe('a damaged archive', () => {
  const whole = pack(OBJECTS);
  const tar = gunzipSync(whole);
  const kms = JSON.stringify(btoa('k8s:enc:kms:v2:vault:x'));

  test.each<[string, () => Buffer, string?]>([
    ['is empty', () => Buffer.alloc(0)],
    ['is not gzip', () => tar],
    ['lacks its last byte', () => whole.subarray(0, -1)],
    ['is cut in half', () => whole.subarray(0, whole.length / 2)],
    ['was cut inside a file, and then compressed', () => gzipSync(tar.subarray(0, tar.indexOf('v2.11.3')))],
    [
      'was cut between two files',
      () => gzipSync(tar.subarray(0, (Math.floor(tar.indexOf('v2.11.3') / 512) + 1) * 512)),
    ],
    ['has a file that is not JSON', () => pack([], undefined, { 'secrets.#v1/a/b.json': '{"password": hunter2}' })],
    ['needs a KMS', () => pack([], undefined, { 'secrets.#v1/a/b.json': kms }), 'backup-unreadable'],
  ])('that %s is refused, and not quoted', async (_, bytes, code = 'backup-damaged') => {
    const found = await refusalOf(bytes());
    expect(codes(found)).toEqual([code]);
    expect(JSON.stringify(found)).not.toContain('hunter2');
  });
});

test('a backup needs its settings, and a plan for every Machine and every node', async () => {
  const archive = await read(pack(OBJECTS));
  expect(codes(refusal(() => move.identityOf({ ...archive, settings: {} })))).toEqual(['backup-incomplete']);
  expect(move.missingPlans(archive, [['shop/b', `${namespace}/b-plan`]])).toEqual([]);
  const [found] = move.missingPlans({ ...archive, plans: archive.plans.slice(1) }, [['shop/c', `${namespace}/c-plan`]]);
  expect(found!.evidence).toEqual(['Machine fleet-default/b', 'node shop/c']);
  expect(move.missingPlans({ ...archive, machines: [], secrets: 0 }, [])[0]!.message).toContain('no Secrets at all');
  expect(notChecked(archive, [`${namespace}/b-plan`]).map(({ evidence }) => evidence)).toEqual([['node-a']]);
});

test('versions, hostnames and charts are compared with the backup', () => {
  const differing = move.otherVersion(IDENTITY, [
    ['a', '2.11.3'],
    ['b', undefined],
    ['c', 'v2.11.30'],
  ]);
  expect(differing[0]!.evidence).toEqual(['c: v2.11.30']);
  expect(move.otherHostname(IDENTITY, [['a', 'RANCHER.example.com']])).toEqual([]);
  const series = ['v2.6.11', 'v2.7.5', 'v2.14.0'].map((version) => move.backupChartFor({ ...IDENTITY, version }));
  expect(series).toEqual(['2.1.', '102.', '109.']);
  expect(codes(['106.0.2+up7.0.1', '105.0.0'].flatMap((one) => move.unfitBackupChart(IDENTITY, one)))).toEqual([
    'rancher-version-differs',
  ]);
  const image = (image: string) => ({
    metadata: { name: 'rancher' },
    spec: { template: { spec: { containers: [{ image }] } } },
  });
  expect(['a:5000/rancher:v2.9.1@sha256:ab', 'a:5000/rancher'].map((one) => move.tagOf(image(one)))).toEqual([
    'v2.9.1',
    undefined,
  ]);
});

test('a backup is in a bucket', () => {
  const place = { bucket: 'own', folder: 'etcd' };
  expect(['s3://b/x/y.gz', 'y.gz'].map((one) => move.locate(one, place))).toEqual([
    { bucket: 'b', key: 'x/y.gz' },
    { bucket: 'own', key: 'etcd/y.gz' },
  ]);
  expect(codes(refusal(() => move.locate('./y.gz', place)))).toEqual(['backup-location']);
});

test("the certificate's source is the worker's, the values', or the old Rancher's", () => {
  const issued = { 'cert-manager.io/issuer-name': 'rancher' };
  const source = (values: object, annotations?: object, hasOwn = false, cacerts = 'a CA') =>
    move.tlsSourceOf(
      { ...values },
      { ingress: annotations && { metadata: { annotations } }, settings: { cacerts } } as unknown as move.RancherBackup,
      hasOwn,
    );
  const letsEncrypt = { ingress: { tls: { source: 'letsEncrypt' } } };
  expect([source({}), source({}, issued), source({}, {}), source({}, issued, true)]).toEqual([
    'rancher',
    'rancher',
    'secret',
    'secret',
  ]);
  expect([source(letsEncrypt, {}), source({ tls: 'external' }, {})]).toEqual(['letsEncrypt', 'external']);
  for (const annotations of [undefined, issued])
    expect(codes(refusal(() => source({}, annotations, false, '')))).toEqual(['rancher-certificate-unfit']);
  expect([source(letsEncrypt, issued, false, ''), source({}, {}, false, '')]).toEqual(['letsEncrypt', 'secret']);
});

test('a certificate must fit its key, the hostname, the date and the old CA', () => {
  const [ca, other] = [issue({ name: 'ca' }), issue({ name: 'ca' })];
  const pair = issue({ name: 'rancher', hosts: [IDENTITY.hostname] }, ca);
  const why = (given = pair, { hostname = IDENTITY.hostname, cacerts = ca.cert, now = Date.now() } = {}) =>
    unfitCertificate(given, hostname, cacerts, now)[0]?.message;
  expect([why(), why(pair, { cacerts: '' })]).toEqual([undefined, undefined]);
  expect(why({ ...pair, key: ca.key })).toMatch(/does not belong/);
  expect(why({ ...pair, key: 'hunter2' })).toMatch(/cannot be read/);
  expect(why(pair, { hostname: 'other.example.com' })).toMatch(/is not for/);
  expect(why(pair, { now: Date.now() + 400 * 86_400_000 })).toMatch(/expired/);
  expect(why({ ...pair, cert: pair.cert + other.cert }, { cacerts: other.cert })).toMatch(/not from the CA/);
});
