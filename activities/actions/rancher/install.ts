import * as declared from '../../../core/actions/list.js';
import { error, Fault, info } from '../../../core/finding.js';
import { mergeValues, type Values } from '../../../core/kubernetes/helm-chart.js';
import { deployment, type Deployment } from '../../../core/kubernetes/objects.js';
import { required } from '../../../core/plan/plan.js';
import { RANCHER, RESOURCES, settingRef, valueOf, type ManagedCluster } from '../../../core/rancher/inventory.js';
import { needsCertManager, otherVersion, tagOf } from '../../../core/rancher/move.js';
import { CA_SECRET, INGRESS_SECRET } from '../../../core/rancher/tls.js';
import { secretObject } from '../../kubernetes/api.js';
import { installChart, readValues } from '../../kubernetes/install-chart.js';
import { throughApi, waitFor } from '../../kubernetes/step.js';
import { until } from '../../waiting.js';
import { reach } from './reach.js';

const LIVE_PODS = `metadata.namespace=${RANCHER.namespace},status.phase!=Failed,status.phase!=Succeeded`;

export const stopRancher = throughApi(declared.stopRancher, async (step) => {
  const previous = reach(step, required(step.planned.previous, 'previous cluster')).api;
  if (!(await previous.get(RANCHER))) return;
  await previous.patch(RANCHER, { spec: { replicas: 0 } });
  await until(step, step.deadline, async () => {
    // The count leaves out pods that are terminating, and the list those that are about to be made.
    const pods =
      (await previous.get<Deployment>(RANCHER))?.status?.replicas ||
      (await previous.list('pods', '--selector=app=rancher', `--field-selector=${LIVE_PODS}`)).length;
    const remedy = 'End them by hand. Two Ranchers would both act on the downstream clusters.';
    return pods ? [error('rancher-present', 'the previous Rancher still has pods', remedy)] : [];
  });
});

/** Rancher would otherwise go on treating its own cluster as one of the old distribution. */
export const adaptLocalCluster = throughApi(declared.adaptLocalCluster, async ({ api }) => {
  const local = { resource: RESOURCES.managed, name: 'local' };
  const status = { driver: 'imported', provider: null, version: null };
  const isAdapted = async () => {
    const now = (await api.get<ManagedCluster>(local))?.status;
    return now?.driver === status.driver && !now.provider;
  };
  await api.patch(local, {
    metadata: {
      labels: { 'provider.cattle.io': null },
      annotations: { 'management.cattle.io/current-cluster-controllers-version': null },
    },
    spec: { rke2Config: null, k3sConfig: null },
    status,
  });
  // Only some releases give the status a subresource, and kubectl has --subresource only from 1.24.
  if (!(await isAdapted())) {
    const now = await api.get<ManagedCluster>(local);
    const adapted = { ...now, status: { ...now?.status, ...status, provider: undefined, version: undefined } };
    await api.raw('replace', '/apis/management.cattle.io/v3/clusters/local/status', adapted);
  }
  if (await isAdapted()) return;
  const remedy = 'Set its status.driver to "imported", and remove status.provider.';
  throw new Fault(error('local-unchanged', 'the cluster "local" has kept its old distribution', remedy), true);
});

export const provideRancherTls = throughApi(declared.provideRancherTls, async (step) => {
  const { api, session } = step;
  const { tls, privateCa, secrets } = step.planned;
  if (privateCa)
    await api.apply(secretObject(CA_SECRET, { 'cacerts.pem': valueOf(await api.get(settingRef('cacerts'))) }));
  // Without a certificate from the worker, the one out of the backup serves.
  if (tls === 'secret' && secrets.tlsCert && secrets.tlsKey) {
    const [cert, key] = [await session.secret(secrets.tlsCert), await session.secret(secrets.tlsKey)];
    await api.apply(
      secretObject(INGRESS_SECRET, { 'tls.crt': `${cert}\n`, 'tls.key': `${key}\n` }, 'kubernetes.io/tls'),
    );
  }
  if (!needsCertManager(step.planned)) return;
  const name = 'cert-manager';
  await installChart(step, { ...step.with, name, namespace: name, chart: name, values: { installCRDs: true } });
  await waitFor(step, deployment(name, 'cert-manager-webhook'), 'Available');
});

export const installRancher = throughApi(declared.installRancher, async (step) => {
  const { hostname, version, tls, privateCa, secrets } = step.planned;
  // A key must be absent and not undefined, or the merge below would erase the operator's own value.
  const values: Values = { hostname };
  if (tls !== 'external') values.ingress = { tls: { source: tls } };
  if (privateCa) values.privateCA = true;
  const given = await readValues(step.session, secrets.secretValues);
  // Helm puts the secret values last, and ours have to win.
  const secretValues = Object.keys(given).length ? mergeValues(given, values) : undefined;
  const [name, namespace] = ['rancher', 'cattle-system'];
  const chart = { name, namespace, chart: name, repo: step.with.repo, version: version.slice(1) };
  await installChart(step, { ...chart, values, secretValues }, step.planned);
  await waitFor(step, RANCHER, 'Available');
  const other = otherVersion(step.planned, [['the installed image', tagOf(await step.api.get<Deployment>(RANCHER))]]);
  if (other.length) throw new Fault(other);
  await waitFor(step, deployment(namespace, 'rancher-webhook'), 'Available');
  const remedy = `Point ${hostname} at this cluster, in DNS or at the load balancer. Then approve.`;
  return [info('switch-dns', `Rancher ${version} runs on this cluster`, remedy)];
});
