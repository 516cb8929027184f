// What requorum itself takes: for each step of a run, and for its quick commands.
import { statSync, writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { machine, median, secondsFor, spread, target, withLab } from './support/common.js';
import { farAway } from './support/far.js';

const STEPS = 15;

export const overhead = () =>
  withLab({ distro: 'rke2', servers: 3, pace: 'upstream' }, async (lab) => {
    const [{ clusterFile }, laptop] = [await farAway(lab), machine(`${lab.dir}/home`)];
    for (const [args, limit] of [
      [['--help'], 0.4],
      [['validate', clusterFile], 0.4],
      [['doctor', '-c', clusterFile], 3],
    ]) {
      const seconds = [];
      while (seconds.length < 7) seconds.push(await secondsFor(() => laptop.cli(...args)));
      target(`${args[0]}: ${spread(seconds, 2)}, under ${limit}`, median(seconds) < limit);
    }

    // Each step only leaves a file on every server, so the time from one to the next is all ours.
    const steps = Array.from({ length: STEPS + 1 }, (_, n) => ({
      ...{ id: `step-${n}`, uses: 'shell', nodes: 'servers', parallel: 'all', expect: { etcd: 'healthy' } },
      with: { run: ': >"$AT"', env: { AT: `${lab.dir}/step-${n}` } },
    }));
    writeFileSync(`${lab.dir}/idle.yaml`, stringify({ version: 1, name: 'idle', steps }));
    await laptop
      .cli('run', `${lab.dir}/idle.yaml`, '-c', clusterFile, '--yes')
      .finally(() => laptop.cli('serve', '--stop'));
    const moments = steps.map((step) => statSync(step.with.env.AT).mtimeMs / 1000);
    const seconds = moments.slice(1).map((at, n) => at - moments[n]);
    target(`a step on three servers, with its check: ${spread(seconds, 2)}, under 1`, median(seconds) < 1);
  });
