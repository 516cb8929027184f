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
import { median, peakMB, secondsFor, target, withLab } from './support/common.js';
import { reachKine } from './support/kine.js';

const [KEYS, BYTES, REWRITTEN] = [10_000, 50_000, 1000];
const k3s = process.env.REQUORUM_LAB_K3S;
/** An early kine compacts only by its timer, five minutes after its start. */
const QUIET_MS = k3s ? 292_000 : 0;

async function write(lab, count, entryOf) {
  const { client, close } = await reachKine(lab.clusterFile);
  const put = (n, [key, value] = entryOf(n)) => putKey(client, Buffer.from(key), value);
  return Math.max(...(await pMap(Array(count).keys(), (n) => put(n), { concurrency: 4 }).finally(close)));
}

const stored = (n) => [`/bench/stored/${n}`, randomBytes(BYTES)];

/** Starts kine anew with 50 MB to compact, and lends it just before its timer does that. */
async function withCompactionDue(lab, use) {
  const revision = await write(lab, REWRITTEN, stored);
  // kine spares its last thousand revisions.
  await write(lab, 1000, (n) => [`/bench/small/${n}`, Buffer.alloc(1)]);
  const [host] = lab.servers;
  await host.stopService();
  const startedAt = Date.now();
  await host.startService();
  await waitFor('the API', () => host.kubectl('get', '--raw', '/readyz'));
  const { session, server, client, close } = await reachKine(lab.clusterFile);
  const context = { session, scratch: `${lab.dir}/scratch`, progress() {}, signal: new AbortController().signal };
  await sleep(Math.max(0, startedAt + QUIET_MS - Date.now()));
  return use({
    context,
    server,
    // An early kine takes this call, and does nothing.
    compact: () => client.kv.compact({ revision }),
    hasCompacted: () => askEtcd(session, server, ({ log }) => log.isCompacted(revision - 1)),
  }).finally(close);
}

/** The waits of the writes that are made during `work`, in order of length. */
async function waitsDuring(lab, work) {
  const writer = fork(new URL('support/kine-writer.js', import.meta.url), [lab.clusterFile]);
  try {
    await once(writer, 'message');
    const seconds = await secondsFor(work);
    writer.send('stop');
    const [waits] = await once(writer, 'message');
    const [middle, longest] = [median(waits), Math.max(...waits)];
    return {
      longest,
      told: `${waits.length} writes in ${seconds.toFixed(0)} s, median ${middle} ms, longest ${longest} ms`,
    };
  } finally {
    writer.kill();
  }
}

async function copyAcross({ context, server, compact, hasCompacted }, file) {
  for (let isAcross = false; !isAcross;) {
    if (await hasCompacted()) throw new Error('kine has compacted while no copy was being read');
    await askEtcd(context.session, server, ({ log }) => {
      let pages = 0;
      const page = async (...request) => (await Promise.all([log.page(...request), ++pages === 4 && compact()]))[0];
      // The count follows the last page.
      const count = async () => ((isAcross = await hasCompacted()), log.count());
      return copyKine(context, Object.assign(Object.create(log), { page, count }), file, HISTORY.recent);
    });
  }
}

async function measure(lab) {
  const judge = (what, { told, longest }) => target(`${what}: ${told}, of 1000`, longest <= 1000);
  await write(lab, KEYS, stored);
  await withCompactionDue(lab, async ({ compact, hasCompacted }) => {
    // Its checkpoint follows, of which kine gives no sign.
    const alone = () => compact().then(() => waitFor('the compaction', hasCompacted).then(() => sleep(15_000)));
    console.log('        ', `a compaction with no copy: ${(await waitsDuring(lab, alone)).told}`);
  });
  await withCompactionDue(lab, async (kine) => {
    judge('a copy across a compaction', await waitsDuring(lab, () => copyAcross(kine, `${lab.dir}/copy`)));
    let size;
    const saving = { name: 'bench', timeoutMs: 1_800_000 };
    const save = async () => ({ size } = await takeSnapshot(kine.context, kine.server, saving));
    judge("a whole save to the server's disk", await waitsDuring(lab, save));
    const memory = `this process peaked at ${peakMB(process.pid)} MB`;
    target(`${k3s ? 'a real' : "the lab's"} kine gave ${Math.round(size / 1e6)} MB; ${memory}`, size >= KEYS * BYTES);
  });
}

export const sqliteCopy = () =>
  withLab({ distro: 'k3s', datastore: 'sqlite', ...(k3s && { kind: 'machine', k3s }) }, measure);
