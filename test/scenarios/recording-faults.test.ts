// Under a random load and every fault, each point of the recording has what another watcher saw. SEED repeats a load.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { etcdOf } from '../../bench/support/etcd.js';
import { readCluster } from '../../dist/activities/source-files.js';
import { Session } from '../../dist/activities/session.js';
import { withCopy } from '../../dist/activities/snapshots/fetch-snapshot.js';
import { findPoint } from '../../dist/activities/snapshots/recorded/find-point.js';
import { waitFor } from '../../dist/lab/index.js';
import { openBucket, passOn, startProxy } from '../support/bucket.js';
import { startEtcd } from '../support/etcd.js';
import { Operator } from '../support/operator.js';
import { recorded } from '../support/recording.js';
import { revisionOf } from '../support/revisions.js';
import { useLab } from '../support/suite.js';
import { entryOf, startLoad, startWatcher } from '../support/watcher.js';
import { startWebhook } from '../support/webhook.js';

const world = useLab({ distro: 'k3s', s3: true });
const seed = createHash('sha256')
  .update(process.env.SEED ?? '1')
  .digest()
  .readInt32BE();

/** MinIO's answer when its disk is full. */
const FULL =
  '<Error><Code>XMinioStorageFull</Code><Message>Storage backend has reached its minimum free drive threshold.</Message></Error>';

async function startStore() {
  let state = 'up';
  const callers = new Set();
  const proxy = await startProxy(
    () => world.lab.s3.endpoint,
    (caller, dial) => {
      callers.add(caller);
      if (state === 'up') return passOn(caller, dial);
      if (state === 'away') return caller.destroy();
      const full = `HTTP/1.1 507 Insufficient Storage\r\nconnection: close\r\ncontent-length: ${FULL.length}\r\n\r\n${FULL}`;
      void once(caller, 'data').then(
        () => caller.end(full),
        () => undefined,
      );
    },
  );
  onTestFinished(proxy.stop);
  const set = (next: string) => ((state = next), callers.forEach((caller) => caller.destroy()));
  return { endpoint: `http://127.0.0.1:${proxy.port}`, set };
}

test(
  '100 random points are right after every fault, and the only gap is where etcd compacted',
  { timeout: 20 * 60_000 },
  async () => {
    const { lab, operator } = world;
    const [store, webhook, clients] = [
      await startStore(),
      await startWebhook(),
      await Promise.all(lab.servers.map(etcdOf)),
    ];
    const [watcher, load, other] = [await startWatcher(clients), startLoad(clients, seed), new Operator()];
    onTestFinished(async () => {
      await Promise.all([load.stop(), watcher.stop(), other.stop(), webhook.stop()]);
      for (const client of clients) client.close();
    });
    const settings = {
      s3: { ...lab.offTheServers().s3, endpoint: store.endpoint },
      notify: { url: { file: operator.write('webhook', webhook.url) } },
    };
    const cluster = recorded(world, settings);
    const says = async () => {
      const { raw } = await operator.temporal().workflow.getHandle('recording:lab').describe();
      return String(raw.pendingActivities[0].heartbeatDetails.payloads[0].data);
    };
    const killWorker = () => process.kill(operator.service().service.pid, 'SIGKILL');
    await cluster.ok('recording', 'start');
    await load.more();

    killWorker();
    await load.more();
    await cluster.ok('recording', 'start');

    for (const [state, reason] of Object.entries({ full: 'free drive threshold', away: `${store.endpoint} failed` })) {
      store.set(state);
      await waitFor(`the recorder to say that the store is ${state}`, async () => (await says()).includes(reason));
      await load.more();
      store.set('up');
      await cluster.caughtUp();
    }

    const statuses = await Promise.all(clients.map((client) => client.maintenance.status()));
    const leader = statuses.findIndex(({ header, leader: id }) => header.member_id === id);
    await clients[leader].maintenance.moveLeader({ targetID: statuses[(leader + 1) % 3].header.member_id });
    await load.more();

    // Whichever server it follows is among those that are lost.
    for (const [at, host] of lab.servers.entries()) {
      await host.powerOff();
      await load.more();
      await cluster.caughtUp(lab.servers[(at + 1) % 3]);
      await host.powerOn();
      await waitFor(`${host.name} to serve`, () => revisionOf(host), { timeoutMs: 300_000 });
    }

    const second = recorded({ lab, operator: other }, settings);
    await second.ok('recording', 'start');
    await load.more(100);
    await second.ok('recording', 'stop');
    await other.cli('serve', '--stop');
    expect((await cluster.caughtUp()).gaps).toEqual([]);

    killWorker();
    await load.more();
    const compacted = await revisionOf(lab.servers[0]);
    await watcher.reach(compacted + 1);
    await lab.servers[0].etcdctl('compact', String(compacted));
    await cluster.ok('recording', 'start');
    await load.more();
    await load.stop();
    const { spans, gaps } = await cluster.caughtUp();
    await watcher.reach(spans[1].toRevision);

    expect(gaps).toEqual([{ from: spans[0].to, to: spans[1].from, reason: 'compacted' }]);
    expect(spans.map(({ timeline }) => timeline)).toEqual([1, 1]);
    expect(spans[0].toRevision).toBeLessThan(compacted);
    expect((await webhook.heard({ event: 'recording-gap' })).text).toContain(`a gap from ${gaps[0].from}`);
    const chains = (await openBucket(lab.s3).keys()).filter((key) => key.endsWith('.json'));
    expect(chains.length, 'one for each recorder that ran').toBeGreaterThanOrEqual(4);
    await cluster.ok('recording', 'stop');
    await operator.cli('serve', '--stop');

    const context = {
      session: new Session(),
      scratch: `${operator.dir}/scratch`,
      signal: new AbortController().signal,
      progress() {},
    };
    const source = { cluster: readCluster(cluster.file).cluster, servers: [] };
    const pick = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number) =>
      fc.sample(arbitrary, { seed, numRuns, unbiased: true });
    const range = (low: (span) => number, high: (span) => number) =>
      fc.oneof(
        ...spans.map((span) => ({
          arbitrary: fc.integer({ min: low(span), max: high(span) }),
          weight: high(span) - low(span),
        })),
      );

    // A time has no write that was sent after it, and each that was answered well before it.
    const start = Date.parse(spans[0].from);
    const times = pick(
      range(
        (span) => Date.parse(span.from) - start,
        (span) => Date.parse(span.to) - start,
      ),
      100,
    );
    let answered = 0;
    for (const time of times.map((offset) => start + offset)) {
      const found = await findPoint(context, source, { kind: 'at', time }).catch((thrown) => {
        expect(thrown.message).toContain('reached the recorder late');
      });
      if (!found) continue;
      answered++;
      const misplaced = load.made.filter(({ revision, sentAt, answeredAt }) =>
        revision <= found.place.revision ? sentAt > time : answeredAt < time - 2000,
      );
      expect(misplaced, new Date(time).toISOString()).toEqual([]);
    }
    console.log(`${answered} of 100 times were answered, and the others were among late changes`);
    expect(answered).toBeGreaterThan(30);

    const edges = spans.flatMap(({ fromRevision, toRevision }) => [fromRevision, toRevision]);
    for (const revision of [
      ...edges,
      ...pick(
        range(
          (span) => span.fromRevision,
          (span) => span.toRevision,
        ),
        100,
      ),
    ]) {
      const copy = await findPoint(context, source, { kind: 'revision', revision });
      const etcd = await withCopy(context, source, copy, (file) => startEtcd(file));
      const { kvs } = JSON.parse(etcd.ask('get', '', '--from-key', `--rev=${revision}`, '-w', 'json'));
      await etcd.stop();
      expect(new Map(kvs.map((kv) => [kv.key, entryOf(kv)])), `revision ${revision}`).toEqual(watcher.keysAt(revision));
    }
  },
);
