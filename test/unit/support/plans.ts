import { toBatches } from '../../../core/planner/batches.js';
import { bindSteps } from '../../../core/runbook/bind.js';
import { parseRunbook } from '../../../core/runbook/parse.js';
import type { Operation, Plan, PlannedNode, RunbookRole } from '../../../core/plan/plan.js';
import { nodeOf } from './hosts.js';
import { member, server } from './nodes.js';

export const parse = (text: string) =>
  parseRunbook({ path: 'mine.yaml', text }, { include: () => ({ path: '', text: '' }), resolve: (path) => path });

/** Nodes cp-1, cp-2 and so on, in these parts. */
export const castOf = (parts: RunbookRole[]): PlannedNode[] =>
  parts.map((runbookRole, index) => {
    const { name, nodeName, dataDir, peerEndpoint } = server(index + 1);
    const node = nodeOf({ name, host: peerEndpoint.host, role: runbookRole === 'agent' ? 'agent' : 'server' });
    return { ...node, runbookRole, nodeName, dataDir, peerEndpoint, member: member(index + 1).name };
  });

export function planOf(text: string, parts: RunbookRole[] = ['seed', 'peer', 'peer', 'agent']): Plan {
  const nodes = castOf(parts);
  const cluster = { name: 'prod', disposable: false };
  const operation: Operation = { id: 'op', owner: 'ana', cluster, nodes, fenced: [], changes: true };
  const batches = toBatches(bindSteps(parse(text), { snapshot: 'latest' }, nodes), operation);
  return {
    version: 1,
    runbook: 'mine',
    summary: '',
    inputs: {},
    createdAt: '',
    operation,
    batches,
    costs: [],
    findings: [],
    fingerprints: {},
  };
}

/** SEED and PROPERTY_RUNS widen the search. */
export const seeded = (numRuns: number) => ({
  numRuns: Number(process.env.PROPERTY_RUNS ?? numRuns),
  seed: Number(process.env.SEED ?? 1),
});
