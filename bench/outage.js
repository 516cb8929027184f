// Three contenders restore one cluster in turn, at upstream's pace and 50 ms away.
import { statSync } from 'node:fs';
import { documented, floor } from './support/by-hand.js';
import { machine, median, spread, target, withLab } from './support/common.js';
import { farAway } from './support/far.js';
import { watchOutage } from './support/observer.js';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

const outage = (servers) =>
  withLab({ distro: 'rke2', servers, pace: 'upstream' }, async (lab) => {
    const { cluster, clusterFile } = await farAway(lab);
    const [[seed], laptop] = [lab.servers, machine(`${lab.dir}/home`)];
    const { name, path } = await seed.saveSnapshot();
    const restore = ['run', 'restore-snapshot', '-c', clusterFile, '--set', `snapshot=${name}`, '--yes'];
    const contenders = Object.entries({
      documented: () => documented(lab, cluster, path),
      floor: () => floor(lab, cluster, path),
      requorum: () => laptop.json(...restore, '--set', `seed=${seed.name}`),
    });
    const times = Object.fromEntries(contenders.map(([who]) => [who, []]));
    const shares = [];
    try {
      for (let round = 0; round < ROUNDS; round++) {
        for (const turn of contenders.keys()) {
          const [who, restoreIt] = contenders[(round + turn) % contenders.length];
          await seed.etcdctl('put', '/bench/lost', who);
          const [timed, run] = await Promise.all([(await watchOutage(lab)).times, restoreIt()]);
          if (await seed.etcdctl('get', '/bench/lost')) throw new Error(`${who} did not restore the snapshot`);
          console.error(`    ${who}: ${timed.api.toFixed(1)} s, ${timed.redundant.toFixed(1)} s`);
          times[who].push(timed);
          if (run) shares.push(sharesOf(seed, run, timed.api));
          await lab.waitHealthy();
        }
      }
    } finally {
      await laptop.cli('serve', '--stop');
    }

    const all = (who, measure) => times[who].map((one) => one[measure]);
    for (const who in times)
      console.log(
        `  ${who.padEnd(10)} API back ${spread(all(who, 'api'))}; redundant ${spread(all(who, 'redundant'))}`,
      );
    for (const name in shares[0]) console.log(`    ${name.padEnd(18)} ${spread(shares.map((one) => one[name]))}`);
    for (const [measure, other, limit] of [
      ['api', 'floor', 1.2],
      ['api', 'documented', 1],
      ['redundant', 'documented', 0.8],
    ]) {
      const ratio = median(all('requorum', measure)) / median(all(other, measure));
      target(`${measure}: ${ratio.toFixed(2)} × ${other}, at most ${limit}`, ratio <= limit);
    }
  });

/** Where the time goes from the stop to the first write, by the receipts on the seed's disk. */
function sharesOf(seed, { operation }, api) {
  const at = (receipt) => statSync(seed.path(`/var/lib/requorum/operations/${operation}/${receipt}`)).mtimeMs / 1000;
  const job = (step) => at(`${step}/done`) - at(`${step}/begun`);
  const whole = at('restart/begun') - at('stop/done');
  const [killall, reset] = [job('killall'), job('reset')];
  return { killall, reset, 'stop and start': api - whole, 'between the jobs': whole - killall - reset };
}

export const threeServers = () => outage(3);
export const fiveServers = () => outage(5);
