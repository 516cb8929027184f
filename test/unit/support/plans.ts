import { finallyBatches, toBatches } from '../../../core/planner/batches.js';
import { bindSteps } from '../../../core/runbook/bind.js';
import { parseRunbook, type Runbook } from '../../../core/runbook/parse.js';
import {
  PLAN_VERSION,
  type Operation,
  type Plan,
  type PlannedNode,
  type RunbookRole,
} from '../../../core/plan/plan.js';
import { nodeOf } from './hosts.js';
import { member, server } from './nodes.js';

const parsed = new Map<string, Runbook>();

/** Each text is parsed once, since that takes as long as planning it. */
export function parse(text: string): Runbook {
  const files = { include: () => ({ path: '', text: '' }), resolve: (path: string) => path };
  if (!parsed.has(text)) parsed.set(text, parseRunbook({ path: 'mine.yaml', text }, files));
  return structuredClone(parsed.get(text)!);
}

/** Nodes cp-1, cp-2 and so on, in these roles. */
export const nodesIn = (roles: RunbookRole[]): PlannedNode[] =>
  roles.map((runbookRole, index) => {
    const { name, nodeName, dataDir, peerEndpoint } = server(index + 1);
    const node = nodeOf({ name, host: peerEndpoint.host, role: runbookRole === 'agent' ? 'agent' : 'server' });
    return { ...node, runbookRole, nodeName, dataDir, peerEndpoint, member: member(index + 1).name };
  });

export function planOf(text: string, roles: RunbookRole[] = ['seed', 'peer', 'peer', 'agent']): Plan {
  const nodes = nodesIn(roles);
  const cluster = { name: 'prod', disposable: false, nodes: [] };
  const operation: Operation = { id: 'op', owner: 'ana', cluster, nodes, fenced: [], changes: true };
  const steps = bindSteps(parse(text), { snapshot: 'latest' }, nodes).map((step) =>
    step.uses === 'tidy-nodes' ? { ...step, planned: { nodes: [], passwords: [], removals: true } } : step,
  );
  const last = bindSteps({ steps: parse(text).finally ?? [] }, {}, nodes);
  const batches = [...toBatches(steps, operation), ...finallyBatches(last, steps.length, operation)];
  return {
    version: PLAN_VERSION,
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
