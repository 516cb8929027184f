import { once } from 'node:events';
import { loadCluster } from '../../client/targets.js';
import { UsageFault } from '../../core/finding.js';
import { checkFolders } from '../../worker/home.js';
import { requireOwnHome } from '../../worker/service-access.js';
import type { Output } from '../output.js';
import { untilSignal } from '../signals.js';
import { Backend } from '../ui/backend.js';
import { servePages } from '../ui/server.js';

export async function ui(output: Output, options: { cluster?: string; clusters?: string; port?: string }) {
  const { cluster, clusters, port } = options;
  const reject = (message: string, remedy: string) => UsageFault.of('usage', message, remedy);
  if (process.platform !== 'linux')
    throw reject('the page needs Linux, to tell whose browser has connected', 'Run it there, and use "ssh -L".');
  if (port !== undefined && !(/^[1-9]\d*$/.test(port) && Number(port) < 65_536))
    throw reject(`--port ${port} is not a port`, 'Give a number from 1 to 65535.');
  if (cluster && clusters) throw reject('ui takes either a cluster or a folder', 'Give -c CLUSTER or --clusters DIR.');
  checkFolders({ clusters });
  requireOwnHome();
  if (cluster) loadCluster(cluster, { needsName: true });

  const backend = new Backend({ clusters }, output.note);
  // A shared Temporal that is down is no reason to show nothing.
  if (!backend.isShared) await backend.wake();
  const pages = await servePages(backend, port ? Number(port) : undefined);
  if (port && pages.port !== Number(port)) output.note(`Port ${port} is not free, so this is on ${pages.port}.`);
  output.result({ url: pages.url }, [`Open ${pages.url}`, 'Ctrl-C ends the page. Runs go on without it.']);
  await Promise.race([untilSignal(), once(process, 'SIGHUP')]);
  pages.close();
  // A page may still be waiting for a server that does not answer.
  process.exit(0);
}
