import { realpathSync } from 'node:fs';
import { readCluster } from '../activities/source-files.js';
import { fileInFolder, isKnown, loadRunbook, pathOf } from '../client/targets.js';
import { effectsOf } from '../core/actions/index.js';
import { describeHosts, hostsOf, shareAServer } from '../core/cluster/ties.js';
import { undefinedOn } from '../core/expected-errors.js';
import { Fault } from '../core/finding.js';
import { openBindings, workerFolders } from '../worker/home.js';
import type { Output } from './output.js';

/** What a host answers that is off, or has been installed anew. */
const GONE = ['unreachable', 'no-service', 'host-key-mismatch'];

/**
 * A runbook that replaces a cluster's servers takes its name along, once none of the servers that the name stands for
 * answers. Otherwise a rehearsal would send every later command for that name to the copy.
 */
export async function moveName(output: Output, runbook: string, reference: string): Promise<void> {
  if (!isKnown('runbook', runbook) || !isKnown('cluster', reference)) return;
  if (!loadRunbook(runbook).steps.some(({ uses }) => effectsOf(uses).includes('replaces-servers'))) return;
  const [path, bindings] = [pathOf('cluster', reference), openBindings()];
  const { cluster } = readCluster(path);
  const inFolder = fileInFolder(cluster.name);
  // A running worker's folder says what its names mean.
  if (inFolder && workerFolders().isRunning) return;
  const [record, formerFile] = [bindings.recordOf(cluster.name), inFolder ?? bindings.fileOf(cluster.name)];
  if (!record || shareAServer(record.hosts, hostsOf(cluster))) return;

  // A file that has been edited or deleted no longer says how to reach them.
  const former = formerFile ? undefinedOn([Fault], () => readCluster(formerFile).cluster) : undefined;
  if (former && shareAServer(record.hosts, hostsOf(former))) {
    const [{ directly }, { reachServers }] = await Promise.all([
      import('./direct.js'),
      import('../activities/observe/observe.js'),
    ]);
    const { servers, silent } = await directly(output, (context) => reachServers(context, former));
    if (servers.length || silent.some(({ code }) => !GONE.includes(code))) return;
  }
  bindings.bind(cluster, realpathSync(path));
  output.note(
    `${cluster.name} stood for ${describeHosts(record.hosts)}, and now stands for ${describeHosts(hostsOf(cluster))}.`,
  );
}
