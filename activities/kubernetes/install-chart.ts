import { error, Fault, type Finding } from '../../core/finding.js';
import { secretDocuments } from '../../core/kubernetes/documents.js';
import {
  handOver,
  HELM_CHARTS,
  helmChart,
  isUnmanaged,
  jobOf,
  MANAGE,
  mergeValues,
  takesValuesSecrets,
  valuesExposed,
  valuesSecretOf,
  whyNotInstalled,
  type Chart,
  type Definition,
  type HelmChart,
  type Values,
} from '../../core/kubernetes/helm-chart.js';
import { definition, type Secret } from '../../core/kubernetes/objects.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import type { ValuesChoice } from '../../core/actions/kubernetes.js';
import type { Session } from '../session.js';
import { until } from '../waiting.js';
import { secretObject, type Api } from './api.js';
import type { ApiStep } from './step.js';

export const readDocuments = async (session: Session, ref: SecretRef | undefined) =>
  ref ? secretDocuments(await session.secret(ref), describeSecret(ref)) : [];

export const readValues = async (session: Session, ref: SecretRef | undefined) =>
  (await readDocuments(session, ref)).reduce(mergeValues, {});

export async function lacksHelmController(api: Api): Promise<Finding[]> {
  if (await api.get(definition(HELM_CHARTS.resource))) return [];
  const remedy = 'Take disable-helm-controller out of the configuration of its servers.';
  return [error('no-helm-controller', 'the cluster does not know HelmCharts, so it cannot install a chart', remedy)];
}

export async function exposedValues(api: Api, name: string, secretValues: Values = {}): Promise<Finding[]> {
  if (!Object.keys(secretValues).length) return [];
  const helmCharts = await api.get<Definition>(definition(HELM_CHARTS.resource));
  return helmCharts && !takesValuesSecrets(helmCharts) ? [valuesExposed(name)] : [];
}

export async function installChart(step: ApiStep, chart: Chart, { hidesValues }: ValuesChoice = {}): Promise<void> {
  const { api } = step;
  const { name, namespace } = chart;
  const [own, job, values] = [{ ...HELM_CHARTS, name }, jobOf(name), valuesSecretOf(name)];
  const look = () => Promise.all([api.get<HelmChart>(own), api.get(job)]);
  const exposed = await exposedValues(api, name, chart.secretValues);
  if (hidesValues && exposed[0]) {
    const remedy = `${exposed[0].remedy} Or abort, and start again with --set accept=${exposed[0].code}.`;
    throw new Fault({ ...exposed[0], remedy });
  }

  const [present, lastJob] = await look();
  const secret = await api.get<Secret>({ resource: 'secrets', ...values });
  const { object, secretFields } = helmChart(chart, { present, job: lastJob, secret }, !exposed.length);
  await api.apply(
    // Older controllers cannot create the namespace.
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    ...(secretFields ? [secretObject(values, secretFields)] : []),
    object,
  );
  if (isUnmanaged(present)) {
    // Older controllers keep the last Job, though Helm may have changed the release since.
    await api.delete(job);
    await api.patch(own, MANAGE);
  }
  await until(step, step.deadline, async () => {
    const why = whyNotInstalled(...(await look()));
    const remedy = `Read "kubectl logs -n ${job.namespace} job/${job.name}", and mend the cause. If "helm status -n ${namespace} ${name}" says failed, the Job will not try again until you clear that: "helm rollback" after an upgrade, or "helm uninstall" after a first install. Then delete the Job to run it again. Deleting the HelmChart now would uninstall the release. To go on with Helm by hand, first run: kubectl annotate helmchart -n ${own.namespace} ${name} helmcharts.helm.cattle.io/unmanaged=true`;
    return why ? [error('chart-not-installed', `chart ${name} ${chart.version} is not installed: ${why}`, remedy)] : [];
  });
  const patch = handOver(object, exposed.length > 0);
  if (patch) await api.patch(own, patch);
}
