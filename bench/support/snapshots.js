import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { Etcd3 } from 'etcd3';
import { waitFor } from '../../dist/lab/index.js';
import { findPrograms } from '../../dist/lab/programs.js';
import { BIN, median } from './common.js';

/** So many make 1 GiB. */
export const WRITES = 245_000;

/**
 * Has a real etcd save a snapshot after each of these numbers of writes, and gives their paths. Three in four writes
 * make a new key, in one of 200 namespaces. `valueOf` is given the object, and about how many bytes it should have.
 */
export async function makeSnapshots(dir, stops, valueOf, others = []) {
  const { etcd, etcdctl } = await findPrograms('etcd', console.error);
  const [url, peer] = ['unix://client:0', 'unix://peer:0'];
  const flags = {
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'quota-backend-bytes': 2 ** 32,
  };
  const server = spawn(
    etcd,
    Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    { cwd: dir, stdio: 'ignore' },
  );
  const ask = (...args) =>
    execFileSync(etcdctl, [`--endpoints=${url}`, '--command-timeout=5m', ...args], { cwd: dir, stdio: 'pipe' });
  let client;
  try {
    await waitFor('etcd', () => statSync(`${dir}/client:0`) && ask('endpoint', 'health'));
    client = new Etcd3({ hosts: `unix:${dir}/client:0` });
    for (const [key, value] of others) await client.put(key).value(value);
    let n = 0;
    const write = async (upTo) => {
      while (n < upTo) {
        const id = ++n % 4 ? n : n - 1;
        const [resource, namespace, name] = [
          ['pods', 'secrets', 'configmaps'][id % 3],
          `namespace-${id % 200}`,
          `an-object-${id}`,
        ];
        const value = valueOf({ resource, namespace, name }, n % 50 ? 500 + (n % 4700) : 40_000);
        await client.put(`/registry/${resource}/${namespace}/${name}`).value(value);
      }
    };
    const paths = [];
    for (const upTo of stops) {
      await Promise.all(Array.from({ length: 64 }, () => write(upTo)));
      paths.push(`${dir}/snapshot-${upTo}`);
      ask('snapshot', 'save', paths.at(-1));
    }
    return paths;
  } finally {
    client?.close();
    server.kill('SIGKILL');
    await once(server, 'exit');
  }
}

export function timed(dir, program, ...args) {
  const began = process.hrtime.bigint();
  const env = { ...process.env, REQUORUM_HOME: `${dir}/home` };
  const result = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 2 ** 28, env });
  return { ...result, seconds: Number(process.hrtime.bigint() - began) / 1e9 };
}

const USAGE =
  'data:text/javascript,process.on("exit",()=>console.error("usage",JSON.stringify(process.resourceUsage())))';

/** Runs requorum, and adds what it used. */
export function timedCommand(dir, ...args) {
  const result = timed(dir, process.execPath, '--import', USAGE, BIN, ...args);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(/^usage (.*)/m.exec(result.stderr)[1]);
  return { ...result, peakMB: Math.round((maxRSS * 1024) / 1e6), cpu: (userCPUTime + systemCPUTime) / 1e6 };
}

export const typical = (runs, figure = 'seconds') => +median(runs.map((run) => run[figure])).toFixed(2);

export const peakOf = (runs) => Math.max(...runs.map(({ peakMB }) => peakMB));
