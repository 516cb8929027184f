// Fifty drills at once on two workers, of cluster files that all name one lab cluster.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { procFile } from '../dist/lab/processes.js';
import { findEtcd } from '../dist/worker/etcd-programs.js';
import { execute, machine, peakMB, secondsFor, target, withLab, withTemporal } from './support/common.js';

const [DRILLS, WORKERS, SERVERS] = [50, 2, 3];

export const drills = () =>
  withLab({ distro: 'rke2', servers: SERVERS, s3: true }, (lab) =>
    withTemporal(async ({ address, client }) => {
      await Promise.all([lab.servers[0].saveSnapshot({ s3: true }), findEtcd(undefined, console.error)]);
      const cluster = parse(readFileSync(lab.clusterFile, 'utf8'));
      const names = Array.from({ length: DRILLS }, (_, n) => `lab-${n}`);
      mkdirSync(`${lab.dir}/clusters`);
      for (const name of names)
        writeFileSync(`${lab.dir}/clusters/${name}.yaml`, stringify({ ...cluster, name, ...lab.offTheServers() }));
      const workers = await Promise.all(
        Array.from({ length: WORKERS }, (_, n) =>
          machine(`${lab.dir}/home-${n}`, { TEMPORAL_ADDRESS: address }).start(
            'worker',
            '--clusters',
            `${lab.dir}/clusters`,
          ),
        ),
      );

      const most = { connections: 0, etcds: 0 };
      const isScratch = (line) => /^[^\0]*\/etcd\0--name=drill/.test(line) && line.includes(lab.dir);
      const [{ host, ssh }] = cluster.servers;
      const sampler = setInterval(async () => {
        const etcds = readdirSync('/proc').filter((pid) => isScratch(procFile(pid, 'cmdline'))).length;
        const open = await execute('ss', ['-Htn', 'state', 'established', 'dst', `${host}:${ssh.port}`]);
        most.etcds = Math.max(most.etcds, etcds);
        most.connections = Math.max(most.connections, open.split('\n').length - 1);
      }, 250);
      try {
        const drill = (name) =>
          client.workflow.execute('drill', { workflowId: name, taskQueue: 'requorum', args: [{ cluster: name }] });
        let results;
        const seconds = await secondsFor(async () => (results = await Promise.allSettled(names.map(drill))));
        const failed = results.filter(({ status }) => status === 'rejected');
        for (const { reason } of failed.slice(0, 3)) console.error(reason.cause?.message);
        const memory = Math.max(...workers.map(({ pid }) => peakMB(pid)));
        target(`${DRILLS - failed.length} of ${DRILLS} pass, in ${seconds.toFixed(0)} s`, !failed.length);
        const within = (count, each) => count > 0 && count <= each * WORKERS;
        target(`at most ${most.connections} SSH connections to a server, of 4 a worker`, within(most.connections, 4));
        target(`at most ${most.etcds} scratch etcds, of 2 a worker`, within(most.etcds, 2));
        target(`a worker's peak is ${memory} MB, under 400`, memory < 400);
      } finally {
        clearInterval(sampler);
        for (const worker of workers) worker.kill('SIGKILL');
      }
    }),
  );
