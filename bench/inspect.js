// Times `snapshots inspect` against sha256sum, on snapshots that a real etcd has made.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Etcd3 } from 'etcd3';
import { waitFor } from '../dist/lab/index.js';
import { findPrograms } from '../dist/lab/programs.js';
import { BIN, median, target } from './support/common.js';

const [REVISIONS, ROUNDS] = [245_000, 5];
let dir;

/** A tenth of the revisions, and then all. Three in four writes make a new key. */
async function makeSnapshots() {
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
    const noise = randomBytes(2 ** 16);
    let n = 0;
    const write = async (upTo) => {
      while (n < upTo) {
        const id = ++n % 4 ? n : n - 1;
        const key = `/registry/${['pods', 'secrets', 'configmaps'][id % 3]}/namespace-${id % 200}/an-object-${id}`;
        await client.put(key).value(noise.subarray(0, n % 50 ? 500 + (n % 4700) : 40_000));
      }
    };
    const paths = [];
    for (const upTo of [REVISIONS / 10, REVISIONS]) {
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

function timed(program, ...args) {
  const began = process.hrtime.bigint();
  const result = spawnSync(program, args, { encoding: 'utf8', env: { ...process.env, REQUORUM_HOME: `${dir}/home` } });
  return { ...result, seconds: Number(process.hrtime.bigint() - began) / 1e9 };
}

const PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';
const typical = (runs) => +median(runs.map(({ seconds }) => seconds)).toFixed(2);

function measure(path) {
  const [sums, inspections] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    sums.push(timed('sha256sum', path));
    inspections.push(timed(process.execPath, '--import', PEAK, BIN, 'snapshots', 'inspect', path, '--json'));
  }
  const { checksum, revision, keys } = JSON.parse(inspections[0].stdout);
  if (checksum !== 'ok' || !keys) throw new Error(`${path} was not read`);
  const peaks = inspections.map(({ stderr }) => Number(/peak (\d+)/.exec(stderr)[1]));
  return {
    ...{ MiB: Math.round(statSync(path).size / 2 ** 20), revision, keys },
    ...{ sha256sum: typical(sums), inspect: typical(inspections) },
    peakMB: Math.round((Math.max(...peaks) * 1024) / 1e6),
  };
}

export async function inspect() {
  dir = mkdtempSync(`${tmpdir()}/requorum-bench-`);
  try {
    const [small, large] = (await makeSnapshots()).map(measure);
    console.table([small, large]);
    target('the snapshot has 1 GiB and 200,000 revisions', large.MiB >= 1024 && large.revision >= 200_000);
    target('at most twice the time of sha256sum', large.inspect <= 2 * large.sha256sum);
    target('under 300 MB', large.peakMB < 300);
    target('no worse than linear', large.inspect / large.MiB <= (1.2 * small.inspect) / small.MiB);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
