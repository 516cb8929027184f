// A restore of a 1 GiB snapshot that only the bucket has.
import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import pMap from 'p-map';
import { machine, peakMB, secondsFor, target, withLab } from './support/common.js';
import { etcdOf } from './support/etcd.js';
import { watchOutage } from './support/observer.js';

const [KEYS, BYTES] = [33_000, 32_000];

export const large = () =>
  withLab({ distro: 'rke2', servers: 1, s3: true, pace: 'upstream' }, async (lab) => {
    const [[seed], laptop] = [lab.servers, machine(`${lab.dir}/home`)];
    const [etcd, value] = [await etcdOf(seed), randomBytes(BYTES)];
    await pMap([...Array(KEYS).keys()], (n) => etcd.put(`/bench/${n}`).value(value), { concurrency: 16 });
    etcd.close();
    const { name, path } = await seed.saveSnapshot({ s3: true });
    const { size } = statSync(path);
    await seed.sh(`rm ${path}`);

    const worker = await laptop.start('serve');
    try {
      const { times } = await watchOutage(lab);
      const restore = ['run', 'restore-snapshot', '-c', lab.clusterFile, '--set', `snapshot=${name}`];
      // Exit 3: it waits for its approval.
      const before = await secondsFor(() => laptop.cli(...restore).catch(() => undefined));
      const folder = `${seed.dataDir}/server/requorum-staged`;
      const staged = readdirSync(folder).map((file) => statSync(`${folder}/${file}`).size);
      await seed.kubectl('create', 'configmap', 'still-serving');
      const mebibytes = Math.round(size / 2 ** 20);
      const isStaged = size >= 2 ** 30 && staged.includes(size);
      target(`${mebibytes} MiB is on the seed after ${before.toFixed(0)} s, and the API still serves`, isStaged);

      const { steps } = await laptop.json('approve', '-c', 'lab', '--yes');
      const { startedAt, endedAt } = steps.find(({ id }) => id === 'reset');
      const reset = (Date.parse(endedAt) - Date.parse(startedAt)) / 1000;
      console.log(
        `  API back after ${(await times).api.toFixed(0)} s; the reset and its proof took ${reset.toFixed(0)} s`,
      );
      target(`the worker's peak is ${peakMB(worker.pid)} MB, under 400`, peakMB(worker.pid) < 400);
    } finally {
      await laptop.cli('serve', '--stop');
    }
  });
