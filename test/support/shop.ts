// A team's namespace, for tests of restoring objects, and what the API server itself says of it.
import { expect } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';

/** Each is in one object's content, and in no name. */
export const CONTENTS = {
  password: 'a-password-of-the-shop',
  owned: 'what-the-operator-generated',
  setting: 'a-setting-in-a-config-map',
  variable: 'a-variable-of-a-container',
  size: 'a-value-of-a-custom-resource',
};

/** A number of JavaScript's would round it. */
const HUGE = '9007199254740993';

let files = 0;

export async function create(host: LabHost, objects: object[], ...verb: string[]) {
  const file = host.path(`/var/tmp/objects-${++files}.json`);
  await host.writeFile(
    file,
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }).replace('"HUGE"', HUGE),
  );
  await host.kubectl(...(verb.length ? verb : ['create']), '--validate=false', '-f', file);
}

export async function get(host: LabHost, ...args: string[]) {
  const text = await host.kubectl('get', ...args, '--ignore-not-found', '--show-managed-fields', '-o', 'json');
  return text.trim() ? JSON.parse(text) : undefined;
}

export const object = (apiVersion: string, kind: string, namespace: string | undefined, name: string, more = {}) => ({
  ...{ apiVersion, kind, ...more },
  metadata: { namespace, name, ...more.metadata },
});

export const namespace = (name: string, more = {}) => object('v1', 'Namespace', undefined, name, more);
export const configMap = (at: string, name: string, value: string, more = {}) =>
  object('v1', 'ConfigMap', at, name, { data: { value }, ...more });
export const secret = (at: string, name: string, value: string, more = {}) =>
  object('v1', 'Secret', at, name, { stringData: { value }, ...more });

export const podsOf = (app: string, restartPolicy = 'Always') => ({
  metadata: { labels: { app } },
  spec: {
    restartPolicy,
    containers: [{ name: app, image: 'example', env: [{ name: 'V', value: CONTENTS.variable }] }],
  },
});

const workload = (kind: string, at: string, app: string, more = {}) =>
  object('apps/v1', kind, at, app, { spec: { selector: { matchLabels: { app } }, template: podsOf(app), ...more } });

export const definition = (group: string, properties?: object) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, `databases.${group}`, {
    spec: {
      ...{ group, scope: 'Namespaced', names: { kind: 'Database', plural: 'databases' } },
      versions: [
        {
          ...{ name: 'v1', served: true, storage: true, subresources: { status: {} } },
          schema: {
            openAPIV3Schema: properties
              ? { type: 'object', properties: { spec: { type: 'object', properties } } }
              : { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
          },
        },
      ],
    },
  });

export async function define(host: LabHost, ...args: Parameters<typeof definition>) {
  await create(host, [definition(...args)]);
  await waitFor('the definition to be served', () => host.kubectl('get', `databases.${args[0]}`).then(() => true));
}

const STORAGE = { accessModes: ['ReadWriteOnce'], storageClassName: 'disks' };
const CLAIM = { ...STORAGE, resources: { requests: { storage: '1Gi' } } };

function volumeWithClaim(at: string, claim: string, policy: string) {
  const name = `${at}-${claim}`;
  const csi = { driver: 'disks.example.com', volumeHandle: name };
  const spec = { ...STORAGE, capacity: { storage: '1Gi' }, persistentVolumeReclaimPolicy: policy, csi };
  return [
    object('v1', 'PersistentVolume', undefined, name, { spec: { ...spec, claimRef: { namespace: at, name: claim } } }),
    object('v1', 'PersistentVolumeClaim', at, claim, { spec: CLAIM }),
  ];
}

export const phaseOf = async (host: LabHost, ...args: string[]) => (await get(host, ...args))?.status?.phase;

/** Returns once the controllers have done their part. */
export async function openShop(host: LabHost, at: string) {
  const group = `${at}.example.com`;
  const rbac = 'rbac.authorization.k8s.io';
  const ports = [{ port: 80 }];
  await define(host, group);
  await create(host, [namespace(at, { metadata: { labels: { 'pod-security.kubernetes.io/warn': 'baseline' } } })]);
  await waitFor('the default account', () => get(host, '-n', at, 'serviceaccount', 'default'));
  await host.kubectl('-n', at, 'patch', 'sa', 'default', '-p', '{"imagePullSecrets":[{"name":"registry"}]}');
  await create(host, [
    secret(at, 'password', CONTENTS.password),
    ...volumeWithClaim(at, 'data-db-0', 'Retain'),
    ...volumeWithClaim(at, 'cache', 'Delete'),
    object('v1', 'ServiceAccount', at, 'robot'),
    object(`${rbac}/v1`, 'Role', at, 'reader', { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] }),
    object(`${rbac}/v1`, 'RoleBinding', at, 'reader', {
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', name: 'robot', namespace: at }],
    }),
    workload('Deployment', at, 'web', { replicas: 2 }),
    workload('Deployment', at, 'idle', { replicas: 0 }),
    workload('StatefulSet', at, 'db', {
      serviceName: 'db',
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: CLAIM }],
    }),
    object('v1', 'Service', at, 'web', { spec: { type: 'NodePort', selector: { app: 'web' }, ports } }),
    object('v1', 'Service', at, 'db', { spec: { clusterIP: 'None', selector: { app: 'db' }, ports } }),
    object('batch/v1', 'CronJob', at, 'report', {
      spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: { template: podsOf('report', 'Never') } } },
    }),
    object('batch/v1', 'Job', at, 'failed', {
      spec: { activeDeadlineSeconds: 1, template: podsOf('failed', 'Never') },
    }),
    object('batch/v1', 'Job', at, 'unfinished', { spec: { template: podsOf('unfinished', 'Never') } }),
    object(`${group}/v1`, 'Database', at, 'orders', { spec: { size: CONTENTS.size, rows: 'HUGE' } }),
    object('v1', 'ResourceQuota', at, 'limits', { spec: { hard: { pods: '20', secrets: '20' } } }),
  ]);
  await create(host, [configMap(at, 'settings', CONTENTS.setting)], 'apply', '--server-side', '--field-manager=gitops');
  const database = [`databases.${group}`, 'orders', '-n', at];
  await host.kubectl('patch', ...database, '--subresource=status', '--type=merge', '-p', '{"status":{"ready":true}}');
  const { uid } = (await get(host, ...database)).metadata;
  const ownerReferences = [{ apiVersion: `${group}/v1`, kind: 'Database', name: 'orders', uid, controller: true }];
  await waitFor('the quota', async () => (await get(host, '-n', at, 'quota', 'limits')).status.used?.secrets);
  await create(host, [secret(at, 'orders-login', CONTENTS.owned, { metadata: { ownerReferences } })]);
  await host.kubectl('-n', at, 'wait', 'job/failed', '--for=condition=Failed', '--timeout=120s');
  await untilRunning(host, at);
  await waitFor('the cache', async () => (await phaseOf(host, '-n', at, 'pvc', 'cache')) === 'Bound');
}

/** With no kubelet, a Pod gets no further than to exist. */
async function untilRunning(host: LabHost, at: string) {
  const apps = async () => (await get(host, '-n', at, 'pods'))?.items.map(({ metadata }) => metadata.labels.app).sort();
  await expect.poll(apps, { timeout: 120_000, interval: 500 }).toEqual(['db', 'unfinished', 'web', 'web']);
  await waitFor('the claim', async () => (await phaseOf(host, '-n', at, 'pvc', 'data-db-0')) === 'Bound');
}

/** The lab has no provisioner, which would delete the second volume. */
export async function closeShop(host: LabHost, at: string) {
  await host.kubectl('delete', 'namespace', at, '--timeout=180s');
  await host.kubectl('delete', `pv/${at}-cache`, `crd/databases.${at}.example.com`);
}

const KINDS = 'deploy,sts,svc,cronjob,role,rolebinding,sa,secret,cm,quota';

/** All that its people wrote into the objects that have to come back exactly. */
export async function contentOf(host: LabHost, at: string) {
  const lists = [
    await get(host, '-n', at, `${KINDS},databases.${at}.example.com`),
    await get(host, `namespace/${at}`, `pv/${at}-data-db-0`, `crd/databases.${at}.example.com`),
  ];
  const entries = lists
    .flatMap(({ items }) => items)
    // Before 1.24, Kubernetes makes a token for each account.
    .filter(({ type }) => type !== 'kubernetes.io/service-account-token')
    .map(({ metadata: { name, labels, annotations, ownerReferences }, status, ...rest }) => {
      delete rest.secrets;
      delete rest.spec?.claimRef;
      delete annotations?.['pv.kubernetes.io/bound-by-controller'];
      const owners = ownerReferences?.map(({ kind, name, controller }) => ({ kind, name, controller }));
      const own = rest.kind === 'Database' ? status : undefined;
      return [`${rest.kind}/${name}`, { ...rest, labels, annotations: annotations ?? {}, owners, status: own }];
    });
  return Object.fromEntries(entries);
}

/** Returns once the garbage collector has taken an orphan that was made after all else. */
async function untilCollected(host: LabHost, at: string) {
  const owner = { apiVersion: `${at}.example.com/v1`, kind: 'Database', name: 'none', uid: '0-0-0-0-0' };
  await create(host, [configMap(at, 'orphan', '', { metadata: { ownerReferences: [owner] } })]);
  await waitFor('the garbage collector', async () => !(await get(host, '-n', at, 'cm', 'orphan')));
}

export async function expectShopBack(host: LabHost, at: string, before: object) {
  await untilRunning(host, at);
  await untilCollected(host, at);
  expect(await contentOf(host, at)).toEqual(before);
  const path = `/apis/${at}.example.com/v1/namespaces/${at}/databases/orders`;
  const database = await host.kubectl('get', '--raw', path);
  expect(database).toContain(`"rows":${HUGE}`);
  const { ownerReferences } = (await get(host, '-n', at, 'secret', 'orders-login')).metadata;
  expect(ownerReferences.map(({ uid }) => uid)).toEqual([JSON.parse(database).metadata.uid]);

  const [data, cache] = (await get(host, '-n', at, 'pvc/data-db-0', 'pvc/cache')).items;
  expect((await get(host, 'pv', `${at}-data-db-0`)).spec.claimRef.uid).toBe(data.metadata.uid);
  expect([data.spec.volumeName, cache.spec.volumeName]).toEqual([`${at}-data-db-0`, undefined]);
  expect((await get(host, '-n', at, 'jobs')).items.map(({ metadata }) => metadata.name)).toEqual(['unfinished']);
  // Its next apply would meet a conflict if another manager had the field.
  const changed = [configMap(at, 'settings', 'changed')];
  await create(host, changed, 'apply', '--server-side', '--field-manager=gitops', '--dry-run=server');
}

/** The revision of each key in etcd, but for those of a shop, and those that Kubernetes keeps writing. */
export async function revisionsBeside(host: LabHost, at: string) {
  const { kvs } = JSON.parse(await host.etcdctl('get', '/registry/', '--prefix', '--keys-only', '-w', 'json'));
  const busy = /^\/registry\/(leases|masterleases|events|minions|ranges|ipaddresses|health)\b/;
  const entries = kvs.map(({ key, mod_revision }) => [atob(key), mod_revision]);
  return Object.fromEntries(entries.filter(([key]) => !busy.test(key) && !key.includes(at)));
}

/** By KIND/NAME. */
export const outcomesOf = ({ objects }, field = 'outcome') =>
  Object.fromEntries(objects.map((one) => [`${one.kind}/${one.name}`, one[field]]));
