import * as declared from '../../core/actions/list.js';
import { etcdClusterOf, isMajority, votersOf } from '../../core/etcd/clusters.js';
import { seedOf } from '../../core/plan/plan.js';
import { onHost } from '../steps/step.js';
import { handOverToSeed, observeServers } from '../steps/etcd-call.js';
import { serviceVars } from '../steps/vars.js';

/** A server that is trying to join would do so the moment that its old member goes, so it stops first if it can. */
export const standDown = onHost(declared.standDown, async (step) => {
  const servers = await observeServers(step);
  const etcdCluster = etcdClusterOf(
    servers.map(({ seen }) => seen),
    seedOf(step.operation).name,
  );
  const others = etcdCluster?.servers.filter(({ name }) => name !== step.node.name) ?? [];
  const voters = votersOf(etcdCluster?.members);
  await handOverToSeed(step, step, servers);
  await step.change('stop', { ...serviceVars(step), only_fence: !isMajority(others.length, voters.length) });
});
