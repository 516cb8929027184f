import { DEFAULT_MAX_AGE, olderThan } from '../actions/drill/findings.js';
import type { Cluster } from '../cluster/cluster-file.js';
import { error, warning, type Finding } from '../finding.js';
import { quoted, runCommand } from '../run/command.js';
import type { SnapshotCopy } from '../snapshots/copies.js';
import { DURATION, parseDuration } from '../text.js';

/** A cluster that saves seldom has told its scheduled drill so. */
export function maxAgeOf({ schedules = [] }: Cluster): string {
  const given = schedules
    .filter(({ runbook, inputs }) => runbook === 'drill' && (inputs?.snapshot ?? 'latest') === 'latest')
    .map(({ inputs }) => inputs?.maxAge)
    .filter((limit): limit is string => typeof limit === 'string' && DURATION.test(limit));
  return given.sort((a, b) => parseDuration(a) - parseDuration(b))[0] ?? DEFAULT_MAX_AGE;
}

export function staleness(cluster: Cluster, label: string, copy: SnapshotCopy, now: number): Finding[] {
  const remedy = `Snapshots or their uploads have stopped. This says why: ${runCommand('save-snapshot', label, {})}`;
  return olderThan(maxAgeOf(cluster), copy, now, () => remedy);
}

export const noCopy = ({ recording }: Cluster, label: string) =>
  error(
    'no-offsite-snapshot',
    `no bucket has a snapshot of it, so ${recording ? 'only its recording would outlast its servers' : 'the loss of its servers would lose everything'}`,
    `Set up "etcd-s3", or "s3" in the cluster file, and save one: ${runCommand('save-snapshot', label, {})}`,
  );

export const noCopySeen = () =>
  warning(
    'not-checked',
    'no copy was found off the servers, but a server that does not answer may know of a bucket',
    'Give the cluster file "s3" with its bucket and folder, and "token", so that the answer needs no server.',
  );

export const noTokenSeen = (name: string) =>
  warning(
    'not-checked',
    `${name} is sound, but no server answers and the cluster file has no token to open it with`,
    'Add "token: { file: PATH }" to the cluster file.',
  );

/** A run offers to go on without a silent server. Here there is no run to give that input to. */
export function withoutFencing({ inputs, ...found }: Finding, label: string): Finding {
  if (!inputs?.fenced) return found;
  return { ...found, remedy: `Check the way to it. If it is down: requorum doctor -c ${quoted(label)}` };
}
