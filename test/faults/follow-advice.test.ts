// Seeded incidents in the lab: faults at random steps of a runbook, an operator who does as told, and a judge.
import { expect, onTestFinished, test } from 'vitest';
import { startLab, type LabHost } from '../../dist/lab/index.js';
import { lacksMachineLab } from '../support/cluster.js';
import { Judge } from './follow/judge.js';
import { newOperator, OnCall } from './follow/on-call.js';
import type { Inputs, Stage } from './follow/scene.js';
import { chooseSeeds, drawn } from './follow/seeds.js';

const skip = lacksMachineLab('following the advice in the lab');

const commandFor = (runbook: string, cluster: string, inputs: Inputs = {}) =>
  [`requorum run ${runbook} -c ${cluster}`, ...Object.entries(inputs).map((pair) => pair.join('='))].join(' --set ');

async function journalOf(host: LabHost) {
  const script = `journalctl -u ${host.unit} -n 25 --no-pager -o cat | cut -c -400`;
  return `${host.name}:\n${host.isOn ? (await host.sh(script, { check: false })).stdout : 'off'}`;
}

for (const seed of chooseSeeds(process.env)) {
  const { runbook, entry, strikes, distro, pick } = drawn(seed);
  const title = `${seed} on ${distro}: ${strikes.map(({ fault }) => fault).join(', then ')}`;

  test(title, { skip, timeout: 1_500_000 }, async () => {
    const began = Date.now();
    const tell = (line: string) =>
      void process.stdout.write(`${seed} ${String(Math.round((Date.now() - began) / 1000)).padStart(4)} s  ${line}\n`);
    const [judge, operator] = [new Judge(), newOperator()];
    const stage: Stage = {
      distro,
      pick,
      operator,
      write: (host) => judge.write(host),
      async startLab(options) {
        const lab = await startLab({ distro, kind: 'machine', fillableDisks: true, ...options });
        onTestFinished(() => lab.stop(), 120_000);
        return lab;
      },
      async run(name, { clusterFile: cluster, servers }, inputs) {
        const person = new OnCall(operator, { cluster, servers }, judge, [], tell);
        await person.type(commandFor(name, cluster, inputs));
        expect(person.finished, person.transcript).toBe(true);
      },
    };
    const scene = await entry.prepare(stage);
    const person = new OnCall(operator, scene, judge, strikes, tell);
    const stopWriting = judge.keepWriting(scene.servers);

    try {
      await person.seeThrough(commandFor(runbook, scene.cluster, scene.inputs)).finally(stopWriting);
      const { complaints, members, keys } = await judge.verdict(scene.servers, scene.mayStayOut);
      expect(complaints).toEqual([]);
      await scene.expect?.({ finished: person.finished, members, keys });
      const kept = `${keys.length} writes kept, of ${judge.writes.length} acknowledged`;
      tell(`passed: ${person.struck.join(', ')}; ${person.advised.length} commands; ${kept}`);
    } catch (error) {
      tell(`failed: ${error.message}\nTo repeat it: FOLLOW_SEEDS=${seed}\n${person.transcript}`);
      tell((await Promise.all(scene.servers.map(journalOf))).join('\n'));
      throw error;
    }
  });
}
