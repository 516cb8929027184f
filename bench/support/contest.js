// Contenders restore one cluster in turn, at upstream's pace and 50 ms away.
import { setTimeout as sleep } from 'node:timers/promises';
import { documented, floor } from './by-hand.js';
import { machine } from './common.js';
import { farAway } from './far.js';
import { atMost, estimate, meanOf, ratioOf, shown } from './interval.js';
import { installClocks, watchOutage } from './observer.js';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

/** Runs the rounds, and prints the targets. `mbits` is the link's rate from the approval on. */
export async function contest(lab, { withDocumented = false, mbits = Infinity } = {}) {
  const { cluster, clusterFile, link } = await farAway(lab);
  const [[seed], laptop] = [lab.servers, machine(`${lab.dir}/home`)];
  const { name, path } = await seed.saveSnapshot();
  await installClocks(lab);

  const contenders = Object.entries({
    floor: { restore: ({ apiBack }) => hurried(lab, floor(lab, cluster, path), apiBack()) },
    requorum: {
      async prepare() {
        const inputs = ['--set', `snapshot=${name}`, '--set', `seed=${seed.name}`];
        // It exits 3, since it waits for its approval.
        await laptop.cli('run', 'restore-snapshot', '-c', clusterFile, ...inputs).catch((thrown) => {
          if (thrown.code !== 3) throw thrown;
        });
      },
      restore: () => laptop.json('approve', '-c', cluster.name, '--yes'),
    },
    ...(withDocumented && { documented: { restore: () => documented(lab, cluster, path) } }),
  });
  const times = Object.fromEntries(contenders.map(([who]) => [who, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const turn of contenders.keys()) {
      const [who, { prepare, restore }] = contenders[(round + turn) % contenders.length];
      try {
        await seed.etcdctl('put', '/bench/lost', who);
        link.mbits = Infinity;
        await prepare?.();
        // What the last contender wrote must not reach the disk in this one's time.
        await seed.sh('sync');
        link.mbits = mbits;
        const watch = await watchOutage(lab);
        const [timed, run] = await Promise.all([watch.times, restore(watch)]);
        if (await seed.etcdctl('get', '/bench/lost')) throw new Error(`${who} did not restore the snapshot`);
        if (run) timed.between = await betweenJobs(seed, run);
        console.error(
          `    ${who}:`,
          Object.entries(timed)
            .map(([what, s]) => `${what} ${s.toFixed(2)}`)
            .join(', '),
        );
        times[who].push(timed);
      } finally {
        // As on the day, each restore has a worker that has done none before.
        if (prepare) await laptop.cli('serve', '--stop');
      }
      await lab.waitHealthy();
    }
  }
  report(times);
}

/** The floor is timed only up to the API's return, so its learners then need not wait for their promotion. */
async function hurried({ servers: [seed, ...peers] }, restoring, apiBack) {
  let isOver = !peers.length;
  async function promote() {
    for (await apiBack; !isOver; await sleep(500)) {
      const learner = (await seed.members().catch(() => [])).find(({ isLearner, name }) => isLearner && name);
      // etcd refuses until the learner has caught up.
      if (learner) await seed.etcdctl('member', 'promote', learner.id).catch(() => undefined);
    }
  }
  await Promise.all([restoring.finally(() => (isOver = true)), promote()]);
}

/** The time from the stop to the start in which no job ran on the seed, by the receipts on its disk. */
async function betweenJobs(seed, { operation }) {
  const receipts = 'stop/done killall/begun killall/done reset/begun reset/done restart/begun';
  const folder = seed.path(`/var/lib/requorum/operations/${operation}`);
  const { stdout } = await seed.sh(`cd ${folder} && stat -c %.3Y ${receipts}`);
  return stdout
    .trim()
    .split('\n')
    .reduce((sum, at, n) => sum + (n % 2 ? +at : -at), 0);
}

const ROWS = {
  api: 'API back, as timed',
  killall: '  the killall script',
  waits: '  the reset, and etcd starting',
  apiServer: '  the API server starting',
  own: "  the contender's own time",
  between: '    of that, between the jobs',
};

function report(times) {
  const all = (who, measure) => times[who].map((one) => one[measure]);
  for (const who in times) {
    console.log(`  ${who}`);
    const rows = { ...ROWS, ...(who !== 'floor' && times.documented && { redundant: 'fully redundant, as timed' }) };
    for (const [measure, label] of Object.entries(rows))
      if (all(who, measure).some(Boolean))
        console.log(`    ${label.padEnd(31)} ${shown(meanOf(all(who, measure)), 's')}`);
  }
  console.log(`  API back, as timed: ${shown(ratioOf(all('requorum', 'api'), all('floor', 'api')), '× floor')}`);

  // etcd's election and the next poll take a random time, whoever has started it. So each gets the mean of all rounds.
  const waits = Object.keys(times).flatMap((who) => all(who, 'waits'));
  const rest = (who, measure) => times[who].map((one) => one[measure] - one.waits);
  const against = (other, measure) =>
    estimate(
      (wait, ours, theirs) => (wait + ours) / (wait + theirs),
      waits,
      rest('requorum', measure),
      rest(other, measure),
    );
  const share = estimate(
    (wait, own, theirs) => own / (wait + theirs),
    waits,
    all('requorum', 'own'),
    rest('floor', 'api'),
  );
  atMost('API back', against('floor', 'api'), 1.1, '× floor');
  atMost("requorum's own time", share, 0.1, '× floor');
  if (times.documented) atMost('fully redundant', against('documented', 'redundant'), 0.6, '× documented');
}
