// 5,000 objects: restore-objects from the command to its end, with Temporal running, against kubectl create -f, in turn on one cluster.
import { writeFileSync } from 'node:fs';
import { machine, median, secondsFor, spread, target, withLab } from './support/common.js';

const [OBJECTS, ROUNDS] = [5000, Number(process.env.BENCH_ROUNDS ?? 3)];

function objectAt(namespace, n) {
  const metadata = { namespace, name: `object-${n}`, labels: { app: `app-${n % 100}` } };
  const data = { value: String(n).padEnd(500, '.') };
  if (n % 10 < 5) return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
  if (n % 10 < 8) return { apiVersion: 'v1', kind: 'Secret', metadata, stringData: data };
  if (n % 10 < 9) return { apiVersion: 'v1', kind: 'ServiceAccount', metadata };
  const template = { metadata: { labels: metadata.labels }, spec: { containers: [{ name: 'app', image: 'example' }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: { selector: { matchLabels: metadata.labels }, template },
  };
}

const PREFIXES = ['configmaps', 'secrets', 'serviceaccounts', 'deployments', 'namespaces'];

export const restoreObjects = () =>
  withLab({ distro: 'rke2', servers: 1 }, async (lab) => {
    const [host] = lab.servers;
    const laptop = machine(`${lab.dir}/home`);
    const times = { kubectl: [], start: [], requorum: [] };
    const eachPrefix = (namespace, ...args) =>
      Promise.all(PREFIXES.map((kind) => host.etcdctl(...args, '--prefix', `/registry/${kind}/${namespace}`)));
    try {
      for (let round = 0; round < ROUNDS; round++) {
        const name = `round-${round}`;
        const items = Array.from({ length: OBJECTS - 1 }, (_, n) => objectAt(name, n));
        const file = `${lab.dir}/${name}.json`;
        items.unshift({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
        writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
        times.kubectl.push(await secondsFor(() => host.kubectl('create', '-f', file)));

        const snapshot = await host.saveSnapshot();
        // The namespace controller would take minutes.
        await eachPrefix(name, 'del');
        const inputs = ['--set', `snapshot=${snapshot.name}`, '--set', `namespaces=${name}`];
        times.start.push(await secondsFor(() => laptop.cli('runs')));
        times.requorum.push(
          await secondsFor(() => laptop.cli('run', 'restore-objects', '-c', lab.clusterFile, ...inputs, '--yes')),
        );
        const keys = (await eachPrefix(name, 'get', '--keys-only')).join('\n').match(/^\/registry\//gm).length;
        target(`etcd has ${keys} of the ${OBJECTS} objects`, keys === OBJECTS);
        // So that no round has a worker which has warmed up.
        await laptop.cli('serve', '--stop');
      }
    } finally {
      await laptop.cli('serve', '--stop');
    }
    console.log('        ', `the embedded Temporal starts in ${spread(times.start)}, before that`);
    const what = `restore-objects takes ${spread(times.requorum)}, and kubectl create -f ${spread(times.kubectl)}`;
    target(what, median(times.requorum) < median(times.kubectl));
  });
