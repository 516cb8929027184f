// How long K3s's writes wait while 500 MB of SQLite are copied. With REQUORUM_LAB_K3S it measures a real kine.
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { takeSnapshot } from '../dist/activities/actions/save-snapshot.js';
import { askEtcd } from '../dist/activities/observe/observe.js';
import { copyKine, HISTORY } from '../dist/activities/snapshots/copy-kine.js';
import { waitFor } from '../dist/lab/index.js';
import { putKey } from '../dist/lab/kine/client.js';
import { peakMB, target, withLab } from './support/common.js';
import { reachKine } from './support/kine.js';

const [KEYS, BYTES, REWRITTEN] = [10_000, 50_000, 1000];
const k3s = process.env.REQUORUM_LAB_K3S;
/** An early kine compacts only by its timer, five minutes after its start. */
const QUIET_MS = k3s ? 292_000 : 40_000;

async function fill(lab) {
  const { client, close } = await reachKine(lab.clusterFile);
  const put = (n) => putKey(client, Buffer.from(`/bench/stored/${n % KEYS}`), randomBytes(BYTES));
  await pMap(Array(KEYS + REWRITTEN).keys(), put, { concurrency: 4 }).finally(close);
  const [host] = lab.servers;
  await host.stopService();
  const startedAt = Date.now();
  await host.startService();
  await waitFor('kine', () => host.sqlite.etcdctl('get', '/registry/health'));
  return startedAt;
}

async function measure(lab) {
  const startedAt = await fill(lab);
  const { session, server, client, close } = await reachKine(lab.clusterFile);
  const context = { session, scratch: `${lab.dir}/scratch`, progress() {}, signal: new AbortController().signal };
  const writer = fork(new URL('support/kine-writer.js', import.meta.url), [lab.clusterFile]);
  const spans = {};
  const timed = async (name, work) => {
    const began = Date.now();
    const result = await work();
    spans[name] = { began, ended: Date.now() };
    return result;
  };
  const copyAcrossCompaction = () =>
    askEtcd(session, server, async ({ log }) => {
      const old = (await log.count()).revision - 1200;
      const hasCompacted = () => log.isCompacted(Math.min(old, KEYS + REWRITTEN) - 1);
      if (await hasCompacted()) throw new Error('kine compacted between two copies');
      // An early kine takes this call, and does nothing.
      const asked = sleep(3000).then(() => client.kv.compact({ revision: old }));
      // The count follows the last page.
      let wasAcross = false;
      const count = async () => ((wasAcross = await hasCompacted()), log.count());
      await copyKine(context, Object.assign(Object.create(log), { count }), `${lab.dir}/copy`, HISTORY.recent);
      await asked;
      return wasAcross;
    });
  try {
    await timed('with no copy', () => sleep(startedAt + QUIET_MS - Date.now()));
    while (!(await timed('during a copy across a compaction', copyAcrossCompaction)));
    const save = () => takeSnapshot(context, server, { name: 'bench', timeoutMs: 1_800_000 });
    const { size } = await timed('during a whole save to its disk', save);
    writer.send('stop');
    const [writes] = await once(writer, 'message');
    target(`${k3s ? 'a real' : "the lab's"} kine; the copy has ${Math.round(size / 1e6)} MB`, size >= KEYS * BYTES);
    for (const [name, span] of Object.entries(spans)) {
      const waits = writes
        .filter(({ began, ended }) => ended > span.began && began < span.ended)
        .map(({ began, ended }) => ended - began)
        .sort((a, b) => a - b);
      const told = `${name}, ${Math.round((span.ended - span.began) / 1000)} s: ${waits.length} writes, median ${waits[waits.length >> 1]} ms, longest ${waits.at(-1)} ms`;
      if (name.startsWith('during')) target(`${told}, of 1000`, waits.at(-1) <= 1000);
      else console.log('        ', told);
    }
    console.log('        ', `this process peaked at ${peakMB(process.pid)} MB`);
  } finally {
    writer.kill();
    close();
  }
}

export const sqliteCopy = () =>
  withLab({ distro: 'k3s', datastore: 'sqlite', ...(k3s && { kind: 'machine', k3s }) }, measure);
