// The scenes of the two Rancher runbooks. The faults strike the cluster that Rancher moves to.
import { cpSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { World } from '../../scenarios/support/rancher/world.js';
import type { Operator } from '../../support/operator.js';
import type { Scene, Stage } from './scene.js';

async function rancher({ distro, write }: Stage) {
  const world = new World();
  onTestFinished(() => world.stop(), 120_000);
  await world.start();
  const next = await world.newCluster('next', distro);
  await write(next.lab.servers[0]);
  function equip({ home, env }: Operator) {
    cpSync(`${world.engineer.home}/clusters`, `${home}/clusters`, { recursive: true });
    env.RANCHER_ENCRYPTION_CONFIG = world.key;
    env.RANCHER_VALUES = 'hostname: localhost\n';
  }
  return { world, next, scene: { cluster: 'next', servers: next.lab.servers, equip } };
}

export async function migration(stage: Stage): Promise<Scene> {
  const { world, next, scene } = await rancher(stage);
  const { backup, repo } = world;
  return {
    ...scene,
    inputs: {
      backup,
      downstream: 'shop',
      previous: 'shop',
      rancherRepo: repo,
      certManagerRepo: repo,
      backupRepo: repo,
    },
    beforeApproval(findings) {
      if (findings.some(({ code }) => code === 'switch-dns')) world.door.leadsTo = next;
    },
    async expect({ finished }) {
      expect([await world.old.runsRancher(), await next.runsRancher()], 'who runs').toEqual([!finished, finished]);
      await world.expectApplied(finished ? next : world.old);
    },
  };
}

export async function repair(stage: Stage): Promise<Scene> {
  const { world, next, scene } = await rancher(stage);
  world.downstream.works.fleet = false;
  await world.migrateByHand(next);
  world.door.leadsTo = next;
  return {
    ...scene,
    inputs: { downstream: 'shop' },
    expect: ({ finished }) => finished && world.expectApplied(next),
  };
}
