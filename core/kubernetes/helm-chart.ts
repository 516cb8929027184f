import { stringify } from 'yaml';
import { error, type Finding } from '../finding.js';
import { conditionOf, fieldOf, type KubeObject, type Secret } from './objects.js';

export type Values = Record<string, unknown>;

export interface Chart {
  /** The name of the Helm release. */
  name: string;
  namespace: string;
  repo?: string | undefined;
  chart: string;
  version: string;
  values?: Values | undefined;
  /** Helm merges them over `values`. */
  secretValues?: Values | undefined;
}

export interface ValuesChoice {
  /** Whether secret values may go nowhere but into a Secret. */
  hidesValues?: boolean;
}

export type HelmChart = KubeObject<Values>;

const NAMESPACE = 'kube-system';
export const HELM_CHARTS = { resource: 'helmcharts.helm.cattle.io', namespace: NAMESPACE };

/** Holds the UID of the Job from before a change. That Job stays for a while, and must not be taken for the new one. */
const STALE_JOB = 'requorum.io/stale-job';

export const jobOf = (name: string) => ({ resource: 'jobs.batch', namespace: NAMESPACE, name: `helm-install-${name}` });

/**
 * The controller neither installs nor uninstalls a chart that has it: see `shouldManage` in
 * https://github.com/k3s-io/helm-controller.
 */
const UNMANAGED = 'helmcharts.helm.cattle.io/unmanaged';
/** "false" on a HelmChart that somebody else made, and relies on the controller for. */
const OURS = 'requorum.io/ours';

const VALUES_KEY = 'values.yaml';

export const valuesSecretOf = (name: string) => ({ namespace: NAMESPACE, name: `requorum-values-${name}` });

type Schema = { properties?: Partial<Record<string, Schema>> };
export type Definition = KubeObject<{ versions: { schema?: { openAPIV3Schema?: Schema } }[] }>;

/** helm-controller has `valuesSecrets` from v0.16.7 on. It installs its own CRD, so the CRD shows whether it does. */
export const takesValuesSecrets = (definition: Definition) =>
  !!definition.spec?.versions?.some(
    ({ schema }) => schema?.openAPIV3Schema?.properties?.spec?.properties?.valuesSecrets,
  );

/** `helmCharts` is the cluster's definition of that type, if it has one. */
export function exposedValues(helmCharts: Definition | undefined, name: string, secretValues: Values): Finding[] {
  if (!Object.keys(secretValues).length || !helmCharts || takesValuesSecrets(helmCharts)) return [];
  const message = `this cluster's Helm controller cannot read values from a Secret, so whoever may read HelmCharts could read those of ${name}`;
  const remedy = 'Upgrade the cluster to a release with helm-controller v0.16.7 or later.';
  return [error('chart-values-exposed', message, remedy)];
}

/** What the cluster has of a chart. */
export interface ChartState {
  present: HelmChart | undefined;
  job: KubeObject | undefined;
  secret: Secret | undefined;
}

const asYaml = (values: Values) => stringify(values, { version: '1.1' });

/** The HelmChart, and the fields of its Secret if it needs one. Without `useSecret`, all values are in the HelmChart. */
export function helmChart(
  { name, namespace, repo, chart, version, values = {}, secretValues = {} }: Chart,
  { present, job, secret }: ChartState,
  useSecret: boolean,
) {
  const hidden = useSecret && Object.keys(secretValues).length ? asYaml(secretValues) : undefined;
  const spec = {
    repo,
    chart,
    version,
    targetNamespace: namespace,
    // The default policy uninstalls a release that fails.
    failurePolicy: 'abort',
    valuesContent: asYaml(hidden ? values : mergeValues(values, secretValues)),
  };
  const { name: secretName } = valuesSecretOf(name);
  const usesSecret = JSON.stringify(present?.spec?.valuesSecrets ?? []).includes(`"${secretName}"`);
  const isSame =
    Object.entries(spec).every(([key, value]) => present?.spec?.[key] === value) &&
    hidden === (usesSecret ? fieldOf(secret, VALUES_KEY) : undefined);
  const current = present?.metadata.annotations ?? {};
  const annotations = {
    [STALE_JOB]: (isSame && !isUnmanaged(present) ? current[STALE_JOB] : job?.metadata.uid) ?? '',
    [OURS]: current[OURS] ?? String(!present || STALE_JOB in current || isUnmanaged(present)),
  };
  const object = {
    apiVersion: 'helm.cattle.io/v1',
    kind: 'HelmChart',
    metadata: { name, namespace: NAMESPACE, annotations },
    spec: hidden ? { ...spec, valuesSecrets: [{ name: secretName, keys: [VALUES_KEY] }] } : spec,
  };
  return { object, secretFields: hidden && { [VALUES_KEY]: hidden } };
}

export const isUnmanaged = (chart: HelmChart | undefined) => chart?.metadata.annotations?.[UNMANAGED] !== undefined;

/** A patch that has the controller act on a chart again. */
export const MANAGE = { metadata: { annotations: { [UNMANAGED]: null } } };

/**
 * The patch that leaves an installed release to Helm alone, unless the HelmChart is somebody else's. The controller
 * would put its version back over a `helm upgrade`, and uninstall it with the HelmChart.
 */
export function handOver({ metadata }: HelmChart, holdsSecrets: boolean) {
  if (metadata.annotations?.[OURS] !== 'true') return undefined;
  return {
    // The controller would never take its finalizer off again, and a deletion would hang.
    metadata: { annotations: { [UNMANAGED]: 'true' }, finalizers: null },
    spec: holdsSecrets ? { valuesContent: null } : {},
  };
}

/** A HelmChart has no condition for success, so that is read from its Job. */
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
