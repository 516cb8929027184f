import { parseEndpoint } from '../../cluster/network.js';
import { does } from '../../effects.js';
import { withoutNodes } from '../../plan/plan.js';
import { inWords, namesOf } from '../../text.js';
import { action, needs } from '../action.js';
import { onNodes, RUNNING } from '../service.js';

const onAgents = { ...onNodes, runsOn: ['agent'], timeout: '3m', agentsOnlyWarn: true } as const;

export const pointAgent = action({
  ...onAgents,
  name: 'point-agent',
  summary: "Give the agent the seed's address, unless its own leads to these servers, and restart it",
  needs: () => [...needs('node', 'approval: given', 'fence: lifted'), ...needs('seed', 'etcd: voter')],
  gives: () => ['service: active'],
  takes: RUNNING,
  repeats: 'on-resume',
  plan({ nodes = [] }, { survey }) {
    const agents = survey.reached.filter(({ node }) => namesOf(nodes).includes(node.name));
    const called = new Set(agents.flatMap(({ install }) => parseEndpoint(install.join.server ?? '')?.host ?? []));
    const names = inWords(namesOf(nodes), 6);
    return {
      costs: [
        `The agents restart, and their workloads keep running: ${names}. Unless ${inWords([...called], 4) || 'their join address'} then leads to the new servers, they get the address of ${survey.seed}.`,
      ],
    };
  },
});

export const putBackAgent = action({
  ...onAgents,
  name: 'put-back-agent',
  summary: 'Give the agent the join address that it had before a rebuild',
  effects: ['changes', 'needs-no-undo'],
  needs: () => needs('node', 'approval: given'),
  plan: (_, { choices }) => ({ skip: choices.undo?.otherCluster ? undefined : 'the operation moved no agent' }),
  // The cluster that comes back is not theirs. One that joined it after a restart would end all its pods.
  rewrite: (batches, { order, nodes = [] }) => [
    ...batches.filter((batch) => batch.order <= order),
    ...withoutNodes(
      batches.filter((batch) => batch.order > order && !does('hands-back')(batch)),
      namesOf(nodes),
      'they are of the cluster that is set aside',
    ),
    ...batches.filter((batch) => batch.order > order && does('hands-back')(batch)),
  ],
});
