// The embedded service's schedules fire when no shell is there to give them the variables that their files name.
import { rmSync } from 'node:fs';
import { z } from 'zod';
import { parseJson } from '../core/expected-errors.js';
import { readOrEmpty, replaceFile } from '../remote/system-files.js';
import { homeFolder, homePath } from './home.js';

const keptSchema = z.object({
  version: z.literal(1),
  /** Each cluster that has schedules, and each recording's workflow id, with the variables that they read. */
  clusters: z.array(z.object({ name: z.string(), variables: z.array(z.string()) })),
  values: z.record(z.string(), z.string()),
});

export const scheduleSecretsPath = () => homePath('schedule-secrets.json');

/** A damaged file must not keep the service from starting for a restore. The next `schedules apply` writes it anew. */
const read = (): Omit<z.infer<typeof keptSchema>, 'version'> =>
  keptSchema.safeParse(parseJson(readOrEmpty(scheduleSecretsPath()))).data ?? { clusters: [], values: {} };

export const scheduleSecrets = (): Record<string, string> => read().values;

/** Undefined if the cluster has no schedules here. */
export const variablesOfSchedules = (cluster: string) =>
  read().clusters.find(({ name }) => name === cluster)?.variables;

/** `variables` is undefined once the cluster has no schedules. A value that no schedule needs any more is deleted. */
export function keepSecrets(cluster: string, variables: string[] | undefined, env = process.env): void {
  const before = read();
  const clusters = before.clusters.filter(({ name }) => name !== cluster);
  if (variables) clusters.push({ name: cluster, variables });
  if (!clusters.length) return rmSync(scheduleSecretsPath(), { force: true });
  const valueOf = (name: string) => (variables?.includes(name) && env[name]) || before.values[name];
  const values = Object.fromEntries(clusters.flatMap((one) => one.variables).map((name) => [name, valueOf(name)]));
  homeFolder('.');
  replaceFile(scheduleSecretsPath(), JSON.stringify({ version: 1, clusters, values }));
}
