import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, statSync, symlinkSync } from 'node:fs';
import { parse, resolve } from 'node:path';
import { Catalog, clustersIn, isPath, type Kind } from '../activities/catalog.js';
import { readCluster, readNamed } from '../activities/source-files.js';
import { serversDigest, type Cluster } from '../core/cluster/cluster-file.js';
import { hostsOf, shareAServer } from '../core/cluster/ties.js';
import { hasCode, undefinedOn } from '../core/expected-errors.js';
import { Fault, UsageFault } from '../core/finding.js';
import { runCommand } from '../core/run/command.js';
import type { Runbook } from '../core/runbook/parse.js';
import { requireSafeOrder } from '../core/runbook/order.js';
import { splitPair } from '../core/text.js';
import { expandHome } from '../remote/expand-home.js';
import { replaceWith } from '../remote/system-files.js';
import { checkFolders, homeFolder, openBindings, openCatalog, type Folders } from '../worker/home.js';
import { liveRecord } from '../worker/service-record.js';
import { sharedTemporal } from '../worker/temporal-settings.js';

// What the command line names: clusters, runbooks and inputs.

export const pathOf = (kind: Kind, reference: string, folders?: Folders) =>
  isPath(reference) ? resolve(reference) : openCatalog(folders).pathOf(kind, reference);

/** False for a name that only a worker may know. A link to a file that has since been deleted does not count. */
export const isKnown = (kind: Kind, reference: string, folders?: Folders) =>
  isPath(reference) ||
  (openCatalog(folders).names(kind).includes(reference) && existsSync(pathOf(kind, reference, folders)));

/** The file that a name leads to, if that is in a worker's folder. There, its administrator says what a name means. */
export function fileInFolder(name: string): string | undefined {
  const file = undefinedOn([Fault], () => openCatalog().pathOf('cluster', name));
  return file === openBindings().fileOf(name) ? undefined : file;
}

/** A file in a worker's folder is the same cluster by its path as by its name. */
export function asNamed(reference: string): string {
  const { name } = parse(reference);
  return isPath(reference) && fileInFolder(name) === resolve(reference) ? name : reference;
}

export const takenByFolder = (name: string, file: string) =>
  UsageFault.of(
    'name-taken',
    `the name ${name} stands for ${file}, in a worker's folder`,
    `If yours is another cluster, give it a "name" of its own. If ${name} has moved, edit that file.`,
  );

/**
 * A path makes the cluster known by its name from then on, unless that name is another cluster's. Temporal knows runs
 * and schedules by the name alone, so whatever goes there needs the name to be its own.
 */
export function loadCluster(given: string, { needsName = false } = {}): Cluster {
  const reference = asNamed(given);
  if (!isPath(reference)) return loadByName(reference);
  const [path, bindings] = [resolve(reference), openBindings()];
  const { cluster } = readCluster(path);
  const rival = fileInFolder(cluster.name);
  const theirs = rival && undefinedOn([Fault], () => hostsOf(readCluster(rival).cluster));
  if (theirs && !shareAServer(theirs, hostsOf(cluster))) {
    if (needsName) throw takenByFolder(cluster.name, rival);
  } else if (!bindings.offer(cluster, path) && needsName) throw bindings.taken(cluster.name, cluster, reference);
  return cluster;
}

function loadByName(name: string): Cluster {
  if (process.env.TEMPORAL_ADDRESS && !openCatalog().names('cluster').includes(name)) throw onlyOnWorkers(name);
  const [path, bindings] = [pathOf('cluster', name), openBindings()];
  const cluster = readNamed(name, path);
  if (bindings.fileOf(name) === path) bindings.confirm(name, cluster, path);
  return cluster;
}

/** Workers never hand out a cluster file: whoever may start runs need not have the SSH access that it describes. */
function onlyOnWorkers(name: string): UsageFault {
  const run = (runbook: string) => `"${runCommand(runbook, name, {})}"`;
  return UsageFault.of(
    'unknown-cluster',
    `this command reaches the servers from this machine, which has no file for a cluster "${name}"`,
    `A worker can look for you: ${run('doctor')} or ${run('list-snapshots')}. For this command, give -c a copy of the workers' file, or run it on a worker's machine (docs/operating.md).`,
  );
}

/** The clusters in the folder that is given, or else all that commands know by name. */
export function knownClusters({ clusters: folder }: Folders = {}) {
  checkFolders({ clusters: folder });
  const catalog = folder ? new Catalog({ cluster: [resolve(folder)], runbook: [] }) : openCatalog();
  const clusters = folder ? clustersIn(catalog) : clustersIn(catalog, loadCluster);
  return clusters.map((known) => ({ ...known, file: catalog.pathOf('cluster', known.name) }));
}

export const clusterName = (reference: string) =>
  isPath(reference) ? loadCluster(reference, { needsName: true }).name : reference;

/** A worker that someone else started may know names that this command does not. */
export const workerKnowsMore = () => sharedTemporal() !== undefined || liveRecord()?.automatic === false;

/**
 * How a run's input names a cluster, and the file itself where this command has it.
 * `servers` is a digest of the servers in the caller's own file, which the worker's file has to match.
 */
export function clusterOfRun(reference: string, mayBeUnknown = workerKnowsMore()) {
  const cluster =
    mayBeUnknown && !isKnown('cluster', reference) ? undefined : loadCluster(reference, { needsName: true });
  const own = isPath(reference) ? cluster : undefined;
  return { cluster, name: own?.name ?? reference, servers: own && serversDigest(own) };
}

export function loadRunbook(reference: string): Runbook {
  const runbook = openCatalog().readRunbook(pathOf('runbook', reference));
  requireSafeOrder(runbook);
  return runbook;
}

/** Only the embedded worker can be given a runbook by its path. */
export function requireEmbeddedWorker({ name }: Runbook, path: string): void {
  if (!sharedTemporal()) return;
  const remedy = `Put it in the workers' --runbooks folder as ${name}.yaml, and give that name in place of the path.`;
  throw UsageFault.of('runbook-not-shared', `the workers of a shared Temporal cannot read ${path}`, remedy);
}

/** Makes a runbook file known to the embedded worker, and returns a name that means this file and no other. */
export function registerRunbook({ name }: Runbook, path: string): string {
  const alias = `${name}@${createHash('sha256').update(resolve(path)).digest('hex').slice(0, 8)}`;
  const folder = homeFolder('runbooks');
  for (const one of [name, alias]) replaceWith(`${folder}/${one}.yaml`, (draft) => symlinkSync(resolve(path), draft));
  return alias;
}

/** Reads `--set` flags. A snapshot that is a file on this machine becomes a `file://` URL. */
export function parseSets(sets: string[], runbook: Runbook | undefined, isShared: boolean): Record<string, string> {
  const inputs = new Map<string, string>();
  for (const set of sets) {
    const [name, value] = splitPair(set);
    const type = runbook && Object.hasOwn(runbook.inputs, name) ? runbook.inputs[name]?.type : undefined;
    const reject = (message: string, remedy: string) => UsageFault.of('invalid-input', message, remedy);
    if (!set.includes('=')) throw reject(`--set ${set} has no value`, `Write --set ${set}=VALUE.`);
    if (inputs.has(name))
      throw reject(
        `--set ${name} is given twice`,
        'Give it once. A list is written with commas: --set fenced=cp-2,cp-3',
      );

    const path = resolve(expandHome(value));
    const mayBePath = value.includes('/') || (!isShared && value !== 'latest' && value !== 'now');
    inputs.set(name, (type ?? name) === 'snapshot' && mayBePath && isReadableFile(path) ? `file://${path}` : value);
  }
  return Object.fromEntries(inputs);
}

function isReadableFile(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return statSync(path).isFile();
  } catch (thrown) {
    // Whatever the file system objects to, the value is then a snapshot's name and not a file here.
    if (!hasCode(thrown)) throw thrown;
    return false;
  }
}
