// Kubernetes' own controllers, for tests that need its garbage collector, its namespace controller or its volume binder.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { spawnTied } from './processes.js';
import { findPrograms } from './programs.js';
import type { Distro, LabHost } from './types.js';
import { messageOf, waitFor } from './wait.js';

/** Runs one kube-controller-manager against a loopback server. Gives the function that ends it. */
export async function startControllers(dir: string, distro: Distro, server: LabHost, progress: (line: string) => void) {
  const { 'kube-controller-manager': program } = await findPrograms('controllers', progress);
  const flags = {
    kubeconfig: server.path(`/etc/rancher/${distro}/${distro}.yaml`),
    'root-ca-file': `${server.dataDir}/server/tls/server-ca.crt`,
    'service-account-private-key-file': `${server.dataDir}/server/tls/service.key`,
    'leader-elect': false,
    'secure-port': 0,
  };
  const logFile = join(dir, 'kube-controller-manager.log');
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  let [child, isWanted] = [undefined as ChildProcess | undefined, true];
  function start(): void {
    const log = openSync(logFile, 'a');
    child = spawnTied(program, args, { env: { PATH: process.env.PATH }, stdio: ['ignore', log, log] });
    closeSync(log);
    // A killall ends it with the server's other processes. A real server starts it again once the API is back.
    const isBack = async () => !isWanted || (await server.kubectl('get', '--raw', '/readyz'));
    const whenBack = () => waitFor('the API', isBack, { timeoutMs: Infinity, everyMs: 2000 });
    child.once('exit', () => void whenBack().then(() => isWanted && start()));
  }
  async function stop(): Promise<void> {
    isWanted = false;
    if (child?.kill('SIGKILL')) await once(child, 'close');
  }
  start();
  await waitFor('the controllers', () => server.kubectl('get', 'serviceaccount', 'default')).catch(async (cause) => {
    await stop();
    throw new Error(`${messageOf(cause)}\n${readFileSync(logFile, 'utf8').slice(-2000)}`, { cause });
  });
  return stop;
}
