// Servers that hold the records of operations, and nothing else. A test file has to put `observe` in the real one's place.
import type { Context } from '../../../activities/session.js';
import type { Cluster, ClusterNode } from '../../../core/cluster/cluster-file.js';
import { error, Fault } from '../../../core/finding.js';
import { nodeOf } from './hosts.js';
import { journalOf, server, surveyed } from './nodes.js';

export interface Stored {
  /** By operation: a Plan, or the text of its file. */
  plans?: Record<string, unknown>;
  /** Further lines of the listing of operations. */
  listing?: string[];
  /** The files that notes-read.sh reports. */
  notes?: Record<string, string>;
  journal?: string[];
  seen?: object;
}

/** The servers cp-1, cp-2 and so on. One that is undefined does not answer. */
export const hosts: (Stored | undefined)[] = [];

const numberOf = ({ name }: ClusterNode) => Number(name.at(-1));

export const clusterOf = (servers: number, agents = 0): Cluster => ({
  name: 'prod',
  disposable: false,
  nodes: Array.from({ length: servers + agents }, (_, at) =>
    nodeOf({ name: `cp-${at + 1}`, host: server(at + 1).peerEndpoint.host, role: at < servers ? 'server' : 'agent' }),
  ),
});

export async function observe(_: unknown, nodes: ClusterNode[]) {
  const reached = nodes.flatMap((node) => {
    const host = hosts[numberOf(node) - 1];
    const journal = journalOf(host?.journal);
    return host ? { node, install: {}, seen: { ...surveyed(numberOf(node)), journal, ...host.seen } } : [];
  });
  const silent = nodes
    .filter((node) => !hosts[numberOf(node) - 1])
    .map((node) => ({ node, problem: error('unreachable', 'it does not answer', '', { node: node.name }) }));
  return { reached, silent, nodes: reached.map(({ seen }) => seen) };
}

async function run({ plans = {}, listing = [], notes = {} }: Stored, script: string, path: string) {
  if (script === 'notes-read')
    return Object.entries(notes)
      .map(([name, text]) => `@${name}\n${btoa(text)}\n`)
      .join('');
  if (script === 'operations') return [...Object.keys(plans).map((id) => `${id}/runs:run`), ...listing].join('\n');
  if (script !== 'read-file') return '';
  const plan = plans[path.split('/').at(-2)!];
  if (!plan) throw new Error('No such file');
  return typeof plan === 'string' ? plan : JSON.stringify(plan);
}

export const contextOf = (localFiles = true) =>
  ({
    localFiles,
    progress: () => undefined,
    signal: new AbortController().signal,
    session: {
      host: (node: ClusterNode) => ({ run: (script, { path }) => run(hosts[numberOf(node) - 1]!, script, path) }),
      scrub: (findings) => findings,
      reset: () => undefined,
    },
  }) as unknown as Context;

/** The errors with which it is refused; none if it is not. */
export const errorsOf = (attempt: Promise<unknown>) =>
  attempt.then(
    () => [],
    (thrown) => {
      if (!(thrown instanceof Fault)) throw thrown;
      return thrown.findings.filter(({ severity }) => severity === 'error');
    },
  );
