import { error, Fault, type Finding } from '../../core/finding.js';
import { secretDocuments } from '../../core/kubernetes/documents.js';
import * as helm from '../../core/kubernetes/helm-chart.js';
import { definition, type Secret } from '../../core/kubernetes/objects.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import type { Session } from '../session.js';
import { until } from '../waiting.js';
import { secretObject, type Api } from './api.js';
import type { ApiStep } from './step.js';

export const readDocuments = async (session: Session, ref: SecretRef | undefined) =>
  ref ? secretDocuments(await session.secret(ref), describeSecret(ref)) : [];

export const readValues = async (session: Session, ref: SecretRef | undefined) =>
  (await readDocuments(session, ref)).reduce(helm.mergeValues, {});

export async function exposedValues(api: Api, name: string, secretValues: helm.Values = {}): Promise<Finding[]> {
  if (!Object.keys(secretValues).length) return [];
  return helm.exposedValues(await api.get(definition(helm.HELM_CHARTS.resource)), name, secretValues);
}

export async function installChart(
  step: ApiStep,
  chart: helm.Chart,
  { hidesValues }: helm.ValuesChoice = {},
): Promise<void> {
  const { api } = step;
  const { name, namespace } = chart;
  const [own, job, values] = [{ ...helm.HELM_CHARTS, name }, helm.jobOf(name), helm.valuesSecretOf(name)];
  const readBoth = () => Promise.all([api.get<helm.HelmChart>(own), api.get(job)]);
  const exposed = await exposedValues(api, name, chart.secretValues);
  if (hidesValues && exposed[0]) {
    const remedy = `${exposed[0].remedy} Or abort, and start again with --set accept=${exposed[0].code}.`;
    throw new Fault({ ...exposed[0], remedy });
  }

  const [present, lastJob] = await readBoth();
  const secret = await api.get<Secret>({ resource: 'secrets', ...values });
  const { object, secretFields } = helm.helmChart(chart, { present, job: lastJob, secret }, !exposed.length);
  await api.apply(
    // Older controllers cannot create the namespace.
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    ...(secretFields ? [secretObject(values, secretFields)] : []),
    object,
  );
  if (helm.isUnmanaged(present)) {
    // Older controllers keep the last Job, though Helm may have changed the release since.
    await api.delete(job);
    await api.patch(own, helm.MANAGE);
  }
  await until(step, step.deadline, async () => {
    const why = helm.whyNotInstalled(...(await readBoth()));
    const remedy = `Read "kubectl logs -n ${job.namespace} job/${job.name}", and fix the cause. If "helm status -n ${namespace} ${name}" says failed, the Job will not try again until you clear that: "helm rollback" after an upgrade, or "helm uninstall" after a first install. Then delete the Job to run it again. Deleting the HelmChart now would uninstall the release. To go on with Helm by hand, first run: kubectl annotate helmchart -n ${own.namespace} ${name} helmcharts.helm.cattle.io/unmanaged=true`;
    return why ? [error('chart-not-installed', `chart ${name} ${chart.version} is not installed: ${why}`, remedy)] : [];
  });
  const patch = helm.handOver(object, exposed.length > 0);
  if (patch) await api.patch(own, patch);
}
