import { DISTROS } from '../core/host/distro.js';
import type { Install } from '../core/host/install.js';
import type { Host } from './host.js';

const [CALL_SECONDS, LIST_SECONDS] = [20, 300];

/** Asks a node's own API server, by its own kubectl. */
export function kubectl(host: Host, install: Install, args: string[], body = '', seconds = CALL_SECONDS) {
  const { envPrefix, kubectl: command } = DISTROS[install.distro];
  const argv = [...command(install.binary, install.dataDir), '--kubeconfig', install.kubeconfig, ...args];
  const env = [`${envPrefix}_DATA_DIR=${install.dataDir}`];
  return host.run('kubectl', { argv, env, body, seconds }, { timeoutMs: (seconds + 40) * 1000 });
}

/** For a whole list, which kubectl reads page by page and prints only at its end. */
export async function kubectlList(host: Host, install: Install, args: string[]): Promise<string> {
  // An API server that hangs must not get the time that a long list needs.
  await kubectl(host, install, ['get', '--raw', '/version']);
  // The API server itself gives a request a minute.
  return kubectl(host, install, [...args, '--request-timeout=60s'], '', LIST_SECONDS);
}
