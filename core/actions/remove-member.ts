import { z } from 'zod';
import { does } from '../effects.js';
import { action, DISRUPTS, needs, type OrderProblem } from './action.js';

export const removeMember = action({
  name: 'remove-member',
  summary: 'Move leadership away from the member, and remove it from etcd',
  inputs: z.strictObject({ server: z.string().min(1).describe("A server's name, or a member's name or id") }),
  effects: [...DISRUPTS, 'removes-member'],
  runsOn: ['seed'],
  timeout: '2m',
  runsOnlyOwnScripts: true,

  needs: () => needs('node', 'approval: given', 'etcd: voter'),
  gives: () => ['member: removed'],
  implies: ({ step, nodes }) => ({
    nodes: nodes.filter(({ name }) => name === step.with.server),
    holds: 'member: absent',
    ends: 'database: current',
  }),
  order({ step, nodes, before, after }, known) {
    const problems: OrderProblem[] = nodes
      .filter((node) => node.name === step.with.server && !known.before(node).includes('fence: set'))
      .map(({ name }) => ({
        message: `removes ${name}, which could then rejoin or start a second cluster`,
        remedy: 'Put it after a step on that server that uses: stand-down.',
      }));
    if ([...before, ...after].some(does('removes-member', 'resets', 'undoes')))
      problems.push({
        message: 'is not the only step that ends a membership',
        remedy: 'Give it a runbook of its own.',
      });
    return problems;
  },

  scope: (step) => ({ live: { leaving: step.with.server, joining: [] } }),
});
