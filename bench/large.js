// A restore of a 1 GiB snapshot that only the bucket has.
import { readdirSync, statSync } from 'node:fs';
import { machine, peakMB, secondsFor, target, withLab } from './support/common.js';
import { fillWithGibibyte } from './support/etcd.js';

export const large = () =>
  withLab({ distro: 'rke2', servers: 1, s3: true, pace: 'upstream' }, async (lab) => {
    const [[seed], laptop] = [lab.servers, machine(`${lab.dir}/home`)];
    await fillWithGibibyte(seed);
    const { name, path } = await seed.saveSnapshot({ s3: true });
    const { size } = statSync(path);
    await seed.sh(`rm ${path}`);

    const worker = await laptop.start('serve');
    try {
      const restore = ['run', 'restore-snapshot', '-c', lab.clusterFile, '--set', `snapshot=${name}`];
      // Exit 3: it waits for its approval.
      const before = await secondsFor(() => laptop.cli(...restore).catch(() => undefined));
      const folder = `${seed.dataDir}/server/requorum-staged`;
      const staged = readdirSync(folder).map((file) => statSync(`${folder}/${file}`).size);
      await seed.kubectl('create', 'configmap', 'still-serving');
      const mebibytes = Math.round(size / 2 ** 20);
      const isStaged = size >= 2 ** 30 && staged.includes(size);
      target(`${mebibytes} MiB is on the seed after ${before.toFixed(0)} s, and the API still serves`, isStaged);

      await laptop.json('approve', '-c', 'lab', '--yes');
      target(`the worker's peak is ${peakMB(worker.pid)} MB, under 400`, peakMB(worker.pid) < 400);
    } finally {
      await laptop.cli('serve', '--stop');
    }
  });
