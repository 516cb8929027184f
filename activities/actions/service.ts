import * as declared from '../../core/actions/list.js';
import { etcdClusterOf, isMajority, votersOf } from '../../core/etcd/clusters.js';
import { seedOf } from '../../core/plan/plan.js';
import { handOverToSeed, observeServers } from '../steps/etcd-call.js';
import { onHost } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const stopService = onHost(declared.stopService, (step) => step.change('stop', serviceVars(step)));

export const killall = onHost(declared.killall, (step) => step.change('killall', serviceVars(step)));

export const restartService = onHost(declared.restartService, (step) => step.change('restart', serviceVars(step)));

/** A server that is trying to join would do so the moment that its old member goes, so it stops first if it can. */
export const standDown = onHost(declared.standDown, async (step) => {
  const servers = await observeServers(step);
  const states = servers.map(({ seen }) => seen);
  const etcdCluster = etcdClusterOf(states, seedOf(step.operation).name);
  const others = etcdCluster?.servers.filter(({ name }) => name !== step.node.name) ?? [];
  const voters = votersOf(etcdCluster?.members);
  await handOverToSeed(step, step, servers);
  await step.change('stop', { ...serviceVars(step), only_fence: !isMajority(others.length, voters.length) });
});
