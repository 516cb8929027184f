// A recording in a folder, written by the product's own writer from changes that a test makes up.
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { onTestFinished } from 'vitest';
import { storeBase } from '../../../activities/recording/base.js';
import { Outbox } from '../../../activities/recording/outbox.js';
import { ChainWriter } from '../../../activities/recording/writer.js';
import { Session } from '../../../activities/session.js';
import { withCopy } from '../../../activities/snapshots/fetch-snapshot.js';
import { keyMaker } from '../../../activities/snapshots/recorded/keys.js';
import { findPoint } from '../../../activities/snapshots/recorded/find-point.js';
import { openStore } from '../../../activities/snapshots/recorded/store.js';
import { parseSnapshotQuery } from '../../../core/snapshots/copies.js';
import { readKeyspace } from '../../../snapshot/keyspace.js';

export const T0 = Date.parse('2026-03-01T12:00:00Z');
export const second = (count: number) => T0 + count * 1000;
export const ETCD = { clusterId: '1', term: 2, marker: '' };
export const at = (count: number) => `at:${new Date(second(count)).toISOString()}`;

const SALT = 'the same in every test, so that each secret is stretched once';

/** No value means a deletion. */
export type Write = [key: string, value?: string | Buffer, more?: object];

export const changeOf = ([key, value, more]: Write, revision: number) => ({
  ...{ key: Buffer.from(key), value: Buffer.from(value ?? ''), isDeletion: value === undefined },
  ...{ revision, createdAt: revision, version: 1, lease: '', time: 0, earliest: 0, ...more },
});

export async function newRecording() {
  const dir = mkdtempSync(`${tmpdir()}/requorum-recording-`);
  const over = new AbortController();
  onTestFinished(() => (over.abort(), rmSync(dir, { recursive: true, force: true })));
  const [folder, session, { signal }] = [`${dir}/store`, new Session(), over];
  const token = (password: string) => (writeFileSync(`${dir}/${password}`, password), { file: `${dir}/${password}` });
  const cluster = { name: 'prod', token: token('first-token'), recording: { store: folder, keep: '7d' } };
  const context = { session, signal, scratch: `${dir}/scratch`, progress() {} };
  const source = { cluster, servers: [] };
  const store = await openStore(session, cluster, folder);
  const outbox = new Outbox((name, bytes) => store.write(name, bytes), signal);

  /** With `base`, the keys that its base has. */
  async function chain({ revision = 10, seconds = 0, password = 'first-token', base = undefined, ...start } = {}) {
    const keys = await keyMaker({ password, location: `${password}.txt` }, SALT);
    const sinceBase = { time: second(seconds), changes: 0, bytes: 0, baseBytes: 0 };
    const position = { revision, time: second(seconds), samples: [], etcd: ETCD, sinceBase };
    const begins = { cluster: 'prod', clusterId: 'uid', timeline: 1, reason: base ? 'first' : 'continues', ...start };
    const writer = new ChainWriter(outbox, keys, begins, position, () => undefined);
    if (base) {
      const changes = {
        pagesAt: () => [base.map((one) => changeOf(one, 2))],
        leaseSeconds: () => 3600,
        version: () => '3.5.21',
      };
      const members = () => [{ id: 'f1e2d3c4b5a69788', name: 'cp-1-0a1b2c3d', peerUrl: 'https://192.0.2.1:2380' }];
      await storeBase({ changes, members }, store, writer, position, signal);
    }
    const self = {
      writer,
      id: writer.record.id,
      /** One transaction. A pair of seconds is the range of a change that arrived late. */
      write(when: number | [number, number], ...writes: Write[]) {
        const times = Array.isArray(when)
          ? { earliest: second(when[0]), time: second(when[1]) }
          : { time: second(when) };
        writer.add(
          writes.map((one) => ({ ...changeOf(one, writer.revision + 1), ...times })),
          { '7': 15 },
        );
        return self;
      },
      cut: (until = 0) => (writer.cut(second(until)), self),
      stored: () => outbox.stored(signal).then(() => self),
      files: (prefix: string) =>
        readdirSync(`${folder}/${self.id}`)
          .filter((name) => name.startsWith(prefix))
          .map((name) => `${self.id}/${name}`),
    };
    return self.stored();
  }

  const find = async (form: string) => findPoint(context, source, parseSnapshotQuery(form, [], Date.now()));
  const withFile = async (form: string, use) => withCopy(context, source, await find(form), use);
  const keysAt = (form: string) =>
    withFile(form, async (file) => {
      const { keys } = await readKeyspace(file, { extract: (_, value) => value.toString(), checks: true });
      return Object.fromEntries(keys);
    });
  return { dir, folder, context, source, cluster, store, outbox, token, chain, find, withFile, keysAt };
}

/** The one finding that a call is refused with. */
export const refusal = (call: Promise<unknown>) =>
  call.then(
    (value) => Promise.reject(new Error(`It was not refused, and gave ${JSON.stringify(value)}`)),
    (thrown) => thrown.findings?.[0] ?? Promise.reject(thrown),
  );
