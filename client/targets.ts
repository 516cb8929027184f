import { createHash } from 'node:crypto';
import { accessSync, constants, statSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { isPath, readCluster, type Kind } from '../activities/catalog.js';
import { serversDigest, type Cluster } from '../core/cluster/cluster-file.js';
import { UsageFault } from '../core/finding.js';
import type { Runbook } from '../core/runbook/parse.js';
import { requireSafeOrder } from '../core/runbook/order.js';
import { splitPair } from '../core/text.js';
import { expandHome } from '../remote/expand-home.js';
import { replaceWith } from '../remote/system-files.js';
import { homeFolder, openBindings, openCatalog, type Folders } from '../worker/home.js';
import { liveRecord } from '../worker/service-record.js';
import { sharedTemporal } from '../worker/temporal-settings.js';

// What the command line names: clusters, runbooks and inputs.

export const pathOf = (kind: Kind, reference: string, folders?: Folders) =>
  isPath(reference) ? resolve(reference) : openCatalog(folders).pathOf(kind, reference);

/** False for a name that only a worker may know. */
export const isKnown = (kind: Kind, reference: string) =>
  isPath(reference) || openCatalog().names(kind).includes(reference);

/**
 * A path makes the cluster known by its name from then on, unless that name is another cluster's. Temporal knows runs
 * and schedules by the name alone, so whatever goes there needs the name to be its own.
 */
export function loadCluster(reference: string, { needsName = false } = {}): Cluster {
  const [path, bindings] = [pathOf('cluster', reference), openBindings()];
  const { cluster } = readCluster(path);
  if (!isPath(reference)) bindings.confirm(reference, cluster, path);
  else if (!bindings.offer(cluster, path) && needsName) throw bindings.taken(cluster.name, cluster, reference);
  return cluster;
}

export const clusterName = (reference: string) =>
  isPath(reference) ? loadCluster(reference, { needsName: true }).name : reference;

/** A worker that someone else started may know names that this command does not. */
export const workerKnowsMore = () => sharedTemporal() !== undefined || liveRecord()?.automatic === false;

/** How a run's input names a cluster, and the file itself where this command has it. */
/** `servers` is a digest of the servers in the caller's own file, which the worker's file has to match. */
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
    if (!(thrown instanceof Error && 'code' in thrown)) throw thrown;
    return false;
  }
}
