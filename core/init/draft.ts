import { Document, visit } from 'yaml';
import type { Finding } from '../finding.js';
import { plainMessage } from '../yaml-source.js';
import { clusterFileSchema, NAME } from '../cluster/cluster-file.js';
import { sshSettings, type SshSettings } from '../cluster/ssh-settings.js';

export interface DraftNode {
  name?: string;
  host: string;
  ssh: SshSettings;
  paths?: { root: string };
}

/** What `init` has found out. No field of it can hold a secret. */
export interface Draft {
  name: string;
  servers: DraftNode[];
  agents: DraftNode[];
  findings: Finding[];
}

/** Why a cluster file cannot have these settings, if it cannot. */
export function sshProblem(settings: Record<string, unknown>): string | undefined {
  if (Object.values(settings).some((value) => typeof value === 'string' && /^-|[\p{C}\p{Zl}\p{Zp}]/u.test(value)))
    return 'must not begin with a dash, or hold a line break or another control character';
  // A colon before an @ begins a password, unless it is the port of an earlier hop.
  if (typeof settings.jump === 'string' && /:(?!\d+,)[^@]*@/.test(settings.jump)) return 'must be [USER@]HOST[:PORT]';
  return sshSettings.safeParse(settings, { error: plainMessage }).error?.issues[0]?.message;
}

/** A name that adds nothing, or that a cluster file does not allow, is left out. */
export function draftNode({ name = '', host, ssh }: DraftNode, refuse: (problem: string) => Error): DraftNode {
  if (!clusterFileSchema.shape.servers.safeParse([host]).success) throw refuse('is not a host name or an address');
  return { name: name !== host && NAME.test(name) ? name : undefined, host, ssh };
}

/** The text, changed as far as needed to be a valid cluster name. */
export const asName = (text: string) =>
  text
    .replace(/[^\w.-]+/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, 63) || 'cluster';

/** The cluster file. Settings on which all nodes agree are written once. */
export function formatDraft({ name, servers, agents }: Draft, schemaUrl: string): string {
  const nodes = [...servers, ...agents];
  const settingsOf = ({ ssh }: DraftNode) => Object.entries(ssh) as [keyof SshSettings, unknown][];
  const shared = nodes
    .slice(0, 1)
    .flatMap(settingsOf)
    .filter(([key, value]) => nodes.every(({ ssh }) => ssh[key] === value));
  const under = (settings: [string, unknown][]) => (settings.length ? Object.fromEntries(settings) : undefined);
  const entry = (node: DraftNode) => {
    const ssh = under(settingsOf(node).filter(([key]) => !shared.some(([one]) => one === key)));
    return node.name || ssh || node.paths ? { ...node, ssh } : node.host;
  };
  const file = { name, ssh: under(shared), servers: servers.map(entry), agents: agents[0] && agents.map(entry) };
  // Other tools read YAML 1.1, in which a host named "no" is false.
  const document = new Document(file, { compat: 'yaml-1.1' });
  visit(document, { Map: (key, map) => void (map.flow = typeof key === 'number') });
  return `# yaml-language-server: $schema=${schemaUrl}\n${document.toString({ lineWidth: 0 })}`;
}
