// The two steps that the planner puts around any run that stops a service on nodes that Rancher provisioned.
import type { Expectation } from '../../conditions/index.js';
import { namesOf } from '../../text.js';
import { serversOf } from '../../plan/plan.js';
import { action, ANY_NODE, DISRUPTS } from '../action.js';

const onAnyNode = { runsOn: ANY_NODE, runsOnlyOwnScripts: true, agentsOnlyWarn: true, repeats: 'always' } as const;

export const pauseRancher = action({
  ...onAnyNode,
  name: 'pause-rancher',
  summary: 'Let rancher-system-agent finish its plan, then stop it and lock it against starting, even after a reboot',
  effects: [...DISRUPTS, 'needs-no-undo', 'pauses-rancher'],
  gives: () => ['rancher: paused'],
  // As long as the agent's own installer waits.
  timeout: '5m',
});

export const handBack = action({
  ...onAnyNode,
  name: 'hand-back',
  summary: "Start rancher-system-agent again, unless Rancher's plan would undo this run, and see what it does",
  effects: ['changes', 'needs-no-undo', 'hands-back'],
  gives: () => ['rancher: resumed'],
  timeout: '10m',
  // The agent may restart the service. So the run's last proof is made again after each server, and before the next.
  rewrite(batches, { order }, operation) {
    const servers = namesOf(serversOf(operation));
    const proof = batches.findLast((batch) => batch.conclusive && batch.order < order)?.checks ?? [];
    const onServers = proof.map(({ condition, nodes }): Expectation => {
      return { condition, nodes: nodes.filter((name) => servers.includes(name)) };
    });
    return batches.map((batch) => {
      if (batch.order !== order || !batch.nodes.some((name) => servers.includes(name))) return batch;
      const more = onServers.filter(({ condition }) => !batch.checks.some((own) => own.condition === condition));
      return { ...batch, checks: [...batch.checks, ...more] };
    });
  },
});
