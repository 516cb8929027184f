import { error, type Finding } from '../../core/finding.js';
import { secretDocuments } from '../../core/kubernetes/documents.js';
import {
  HELM_CHARTS,
  helmChart,
  jobOf,
  mergeValues,
  whyNotInstalled,
  type Chart,
  type HelmChart,
} from '../../core/kubernetes/helm-chart.js';
import { definition } from '../../core/kubernetes/objects.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import type { Session } from '../session.js';
import { until } from '../waiting.js';
import type { Api } from './api.js';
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

export async function installChart(step: ApiStep, chart: Chart): Promise<void> {
  const { api } = step;
  const { name, namespace } = chart;
  const job = jobOf(name);
  const look = () => Promise.all([api.get<HelmChart>({ ...HELM_CHARTS, name }), api.get(job)]);
  // Older controllers cannot create the namespace.
  await api.apply(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    helmChart(chart, ...(await look())),
  );
  await until(step, step.deadline, async () => {
    const why = whyNotInstalled(...(await look()));
    const remedy = `Read "kubectl logs -n ${job.namespace} job/${job.name}", and mend the cause. If "helm status -n ${namespace} ${name}" says failed, the Job will not try again until you clear that: "helm rollback" after an upgrade, or "helm uninstall" after a first install. Then delete the Job to run it again. Deleting the HelmChart would uninstall the release.`;
    return why ? [error('chart-not-installed', `chart ${name} ${chart.version} is not installed: ${why}`, remedy)] : [];
  });
}
