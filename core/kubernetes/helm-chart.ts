import { stringify } from 'yaml';
import { conditionOf, type KubeObject } from './objects.js';

export type Values = Record<string, unknown>;

export interface Chart {
  /** Of the release. */
  name: string;
  namespace: string;
  repo?: string | undefined;
  chart: string;
  version: string;
  values?: Values | undefined;
}

export type HelmChart = KubeObject<Values, { jobName: string }>;

export const HELM_CHARTS = { resource: 'helmcharts.helm.cattle.io', namespace: 'kube-system' };

/** A changed chart keeps its finished Job for a while, and a later attempt must still know that one from the next. */
const STALE_JOB = 'requorum.io/stale-job';

export const jobOf = (name: string) => ({
  resource: 'jobs.batch',
  namespace: HELM_CHARTS.namespace,
  name: `helm-install-${name}`,
});

export function helmChart(
  { name, namespace, repo, chart, version, values = {} }: Chart,
  present: HelmChart | undefined,
  job: KubeObject | undefined,
) {
  // The default policy uninstalls a release that fails.
  const spec = { repo, chart, version, targetNamespace: namespace, failurePolicy: 'abort' };
  const whole = { ...spec, valuesContent: stringify(values, { version: '1.1' }) };
  const isSame = Object.entries(whole).every(([key, value]) => present?.spec?.[key] === value);
  const stale = (isSame ? present?.metadata.annotations?.[STALE_JOB] : job?.metadata.uid) ?? '';
  return {
    apiVersion: 'helm.cattle.io/v1',
    kind: 'HelmChart',
    metadata: { name, namespace: HELM_CHARTS.namespace, annotations: { [STALE_JOB]: stale } },
    spec: whole,
  };
}

/** A HelmChart has no condition for success, so its Job has to tell. */
export function whyNotInstalled(chart: HelmChart | undefined, job: KubeObject | undefined): string | undefined {
  const isCurrent = job && job.metadata.uid !== chart?.metadata.annotations?.[STALE_JOB];
  if (isCurrent && conditionOf(job, 'Complete')?.status === 'True') return undefined;
  const failure = [isCurrent ? job : undefined, chart]
    .map((object) => conditionOf(object, 'Failed'))
    .find((condition) => condition?.status === 'True');
  if (failure) return `it failed: ${failure.message ?? failure.reason}`;
  return isCurrent ? 'its Job has not finished' : 'the Helm controller has not made its Job';
}

export const isMap = (value: unknown): value is Values => !!value && typeof value === 'object' && !Array.isArray(value);

/** As Helm merges values: maps key by key, and the later of anything else. */
export function mergeValues(base: Values, over: Values): Values {
  const merged = Object.entries(over).map(([key, value]): [string, unknown] => {
    const under = base[key];
    return [key, isMap(under) && isMap(value) ? mergeValues(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
