import { error } from '../finding.js';
import { DISTROS } from '../host/distro.js';
import type { Survey } from '../preflight/survey.js';
import { inWords, namesOf, unique } from '../text.js';
import { action, ANY_NODE, DISRUPTS, needs } from './action.js';

/** What is no longer known of a node once its service stops or starts. */
export const RUNNING = ['service', 'etcd', 'data', 'api', 'lease'];

export const onNodes = {
  runsOn: ANY_NODE,
  effects: DISRUPTS,
  runsOnlyOwnScripts: true,
} as const;

export const standDown = action({
  ...onNodes,
  name: 'stand-down',
  summary: 'Lock the service against starting again, hand over etcd leadership, and stop it unless etcd needs its vote',
  gives: () => ['fence: set'],
  takes: RUNNING,
  repeats: 'always',
  timeout: '3m',
});

function apiMeanwhile({ servers, change }: Survey): string {
  if (!change)
    return `The Kubernetes API is down while ${servers.length === 1 ? 'the server is stopped' : 'no server runs'}.`;
  const stopped = [change.leaving?.name, ...change.joining];
  const serving = servers.filter(
    ({ name, runsApi, service }) => runsApi && service.state === 'active' && !stopped.includes(name),
  );
  return serving.length
    ? `The Kubernetes API goes on serving on ${namesOf(serving).join(', ')}.`
    : 'No other server serves the Kubernetes API meanwhile.';
}

const distroOf = ({ reached }: Survey) => inWords(unique(reached.map(({ seen }) => DISTROS[seen.distro].label)));

export const stopService = action({
  ...onNodes,
  name: 'stop-service',
  summary: 'Lock the service against starting, even after a reboot, and stop it',
  gives: () => ['fence: set', 'service: stopped'],
  takes: RUNNING,
  repeats: 'always',
  timeout: '3m',
  costs: (nodes, survey) => `${distroOf(survey)} stops on ${nodes}. ${apiMeanwhile(survey)}`,
  effects: [...DISRUPTS, 'stops'],
});

export const killall = action({
  ...onNodes,
  name: 'killall',
  summary: 'Kill the containers and other processes that still run after the service has stopped',
  needs: () => needs('node', 'fence: set', 'service: stopped'),
  gives: () => ['etcd: down'],
  repeats: 'always',
  timeout: '4m',
  costs: (nodes, { change }) =>
    change?.leaving?.forGood && change.leaving.name === nodes
      ? `All workloads on ${nodes} are killed, and do not restart there.`
      : `All workloads on ${nodes} are killed, and restart afterwards.`,
});

export const restartService = action({
  ...onNodes,
  name: 'restart-service',
  summary: 'Restart the service; its workloads keep running',
  needs: () => needs('node', 'fence: lifted', 'database: current'),
  gives: () => ['service: active'],
  takes: RUNNING,
  timeout: '3m',
  repeats: 'on-resume',
  agentsOnlyWarn: true,
});

export const restartPods = action({
  ...onNodes,
  name: 'restart-pods',
  summary: "Restart the containers of the node's pods, and wait until those that were ready are ready again",
  runsOn: ['agent'],
  needs: () => needs('node', 'approval: given', 'fence: lifted'),
  repeats: 'always',
  timeout: '10m',
  attempts: () => 2,
  costs: () =>
    'The containers of all pods on agents restart, some agents at a time, whatever PodDisruptionBudgets say. A pod that may not restart ends.',
  // Containers are found by the containerd that RKE2 or K3s brings.
  plan(_, { survey }) {
    const remedy = 'Leave out restartPods, and restart its pods afterwards with "kubectl rollout restart".';
    const findings = survey.reached
      .filter(({ seen }) => seen.role === 'agent')
      .filter(({ install: { settings } }) => settings.enabled('docker') || settings.get('container-runtime-endpoint'))
      .map(({ node }) => error('other-runtime', 'it has a container runtime of its own', remedy, { node: node.name }));
    return { findings };
  },
});
