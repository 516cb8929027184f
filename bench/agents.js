// A whole restore of a cluster with a thousand simulated agents.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { machine, peakMB, secondsFor, target, withLab, withTemporal } from './support/common.js';
import { etcdOf } from './support/etcd.js';
import { simulateAgents } from './support/simulated-agents.js';

const AGENTS = Number(process.env.BENCH_AGENTS ?? 1000);

export const agents = () =>
  withLab({ distro: 'rke2', servers: 1, agents: 1 }, (lab) =>
    withTemporal(async ({ address, client }) => {
      const [seed] = lab.servers;
      const restarted = [];
      let etcd;
      const simulated = await simulateAgents(lab.agents[0], AGENTS, async (name) => {
        restarted.push(name);
        const leases = await (etcd ??= etcdOf(seed));
        const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name } };
        await leases.put(`/registry/leases/kube-node-lease/${name}`).value(JSON.stringify(lease));
      });
      const cluster = parse(readFileSync(lab.clusterFile, 'utf8'));
      const [{ paths }] = cluster.agents;
      cluster.agents.push(...simulated.agents.map((agent) => ({ ...agent, paths })));
      appendFileSync(cluster.ssh.knownHostsFile, simulated.knownHost);
      const host = machine(`${lab.dir}/home`, { TEMPORAL_ADDRESS: address });
      writeFileSync(`${lab.dir}/lab.yaml`, stringify(cluster, { aliasDuplicateObjects: false }));
      await seed.saveSnapshot();

      const worker = await host.start('worker', '--clusters', lab.dir);
      try {
        const restore = ['run', 'restore-snapshot', '-c', 'lab', '--set', 'snapshot=latest', '--yes'];
        let run;
        const seconds = await secondsFor(async () => (run = await host.json(...restore)));
        const { historyLength, historySize } = await client.workflow.getHandle(run.id).describe();
        const done = run.steps.filter(({ id, state }) => id === 'agents' && state === 'done');
        const batches = new Set(done.map(({ batch }) => batch)).size;
        const isEachOnce = restarted.length === AGENTS && new Set(restarted).size === AGENTS && done.length > AGENTS;
        target(
          `${restarted.length} restarted once each in ${batches} batches; the run took ${seconds.toFixed(0)} s`,
          isEachOnce,
        );
        target(`${historyLength} history events, under 10,000`, historyLength < 10_000);
        console.log(`  history ${(historySize / 1e6).toFixed(1)} MB; the worker's peak ${peakMB(worker.pid)} MB`);
      } finally {
        (await etcd)?.close();
        worker.kill('SIGKILL');
      }
    }),
  );
