// What a Helm repository's index.yaml says of a chart.
import { maxSatisfying, satisfies, valid, validRange } from 'semver';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { undefinedOn } from '../expected-errors.js';
import { error, type Finding } from '../finding.js';

export interface WantedChart {
  repo: string;
  chart: string;
  /** A version, or a range of them. */
  version: string;
}

const chartIndex = z.object({
  entries: z.record(z.string(), z.array(z.object({ version: z.string(), kubeVersion: z.string().optional() }))),
});

export const chartUnchecked = ({ repo, chart, version }: WantedChart, why: string) =>
  error(
    'chart-unchecked',
    `it is unknown whether chart ${chart} ${version} can be installed here: ${why}`,
    `Let the worker read the repository. Or compare this cluster's version with kubeVersion in "helm show chart ${chart} --repo ${repo} --version ${version}".`,
  );

/** Helm also joins constraints with commas. */
const asRange = (constraint: string) => validRange(constraint.replaceAll(',', ' '));

/** What Helm itself would refuse. `kubernetes` is the API server's version. */
export function unfitChart(wanted: WantedChart, index: string, kubernetes: string): Finding[] {
  const { repo, chart, version } = wanted;
  // Every value stays text, so that 1.30 is not read as 1.3.
  const read = (): unknown => parse(index, { schema: 'failsafe', uniqueKeys: false, logLevel: 'error' });
  // The parser throws a ReferenceError for an alias that has no anchor.
  const entries = chartIndex.safeParse(undefinedOn([YAMLError, ReferenceError], read)).data?.entries;
  if (!entries) return [chartUnchecked(wanted, `${repo} has no index of charts`)];
  const releases = entries[chart] ?? [];
  const versions = releases.map((one) => one.version);
  const range = asRange(version);
  const chosen = range && maxSatisfying(versions, range);
  const release = releases.find((one) => one.version === chosen);
  if (!release) {
    const remedy =
      'Give a repository that has it. migrate-rancher takes rancherRepo, certManagerRepo and certManagerChart.';
    const evidence = versions.length ? [`it has ${versions.slice(0, 10).join(', ')}`] : [];
    return [error('chart-missing', `${repo} has no chart ${chart} ${version}`, remedy, { evidence })];
  }

  const { kubeVersion } = release;
  if (!kubeVersion) return [];
  const allowed = asRange(kubeVersion);
  if (!allowed || !valid(kubernetes))
    return [chartUnchecked(wanted, `its kubeVersion "${kubeVersion}" cannot be compared with ${kubernetes}`)];
  // For Helm, a "-0" in the constraint lets in the prereleases of every version.
  if (satisfies(kubernetes, allowed, { includePrerelease: /\d-/.test(kubeVersion) })) return [];
  const message = `chart ${chart} ${release.version} needs Kubernetes ${kubeVersion}, and this cluster runs ${kubernetes}`;
  return [error('chart-kube-version', message, 'Use a cluster of such a version, or a chart that takes this one.')];
}
