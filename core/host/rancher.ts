// What a node's files say of Rancher: whether it provisioned the node, and whether requorum has paused its agent.
import type { ClusterNode } from '../cluster/cluster-file.js';
import { undefinedOn } from '../expected-errors.js';
import { Fault } from '../finding.js';
import type { HostFacts } from './host-facts.js';
import { dropInDir, hostPath } from './layout.js';
import { configEntries } from './settings.js';

export const AGENT_UNIT = 'rancher-system-agent';
export const CONNECTION_FILE = '/var/lib/rancher/agent/rancher2_connection_info.json';
export const ranchersDropIn = (distro: string) => `/etc/rancher/${distro}/config.yaml.d/50-rancher.yaml`;

/** The agent's own fence. It is apart from the service's, which is lifted sooner. */
export const pauseFiles = (node: ClusterNode) => ({
  file: hostPath(node, '/etc/requorum/rancher-paused'),
  dropIn: `${dropInDir(node, AGENT_UNIT)}/requorum-fence.conf`,
});

export function liftCommand(node: ClusterNode): string {
  const { file, dropIn } = pauseFiles(node);
  return `rm -f ${file} ${dropIn} && systemctl daemon-reload && systemctl start ${AGENT_UNIT}`;
}

/** The last value of each setting in Rancher's drop-in. It holds secrets. */
export function ranchersSettings(path: string, text: string): Map<string, string | undefined> {
  const entries = undefinedOn([Fault], () => configEntries({ path, text })) ?? [];
  return new Map(entries.map(([key, values]) => [key, values.at(-1) || undefined]));
}

/** Undefined unless Rancher provisioned the node. Its agent does not show that: since 2.15, imported clusters run it too. */
export function rancherOn(node: ClusterNode, distro: string, facts: HostFacts) {
  const file = hostPath(node, ranchersDropIn(distro));
  const text = facts.read(file);
  const pause = Object.values(pauseFiles(node)).filter((path) => facts.exists(path));
  if (text === undefined) return undefined;
  const settings = ranchersSettings(file, text);
  return {
    file,
    /** The etcd server that Rancher has the others join. */
    isInit: node.role === 'server' && !settings.get('server') && settings.get('disable-etcd') !== 'true',
    /** `partly` is what a power cut, or a person, can leave. */
    paused: pause.length === 2 ? ('yes' as const) : pause.length ? ('partly' as const) : undefined,
  };
}
