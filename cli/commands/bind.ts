import { resolve } from 'node:path';
import { isPath } from '../../activities/catalog.js';
import { readCluster } from '../../activities/source-files.js';
import { fileInFolder, takenByFolder } from '../../client/targets.js';
import { describeHosts, hostsOf } from '../../core/cluster/ties.js';
import { UsageFault } from '../../core/finding.js';
import { quoted } from '../../core/run/command.js';
import { openBindings, workerFolders } from '../../worker/home.js';
import type { Output } from '../output.js';

export function bind(output: Output, { cluster: reference }: { cluster: string }): void {
  if (!isPath(reference))
    throw UsageFault.of('usage', `${reference} is a name, and bind takes a file`, 'Give its path: -c FILE.');
  const file = resolve(reference);
  const { cluster } = readCluster(file);
  const rival = workerFolders().isRunning && fileInFolder(cluster.name);
  if (rival && rival !== file) throw takenByFolder(cluster.name, rival);
  openBindings().bind(cluster, file);
  const hosts = hostsOf(cluster);
  output.result({ cluster: cluster.name, file, servers: hosts.map(({ address }) => address) }, [
    `${cluster.name} now stands for ${describeHosts(hosts)}.`,
    `Schedules stay where they are. To move them: requorum schedules apply -c ${quoted(reference)} --rebind`,
  ]);
}
