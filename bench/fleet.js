// A hundred cluster files that all name one lab cluster, and then ten more whose server never answers.
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { parse, stringify } from 'yaml';
import { machine, secondsFor, target, withLab } from './support/common.js';

const [CLUSTERS, DEAD] = [100, 10];

export const fleet = () =>
  withLab({ distro: 'rke2', servers: 1, s3: true }, async (lab) => {
    await lab.servers[0].saveSnapshot({ s3: true });
    const cluster = { ...parse(readFileSync(lab.clusterFile, 'utf8')), ...lab.offTheServers() };
    const folder = `${lab.dir}/clusters`;
    const write = (count, prefix, changes) => {
      for (const name of Array.from({ length: count }, (_, n) => `${prefix}-${n}`))
        writeFileSync(`${folder}/${name}.yaml`, stringify({ ...cluster, name, ...changes }));
    };
    async function check() {
      const began = Date.now();
      let rows;
      const command = () => machine(`${lab.dir}/home`).json('fleet', '--clusters', folder);
      const seconds = await secondsFor(async () => ({ clusters: rows } = await command()));
      const live = rows.filter(({ health, restorable }) => health.state === 'serving' && restorable);
      const amiss = rows.filter((row) => row.name.startsWith('live') && !live.includes(row));
      for (const { health, findings } of amiss.slice(0, 5)) console.error(health.summary, findings[0]?.message);
      target(`${live.length} of ${CLUSTERS} serve and are restorable`, !amiss.length);
      const lastLive = (Math.max(...live.map(({ checkedAt }) => Date.parse(checkedAt))) - began) / 1000;
      return { seconds, lastLive, fetched: rows.filter(({ copy }) => Date.parse(copy.provenAt) > began).length };
    }

    mkdirSync(folder);
    write(CLUSTERS, 'live');
    const first = await check();
    console.log(`  the first look proves ${first.fetched} copies, in ${first.seconds.toFixed(1)} s`);
    const proven = await check();
    target(`${CLUSTERS} proven clusters take ${proven.seconds.toFixed(1)} s, under 30`, proven.seconds < 30);
    target(`${proven.fetched} copies are fetched again`, !proven.fetched);

    const [{ host }] = cluster.servers;
    const silent = createServer((socket) => socket.on('error', () => undefined).resume());
    await once(silent.listen(0, host), 'listening');
    // They sort first, where they can hold up the most.
    write(DEAD, 'dead', { servers: [{ host, ssh: { port: silent.address().port } }] });
    const { seconds, lastLive } = await check().finally(() => silent.close());
    // The noise is how far two looks without them differ, or 5% if they happen to agree.
    for (let n = 0; n < DEAD; n++) rmSync(`${folder}/dead-${n}.yaml`);
    const without = [proven.lastLive, (await check()).lastLive];
    const usual = (without[0] + without[1]) / 2;
    const noise = Math.max(Math.abs(without[0] - without[1]), usual / 20);
    const others = without.map((one) => one.toFixed(1)).join(' and ');
    const what = `behind ${DEAD} dead clusters the last live one is known after ${lastLive.toFixed(1)} s, and without them after ${others} s`;
    target(`${what}: no later, within noise; all take ${seconds.toFixed(1)} s`, lastLive <= usual + noise);
  });
