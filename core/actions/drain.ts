import { etcdClustersOf, mainEtcdCluster } from '../etcd/clusters.js';
import { alarmsOf, viewOf } from '../host/observation.js';
import { action, needs } from './action.js';
import { onNodes } from './service.js';

export const drain = action({
  ...onNodes,
  name: 'drain',
  summary: 'Cordon the Node and evict its pods, as PodDisruptionBudgets allow',
  effects: ['changes', 'cordons'],
  timeout: '5m',
  needs: () => needs('node', 'approval: given'),
  // An eviction is a write through an API server. The repair must not wait for what only it can bring back.
  plan(_, { survey: { servers, change } }) {
    const etcdCluster = change?.etcdCluster ?? mainEtcdCluster(etcdClustersOf(servers));
    const hasApi = servers.some(
      (one) =>
        one.runsApi &&
        one.service.state === 'active' &&
        one.name !== change?.leaving?.name &&
        (!one.runsEtcd || etcdCluster?.servers.includes(one)),
    );
    const hasAlarm = etcdCluster?.servers.some((one) => alarmsOf(viewOf(one)).length);
    if (etcdCluster && hasApi && !hasAlarm) return { costs: [] };
    const skip = etcdCluster && hasApi ? 'etcd has an alarm, and takes no writes' : 'no other API server serves';
    return { skip, costs: [`No pod is evicted first, since ${skip}.`] };
  },
  costs: (nodes) =>
    `Pods on ${nodes} are first evicted, and lose their emptyDir volumes. Those of DaemonSets, and those with no controller, stay.`,
});

export const uncordon = action({
  ...onNodes,
  name: 'uncordon',
  summary: 'Let the Node take pods again, if a drain has cordoned it',
  effects: ['changes'],
  timeout: '2m',
});
