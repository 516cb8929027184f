import { campOf, isMajority, votersOf } from '../../core/diagnosis/camps.js';
import { seedOf } from '../../core/runbook/plan.js';
import type { HostAction } from '../steps/step.js';
import { handOverToSeed, observeServers } from '../steps/etcd-call.js';
import { serviceVars } from '../steps/vars.js';

/** A server that is trying to join would do so the moment that its old member goes, so it stops first if it can. */
export const standDown: HostAction<'stand-down'> = async (step) => {
  const servers = await observeServers(step);
  const camp = campOf(
    servers.map(({ seen }) => seen),
    seedOf(step.operation).name,
  );
  const others = camp?.servers.filter(({ name }) => name !== step.node.name) ?? [];
  const voters = votersOf(camp?.members);
  await handOverToSeed(step, step, servers);
  await step.change('stop', { ...serviceVars(step), only_fence: !isMajority(others.length, voters.length) });
};
