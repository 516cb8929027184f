// What goes wrong for a plain watcher of a real etcd, and that it does not for the recorder.
import { once } from 'node:events';
import { Etcd3 } from 'etcd3';
import semver from 'semver';
import { expect, onTestFinished, test } from 'vitest';
import { storeBase } from '../../activities/recording/base.js';
import { continuityWith } from '../../activities/recording/choose-server.js';
import { follow } from '../../activities/recording/follow.js';
import { waitFor } from '../../dist/lab/index.js';
import { EtcdChanges } from '../../remote/etcd-changes.js';
import { startProxy } from '../support/bucket.js';
import { startEtcd } from '../support/etcd.js';
import { newRecording } from '../unit/support/recording.js';

async function etcdForTest(...given) {
  const etcd = await startEtcd(...given);
  let stopping;
  const stop = () => (stopping ??= etcd.stop());
  onTestFinished(stop);
  return { ...etcd, stop, changes: new EtcdChanges(etcd.client, '/marker') };
}

/** The recorder's own parts, from a base of now. `duringBase` runs after its revision is chosen. */
async function record(etcd, duringBase = () => Promise.resolve()) {
  const world = await newRecording();
  const { revision } = await etcd.changes.now();
  const { writer } = await world.chain({ revision, reason: 'first' });
  await duringBase();
  const member = { changes: etcd.changes, members: () => [] };
  writer.position = await storeBase(member, world.store, writer, writer.position, world.context.signal);
  const follower = { outbox: world.outbox, writer: () => writer, afterSegment() {} };
  /** Until it has what etcd has after `work`. */
  async function follows(work = () => Promise.resolve(), changes = etcd.changes) {
    const stop = new AbortController();
    const following = follow(changes, follower, stop.signal);
    const reached = work().then(async () => {
      const { revision: last } = await etcd.changes.now();
      await waitFor('the recorder', () => stop.signal.aborted || writer.revision >= last);
    });
    await Promise.race([following, reached]).finally(() => stop.abort());
    await following;
    await world.outbox.stored(world.context.signal);
  }
  return { ...world, writer, follows };
}

async function rawWatch({ client }, start_revision: number) {
  const stream = (await client.watchClient.watch()).on('error', () => undefined);
  onTestFinished(() => stream.cancel());
  stream.write({ create_request: { key: Buffer.of(0), range_end: Buffer.of(0), start_revision } });
  const answers = [];
  await once(stream, 'data');
  stream.on('data', (answer) => answers.push(answer));
  const revisions = () => answers.flatMap(({ events }) => events.map(({ kv }) => Number(kv.mod_revision)));
  return { stream, answers, revisions };
}

test("etcd3's watcher drops changes when a catch-up is cut off, and the recorder does not", async () => {
  const etcd = await etcdForTest();
  const recorder = await record(etcd);
  await Promise.all(Array.from({ length: 2500 }, (_, n) => etcd.write([[`/${n}`, 'x'.repeat(200)]])));
  /** Its first connection ends within the second batch of a thousand revisions. */
  async function cutOnce() {
    let bytes = 0;
    const proxy = await startProxy(
      () => `127.0.0.1:${etcd.ports[0]}`,
      (caller, dial) => {
        const isFirst = bytes < 300_000;
        const cut = (chunk) => isFirst && (bytes += chunk.length) > 300_000 && caller.destroy();
        caller.pipe(dial()).on('data', cut).pipe(caller);
      },
    );
    const client = new Etcd3({ hosts: `127.0.0.1:${proxy.port}` });
    onTestFinished(() => (client.close(), proxy.stop()));
    return client;
  }

  const seen = [];
  const watcher = (await cutOnce()).watch().prefix('/').startRevision('2').watcher();
  let connections = 0;
  watcher.on('put', ({ key }) => seen.push(`${key}`)).on('connected', () => connections++);
  await waitFor('it to connect again', () => connections > 1);
  await etcd.write([['/last', 'x']]);
  await waitFor('the last change', () => seen.includes('/last'));
  await watcher.cancel();
  expect(seen.length).toBeLessThan(2501);

  await expect(recorder.follows(undefined, new EtcdChanges(await cutOnce(), '/marker'))).rejects.toThrow();
  await recorder.follows();
  expect(Object.keys(await recorder.keysAt('revision:latest'))).toHaveLength(2501);
});

test('a watch stays open and silent on a member that has no leader, and the recorder leaves that member', async () => {
  const etcd = await etcdForTest();
  const [recorder, watch] = [await record(etcd), await rawWatch(etcd, 2)];
  // A second member that never starts takes the quorum away.
  etcd.ask('member', 'add', 'absent', '--peer-urls=unix://absent:0');

  await expect(recorder.follows(() => new Promise(() => undefined))).rejects.toThrow(/leader|deadline|timed out/i);
  expect([watch.stream.destroyed, watch.answers]).toEqual([false, []]);
});

test('a restore by hand keeps the cluster id and silences a watch, and the recorder sees a new timeline', async () => {
  const [first, { dir }] = [await etcdForTest(), await newRecording()];
  await first.write([['/a', 'saved']]);
  first.ask('snapshot', 'save', `${dir}/saved`);
  const old = await etcdForTest(`${dir}/saved`);
  const recorder = await record(old);
  await recorder.follows(async () => {
    for (const value of ['1', '2', '3']) await old.write([['/a', `old ${value}`]]);
  });
  const { position } = recorder.writer;
  expect(await continuityWith(old.changes, position)).toBe('continues');
  const { etcd: before } = await old.changes.now();
  await old.stop();

  const restored = await etcdForTest(`${dir}/saved`, old.ports);
  expect((await restored.changes.now()).etcd.clusterId).toBe(before.clusterId);
  const watch = await rawWatch(restored, position.revision + 1);
  for (const value of ['1', '2', '3', '4']) {
    await restored.write([['/a', `new ${value}`]]);
    expect(await continuityWith(restored.changes, position)).toBe('timeline');
  }
  // It has missed three changes, and then goes on as if nothing had happened.
  expect(await waitFor('the watch', () => watch.revisions()[0])).toBe(position.revision + 1);
});

test('a deletion at the revision of a compaction is a gap, and never dropped in silence', async () => {
  const etcd = await etcdForTest();
  await etcd.write([['/doomed', 'x']]);
  const recorder = await record(etcd);
  const deletedAt = Number((await etcd.write([['/doomed'], ['/beside', 'x']])).header.revision);
  await etcd.write([['/later', 'x']]);
  etcd.ask('compact', '--physical', String(deletedAt));

  const watch = await rawWatch(etcd, deletedAt);
  await waitFor('the watch', () => watch.revisions().includes(deletedAt + 1));
  const isMended = semver.satisfies(await etcd.changes.version(), '~3.4.34 || >=3.5.16');
  expect(watch.revisions().filter((one) => one === deletedAt)).toHaveLength(isMended ? 2 : 1);

  expect(await continuityWith(etcd.changes, recorder.writer.position)).not.toBe('continues');
  await expect(recorder.follows()).rejects.toThrow(`compacted at revision ${deletedAt}`);
});

test('a transaction that etcd sends in fragments is stored whole', async () => {
  const etcd = await etcdForTest();
  for (let batch = 0; batch < 40; batch++)
    await etcd.write(Array.from({ length: 100 }, (_, n) => [`/many/${batch}/${n}/${'k'.repeat(1000)}`, 'x']));
  const recorder = await record(etcd);
  await recorder.follows(async () => void (await etcd.client.delete().prefix('/many/')));

  const { revision } = recorder.writer;
  expect(Object.keys(await recorder.keysAt(`revision:${revision - 1}`))).toHaveLength(4000);
  expect(await recorder.keysAt(`revision:${revision}`)).toEqual({});
});

test('a base is at its own revision, no lease expires in a replay, and each expires afterwards', async () => {
  const etcd = await etcdForTest();
  const leased = async (key: string) => {
    const { ID: lease } = await etcd.client.leaseClient.leaseGrant({ TTL: 8 });
    return Number(
      (await etcd.client.kv.put({ key: Buffer.from(key), value: Buffer.from('x'), lease })).header.revision,
    );
  };
  const baseAt = await leased('/in-the-base');
  const recorder = await record(etcd, () => etcd.write([['/during-the-base', 'x']]));
  let point;
  await recorder.follows(async () => {
    point = await leased('/in-a-segment');
    await waitFor('both leases to expire', () => etcd.dump().values.size === 1);
  });

  expect(await recorder.keysAt(`revision:${baseAt}`)).toEqual({ '/in-the-base': 'x' });
  const restored = await recorder.withFile(`revision:${point}`, (file) => etcdForTest(file));
  expect(restored.ask('get', '/', '--prefix', '--keys-only', `--rev=${point}`).match(/\S+/g)).toHaveLength(3);
  expect(restored.ask('lease', 'list')).toContain('found 2 leases');
  await waitFor('them to expire again', () => restored.dump().values.size === 1);
  expect([...restored.dump().values.keys()]).toEqual(['/during-the-base']);
});
