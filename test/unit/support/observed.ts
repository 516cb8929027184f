// Stands in for activities/observe/observe.ts and for the hosts: a test says what is seen, and reads what was done.
import { Session, type Context } from '../../../activities/session.js';
import type { NamedPeer } from '../../../core/cluster/members.js';
import type { ClusterNode } from '../../../core/cluster/cluster-file.js';
import { error } from '../../../core/finding.js';
import type { ReachedNode, SeenNode } from '../../../core/host/observation.js';
import { ForwardFailure } from '../../../remote/host.js';
import { discover, rke2 } from './hosts.js';

const install = discover(rke2());

const fresh = () => ({
  /** The nodes that answer in each round. */
  seen: (() => []) as (round: number) => SeenNode[],
  rounds: 0,
  journal: '',
  /** The addresses at which something listens. */
  listening: [] as string[],
  learners: [] as NamedPeer[],
  /** What a host says when it is given a receipt. */
  answer: 'recorded',
  /** Why etcd refuses a write, if it does. */
  refusal: '',
  /** As `NODE STEP`. */
  receipts: [] as string[],
  /** What the members were told to do, as `NODE VERB ARGUMENTS`. */
  changes: [] as string[],
});

export const world = fresh();
export function resetWorld() {
  Object.assign(world, fresh());
  context.session.reset();
  context.session.receipts.clear();
}

export async function observe(_session: unknown, targets: ClusterNode[]) {
  const all = structuredClone(world.seen(world.rounds++));
  const reached = targets.flatMap((node) =>
    all.filter(({ name }) => name === node.name).map((seen) => ({ node, install, seen })),
  );
  const silent = targets
    .filter((node) => !all.some(({ name }) => name === node.name))
    .map((node) => ({ node, problem: error('unreachable', 'no answer', 'Bring it back.', { node: node.name }) }));
  const nodes = [...reached.map(({ seen }) => seen), ...silent.map(({ node, problem }) => ({ ...node, problem }))];
  return { nodes, reached, silent };
}

export async function askEtcd(_session: unknown, { node }: ReachedNode, use: (member: unknown) => Promise<unknown>) {
  const note = (...words: string[]) => void world.changes.push([node.name, ...words].join(' '));
  return use({
    async put(key: string, value: string) {
      if (world.refusal) throw new Error(world.refusal);
      note('put', key, value);
    },
    async promote(isMeant: (learner: NamedPeer) => boolean) {
      for (const { name } of world.learners.filter(isMeant)) note('promote', name);
    },
  });
}

const record = (name: string, value: string) => `@${name}\n${btoa(value)}\n`;

const hostOf = ({ name }: ClusterNode) => ({
  async run(script: string, { step }: { step?: string }) {
    if (script === 'logs') return record('journal', world.journal);
    if (script !== 'verified') throw new Error(`${script} was run on ${name}`);
    if (world.answer === 'recorded') world.receipts.push(`${name} ${step}`);
    return record('answer', world.answer);
  },
  async forward(to: { host: string; port: number }) {
    if (!world.listening.includes(to.host)) throw new ForwardFailure(to, 'Connection refused');
    return { destroy: () => undefined };
  },
});

export const context = {
  session: Object.assign(new Session(), { host: hostOf }),
  signal: new AbortController().signal,
  progress: () => undefined,
} as unknown as Context;
