// How soon a change is stored, what that costs, and how long a point takes to build.
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import { parse, stringify } from 'yaml';
import { readCluster } from '../dist/activities/source-files.js';
import { Destination } from '../dist/activities/recording/destination.js';
import { Outbox } from '../dist/activities/recording/outbox.js';
import { storedEnd } from '../dist/activities/recording/stored-end.js';
import { ChainWriter } from '../dist/activities/recording/writer.js';
import { Session } from '../dist/activities/session.js';
import { waitFor } from '../dist/lab/index.js';
import { machine, peakMB, secondsFor, target, withLab } from './support/common.js';
import { etcdOf } from './support/etcd.js';

const [RATE, KEYS, MILLION] = [500, 10_000, 1_000_000];
const [IDLE_SECONDS, LOAD_SECONDS, DAY_SECONDS] = [40, 20, 86_400];

/** 1 kB, of which half does not compress. */
const entry = (n) => ({
  key: Buffer.from(`/bench/${n % KEYS}`),
  value: Buffer.concat([randomBytes(500), Buffer.alloc(500, 'a')]),
});

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

/** Writes at a steady rate, whether or not earlier writes have been answered. */
async function load(etcd) {
  const [began, writes] = [performance.now(), []];
  while (writes.length < RATE * LOAD_SECONDS) {
    while (writes.length < ((performance.now() - began) / 1000) * RATE) {
      const sentAt = performance.now();
      const made = ({ header }) => ({ revision: Number(header.revision), sentAt, ms: performance.now() - sentAt });
      writes.push(etcd.kv.put(entry(writes.length)).then(made));
    }
    await sleep(2);
  }
  return Promise.all(writes);
}

/** When each object first shows in the bucket's listing. */
function watchBucket({ endpoint, bucket: Bucket, accessKey, secretKey }) {
  const credentials = { accessKeyId: accessKey, secretAccessKey: secretKey };
  const client = new S3({ endpoint: `http://${endpoint}`, region: 'us-east-1', forcePathStyle: true, credentials });
  const objects = new Map();
  let isOn = true;
  const watching = (async () => {
    for (; isOn; await sleep(250))
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: 'changes/' }))
        for (const { Key, Size } of Contents) {
          const last = Number(/changes-\d+-\d+-(\d+)-/.exec(Key)?.[1] ?? 0);
          if (!objects.has(Key)) objects.set(Key, { bytes: Size, last, seenAt: performance.now() });
        }
  })();
  return {
    bytes: () => [...objects.values()].reduce((sum, { bytes }) => sum + bytes, 0),
    storedAt: (revision) => [...objects.values()].find(({ last }) => last >= revision)?.seenAt,
    stop: () => ((isOn = false), watching.finally(() => client.destroy())),
  };
}

/** etcd would take over half an hour for these, so the recorder's own writer is given them directly. */
async function addAMillion(file) {
  const { signal } = new AbortController();
  const destination = await Destination.open(new Session(), readCluster(file).cluster);
  const { chain, position } = await storedEnd(await destination.read());
  const outbox = new Outbox((name, bytes) => destination.store.write(name, bytes), signal);
  const start = { cluster: chain.cluster, clusterId: chain.clusterId, timeline: chain.timeline, reason: 'continues' };
  const writer = new ChainWriter(outbox, destination.keys(), start, position, () => undefined);
  for (let n = 1; n <= MILLION; n++) {
    const revision = position.revision + n;
    const facts = {
      revision,
      createdAt: revision,
      version: 1,
      lease: '',
      isDeletion: false,
      time: Date.now(),
      earliest: 0,
    };
    writer.add([{ ...entry(n), ...facts }], {});
    if (n % (2 * RATE) === 0) writer.cut();
    if (n % (20 * RATE) === 0) await outbox.stored(signal);
  }
  await destination.store.close();
}

async function measure(lab) {
  const file = `${lab.dir}/recorded.yaml`;
  const recording = { store: `s3://${lab.s3.bucket}/changes` };
  writeFileSync(
    file,
    stringify({ ...parse(readFileSync(lab.clusterFile, 'utf8')), ...lab.offTheServers(), recording }),
  );
  const { cli, json, start } = machine(`${lab.dir}/home`);
  const [worker, etcd, bucket] = [await start('serve'), await etcdOf(lab.servers[0]), watchBucket(lab.s3)];
  const perDay = (bytes, seconds) => ((bytes / seconds) * DAY_SECONDS) / 1e6;
  try {
    await cli('recording', 'start', '-c', file);
    await waitFor('the first segment', () => bucket.storedAt(1));
    const base = bucket.bytes();
    await sleep(IDLE_SECONDS * 1000);
    const idle = perDay(bucket.bytes() - base, IDLE_SECONDS);
    console.log(
      '        ',
      `idle: ${idle.toFixed(0)} MB a day of changes, and 12 bases of ${(base / 1e6).toFixed(2)} MB`,
    );

    const [withIt, without, lags] = [[], [], []];
    let bytes = 0;
    for (let round = 0; round < 2; round++) {
      await cli('recording', 'start', '-c', file);
      const before = bucket.bytes();
      const writes = await load(etcd);
      await waitFor('the last write', () => bucket.storedAt(Math.max(...writes.map(({ revision }) => revision))));
      bytes += bucket.bytes() - before;
      withIt.push(...writes.map(({ ms }) => ms));
      lags.push(...writes.map(({ revision, sentAt }) => (bucket.storedAt(revision) - sentAt) / 1000));
      await cli('recording', 'stop', '-c', file);
      if (!round) without.push(...(await load(etcd)).map(({ ms }) => ms));
    }
    without.push(...(await load(etcd)).map(({ ms }) => ms));
    await bucket.stop();
    const [middle, p99] = [0.5, 0.99].map((share) => quantile(lags, share));
    target(
      `${lags.length} writes at ${RATE} a second were stored after ${middle.toFixed(1)} s, p99 ${p99.toFixed(1)} s, of 5`,
      p99 <= 5,
    );
    const latency = (values) => `${quantile(values, 0.5).toFixed(1)} ms, p99 ${quantile(values, 0.99).toFixed(1)} ms`;
    console.log('        ', `a write takes ${latency(withIt)} with the recording, and ${latency(without)} without`);
    console.log('        ', `at that load: ${(perDay(bytes, 2 * LOAD_SECONDS) / 1000).toFixed(1)} GB a day of changes`);
    target(`the worker peaked at ${peakMB(worker.pid)} MB while recording, of 300`, peakMB(worker.pid) < 300);

    await addAMillion(file);
    const seconds = await secondsFor(async () => {
      const { id } = await json('run', 'restore-snapshot', '-c', file, '--set', 'snapshot=revision:latest', '--detach');
      // It exits 3 when the run waits for its approval.
      await cli('watch', id).catch(() => undefined);
    });
    const { state } = await json('runs', '-c', file).then(({ runs }) => runs[0]);
    target(
      `a point a million changes after its base was built, verified and on the seed after ${seconds.toFixed(1)} s, of 60`,
      seconds < 60 && state === 'awaiting-approval',
    );
    target(`the worker peaked at ${peakMB(worker.pid)} MB while building it, of 300`, peakMB(worker.pid) < 300);
  } finally {
    await bucket.stop();
    etcd.close();
    await cli('serve', '--stop');
  }
}

export const recording = () => withLab({ distro: 'rke2', servers: 1, s3: true, controllers: true }, measure);
