import { parseEndpoint } from '../../cluster/network.js';
import { error, info, warning, type Finding } from '../../finding.js';
import { isAtLeast, minorOf } from '../../host/versions.js';
import { DRILL_HELD, GAVE_WAY } from '../../run/result.js';
import type { SecretRef } from '../../secrets.js';
import type { Content } from '../../snapshots/content.js';
import type { SnapshotCopy } from '../../snapshots/copies.js';
import { compare } from '../../snapshots/diff.js';
import { parseObject } from '../../snapshots/objects.js';
import { formatDuration, inWords, parseDuration, plural, splitList } from '../../text.js';

export function gaveWay(node: string): Finding {
  const message = 'an operation holds the cluster, so the drill does not run';
  return error(GAVE_WAY, message, 'Drill again once it has finished.', { node });
}

/** This allows for a daily snapshot, and an hour to upload it. */
export const DEFAULT_MAX_AGE = '25h';

/** `remedyFor` gets the snapshot's age. */
export function olderThan(
  limit: string,
  { name, createdAt }: SnapshotCopy,
  now: number,
  remedyFor: (age: number) => string,
): Finding[] {
  const age = now - Date.parse(createdAt);
  if (age <= parseDuration(limit)) return [];
  return [error('snapshot-stale', `${name} is ${formatDuration(age)} old, and the limit is ${limit}`, remedyFor(age))];
}

/** The limit also holds for a snapshot that is named, or a schedule that names one would pass for good. */
export function ageProblems(
  copy: SnapshotCopy,
  { snapshot = 'latest', maxAge = DEFAULT_MAX_AGE }: { snapshot?: string | undefined; maxAge?: string | undefined },
  now: number,
): Finding[] {
  return olderThan(maxAge, copy, now, (age) => {
    const allow = `--set maxAge=${Math.floor(age / parseDuration('1d')) + 1}d`;
    return snapshot === 'latest'
      ? `Snapshots or their uploads have stopped. Run save-snapshot, which says why. If you save this seldom, add ${allow}.`
      : `To drill an old snapshot on purpose, add ${allow}.`;
  });
}

export function onServersAlone({ name, place }: SnapshotCopy): Finding[] {
  if (place.kind !== 'server') return [];
  const message = `the drilled copy of ${name} is on ${place.node}, and would be lost with the servers`;
  const remedy =
    'Set up "etcd-s3", or "s3" in the cluster file, and run save-snapshot. If you keep copies elsewhere, drill one with --set snapshot=FILE.';
  return [error('no-offsite-snapshot', message, remedy)];
}

interface BucketAccess {
  endpoint: string | undefined;
  /** The server through which it was reached, if the worker did not reach it by itself. */
  through: string | undefined;
  /** Its settings that the cluster file lacks, in words. */
  onlyOnServers: string[];
  /** Why a request with the cluster file's settings alone failed, if it did. */
  failure?: string | undefined;
}

/** Whether the bucket would outlast the cluster. */
export function bucketProblems(
  { endpoint = '', through, onlyOnServers, failure }: BucketAccess,
  nodes: { name: string; host: string }[],
): Finding[] {
  const address = parseEndpoint(endpoint)?.host;
  const holder = nodes.find(({ host }) => host.toLowerCase() === address);
  return [
    holder &&
      error(
        'no-offsite-snapshot',
        `the bucket is at the address of ${holder.name}, and would be lost with it`,
        'Upload to a store outside the cluster.',
      ),
    !!through &&
      error(
        'no-offsite-route',
        `the bucket was reached only through ${through}, so it may be out of reach once the servers are lost`,
        'Let the worker reach it by itself.',
      ),
    onlyOnServers.length > 0 &&
      error(
        'no-offsite-credentials',
        `only the servers have the bucket's ${inWords(onlyOnServers)}, so a rebuild could not reach it`,
        'Give them under "s3" in the cluster file.',
      ),
    !!failure &&
      error(
        'no-offsite-credentials',
        `the cluster file alone does not reach the bucket, and nor would a rebuild: ${failure}`,
        'Complete "s3" in the cluster file, as with the region that the servers have.',
      ),
  ].filter((found) => typeof found === 'object');
}

export function tokenProblems(inClusterFile: SecretRef | undefined): Finding[] {
  const message = 'only the servers have the token, and without it no snapshot can be restored';
  const remedy =
    'Copy a server\'s server/token to a new file on the worker, and add "token: { file: PATH }" to the cluster file.';
  return inClusterFile ? [] : [error('no-offsite-token', message, remedy)];
}

/** For a drill that fails, since a snapshot that is old or badly kept may still be the one to restore. */
export const whatHeld = (evidence: string[]): Finding[] =>
  evidence.length
    ? [info(DRILL_HELD, `these checks passed: ${evidence.join('; ')}`, 'Fix the errors, and drill again.')]
    : [];

type Keyspace = Pick<Content, 'revision' | 'entries'>;

/** Leases may run out once etcd has started, so its revision may be ahead. Its keys were read at the file's. */
export function servedProblems(file: Keyspace, served: Keyspace): Finding[] {
  const { added, removed, changed } = compare(file.entries, served.entries);
  const differing = [...removed, ...added, ...changed];
  if (served.revision >= file.revision && !differing.length) return [];
  const message = `etcd serves revision ${served.revision} of ${file.revision}, and differs from the file in ${plural(differing.length, 'key')}`;
  const evidence = differing.slice(0, 5);
  return [error('scratch-differs', message, 'Do not rely on this snapshot. Save another.', { evidence })];
}

export function stagedProblems(digest: string, staged: string): Finding[] {
  const message = 'the restored state.db differs from the file in its keys, their values or their revisions';
  return digest === staged ? [] : [error('scratch-differs', message, 'Do not rely on this snapshot. Save another.')];
}

const installEtcd = (version: string) =>
  `install etcd and etcdutl ${minorOf(version)} on the worker, and set REQUORUM_ETCD to their folder.`;

const isOlder = (used: string, needed: string) => !isAtLeast(used, minorOf(needed));

/** What a drill leaves open if an older etcd stood in for the cluster's. */
export function servedByOlderEtcd(used: string, needed = used): Finding[] {
  if (!isOlder(used, needed)) return [];
  const message = `etcd ${used} restored it, so whether the cluster's own etcd ${minorOf(needed)} does is not checked`;
  return [
    warning('not-checked', message, `Both store keys in the same format. To check that too, ${installEtcd(needed)}`),
  ];
}

/** An older etcd's failure need not be the snapshot's. */
export const failedInOlderEtcd = (found: Finding, used: string, needed = used): Finding =>
  isOlder(used, needed)
    ? { ...found, remedy: `The cause may be that the snapshot is of a later etcd. To find out, ${installEtcd(needed)}` }
    : found;

export const requiredObjects = (list = '') => splitList(list).map((name) => ({ name, matches: parseObject(name) }));

export function missingObjects(list: string | undefined, name: string, keys: string[]): Finding[] {
  const remedy = `If it should be there, "requorum snapshots find" says which snapshot last held it.`;
  return requiredObjects(list)
    .filter(({ matches }) => !keys.some(matches))
    .map((object) => error('object-missing', `${name} does not hold ${object.name}`, remedy));
}

/** Clusters can share a folder and a token. `ids` are those of the servers' databases. */
export function ofAnotherCluster(name: string, id: string | undefined, ids: (string | undefined)[]): Finding[] {
  if (!id || !ids.some(Boolean) || ids.includes(id)) return [];
  const remedy = 'Give each cluster its own "etcd-s3-folder", then save a snapshot.';
  return [error('snapshot-other-cluster', `${name} is of cluster ${id}, and proves nothing for this one`, remedy)];
}
