// How long after a killed worker's return the next step begins on the host.
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { waitFor } from '../dist/lab/index.js';
import { machine, spread, target, withLab, withTemporal } from './support/common.js';

const SAMPLES = 5;

/** Each step leaves a file on the host as it begins, and then waits to be let go. */
function writeRunbook(dir) {
  const steps = Array.from({ length: SAMPLES + 1 }, (_, n) => ({
    id: `step-${n}`,
    uses: 'shell',
    with: { run: 'echo began >>"$AT.began"; until [ -e "$AT.go" ]; do sleep 0.02; done', env: { AT: `${dir}/${n}` } },
  }));
  writeFileSync(`${dir}/held.yaml`, stringify({ version: 1, name: 'held', steps }));
}

/** `command` starts the worker. It comes back at once, which is the worst case: Temporal has yet to miss the old one. */
async function measure(lab, command, variables) {
  const dir = mkdtempSync(`${lab.dir}/bench-`);
  writeRunbook(dir);
  const host = machine(`${dir}/home`, variables);
  const start = () => host.start(command, '--runbooks', dir);
  const began = (n) =>
    waitFor(`step ${n}`, () => existsSync(`${dir}/${n}.began`) && statSync(`${dir}/${n}.began`).mtimeMs);
  const letGo = (n) => writeFileSync(`${dir}/${n}.go`, '');

  let worker = await start();
  try {
    const { id } = await host.json('run', 'held', '-c', lab.clusterFile, '--yes', '--detach');
    await began(0);

    const seconds = [];
    for (let n = 0; n < SAMPLES; n++) {
      worker.kill('SIGKILL');
      await once(worker, 'exit');
      letGo(n);
      const returned = Date.now();
      worker = await start();
      seconds.push(((await began(n + 1)) - returned) / 1000);
      if (readFileSync(`${dir}/${n}.began`, 'utf8') !== 'began\n') throw new Error(`Step ${n} ran twice`);
    }
    letGo(SAMPLES);
    await host.cli('watch', id);
    return seconds;
  } finally {
    await host.cli('serve', '--stop');
    worker.kill('SIGKILL');
  }
}

export const recovery = () =>
  withLab({ distro: 'rke2', servers: 1 }, async (lab) => {
    const results = {
      serve: await measure(lab, 'serve', {}),
      worker: await withTemporal(({ address }) => measure(lab, 'worker', { TEMPORAL_ADDRESS: address })),
    };
    for (const [name, seconds] of Object.entries(results))
      target(`requorum ${name}: ${spread(seconds)}, never above 10`, Math.max(...seconds) <= 10);
  });
