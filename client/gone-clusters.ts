// Deleting a schedule stops a cluster's backups, so it takes proof: a file that this machine knew, seen to be gone.
import { readdirSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { readCluster } from '../activities/source-files.js';
import { clusterFileOf } from '../activities/runs/find-cluster.js';
import { hasCode, undefinedOn } from '../core/expected-errors.js';
import { Fault } from '../core/finding.js';
import { openBindings, openCatalog, workerFolders, type Folders } from '../worker/home.js';
import { sharedTemporal } from '../worker/temporal-settings.js';

export interface GoneCluster {
  name: string;
  file: string;
  /** Whether the file is still there, with another `name`. */
  isRenamed: boolean;
}

export function goneClusters(folders: Folders): GoneCluster[] {
  const [catalog, bindings] = [openCatalog(folders), openBindings()];
  const folder = folders.clusters ?? workerFolders().clusters;
  const known = catalog.names('cluster');

  const judge = (name: string): GoneCluster | undefined => {
    const isBound = known.includes(name) && catalog.pathOf('cluster', name) === bindings.fileOf(name);
    if (known.includes(name) && !isBound) return undefined;
    const file = isBound ? clusterFileOf({ catalog, bindings }, name, true) : bindings.recordOf(name)?.schedules.file;
    // Only the workers' folder speaks for a shared Temporal. Any other file is one engineer's copy.
    if (!file || (sharedTemporal() && (!folder || dirname(file) !== resolve(folder)))) return undefined;
    if (isDeleted(file)) return { name, file, isRenamed: false };
    return isBound && !sharedTemporal() && readCluster(file).cluster.name !== name
      ? { name, file, isRenamed: true }
      : undefined;
  };
  return bindings.recorded().flatMap((name) => undefinedOn([Fault], () => judge(name)) ?? []);
}

/** A folder that cannot be listed may only be unmounted. */
function isDeleted(file: string): boolean {
  try {
    return !readdirSync(dirname(file)).includes(basename(file));
  } catch (thrown) {
    if (hasCode(thrown)) return false;
    throw thrown;
  }
}
