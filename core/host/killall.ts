import { posix } from 'node:path';
import type { ClusterNode } from '../cluster/cluster-file.js';
import { keyOf, parseFlags } from './flags.js';
import type { Install } from './install.js';
import { hostPath } from './layout.js';

/**
 * The script that ends a node's containers, if one may be run. K3s's clears the routes that Tailscale advertises, and
 * can cut a host with Cilium off (https://github.com/k3s-io/k3s/pull/7618). RKE2's does neither.
 */
export const killallScript = ({ killall }: Install) =>
  posix.basename(killall) === 'k3s-killall.sh' ? undefined : killall;

/**
 * K3s's launcher runs the programs that it finds in the default data directory, and else unpacks them under any
 * `--data-dir`, even one that the server ignores.
 * See extract and findDataDir in https://github.com/k3s-io/k3s/blob/main/cmd/k3s/main.go
 */
export function otherDataDirs(node: ClusterNode, { distro, dataDir, globalArgs, ignoredArgs }: Install): string[] {
  if (distro !== 'k3s') return [];
  const named = [...globalArgs, ...ignoredArgs].flatMap((word, at, words) =>
    keyOf(word) === 'data-dir' ? parseFlags(words.slice(at, at + 2), () => false).flags.slice(0, 1) : [],
  );
  return [hostPath(node, '/var/lib/rancher/k3s'), ...named.map(({ value }) => posix.resolve('/', value))].filter(
    (folder) => folder !== dataDir,
  );
}
