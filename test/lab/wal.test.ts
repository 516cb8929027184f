// The reader and the writer of write-ahead logs, against a real etcd that is killed just after a write.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { findLabEtcd } from '../../dist/lab/loopback/etcd.js';
import { readWal } from '../../dist/snapshot/wal.js';

const cwd = mkdtempSync(`${tmpdir()}/requorum-wal-`);
const FILE = 'member/wal/0000000000000000-0000000000000000.wal';
const { programs } = await findLabEtcd(console.error);
const etcdctl = async (...args: string[]) =>
  (await promisify(execFile)(programs.etcdctl, ['--endpoints=unix://client:0', ...args], { cwd })).stdout.trim();

async function withEtcd<T>(folder: string, flags: string[], use: () => Promise<T>) {
  const urls = ['listen-client', 'advertise-client'].map((name) => `--${name}-urls=unix://client:0`);
  const peer = ['listen-peer', 'initial-advertise-peer'].map((name) => `--${name}-urls=unix://peer:0`);
  const args = [`--data-dir=${folder}`, '--initial-cluster=default=unix://peer:0', ...urls, ...peer, ...flags];
  const etcd = spawn(programs.etcd, args, { cwd, stdio: 'ignore' });
  const ended = once(etcd, 'exit');
  try {
    await waitFor('etcd', () => etcdctl('endpoint', 'health').then(() => true));
    return await use();
  } finally {
    etcd.kill('SIGKILL');
    await ended;
  }
}

/** The records of a log, without their checksums checked. */
function endsOf(log: Buffer) {
  const ends = [0];
  for (let length; (length = log.readUInt32LE(ends.at(-1)));) ends.push(ends.at(-1) + 8 + Math.ceil(length / 8) * 8);
  return ends;
}

let crashed: Buffer;
let index: number;

beforeAll(async () => {
  await withEtcd('crashed', ['--backend-batch-interval=1h'], async () => {
    await etcdctl('put', 'last', 'x'.repeat(2000));
    index = JSON.parse(await etcdctl('endpoint', 'status', '-w', 'json'))[0].Status.raftIndex;
  });
  // A sole member commits as it writes. One of several saves that mark later, and a crash loses it.
  const log = readFileSync(`${cwd}/crashed/${FILE}`);
  crashed = log.fill(
    0,
    endsOf(log).find((end) => end > log.lastIndexOf('xxxx')),
  );
});
afterAll(() => rmSync(cwd, { recursive: true }));

function afterReset(folder: string, log: Buffer) {
  cpSync(`${cwd}/crashed`, `${cwd}/${folder}`, { recursive: true });
  writeFileSync(`${cwd}/${folder}/${FILE}`, log);
  return withEtcd(folder, ['--force-new-cluster'], () => etcdctl('get', 'last', '--keys-only'));
}

test('a reset loses the last acknowledged write, unless it is marked as committed first', async () => {
  expect(await afterReset('plain', crashed)).toBe('');

  const { last, commit } = readWal([crashed]);
  const marked = Buffer.concat([crashed.subarray(0, commit.at), commit.record]);

  expect(last.index).toBe(index);
  expect(await afterReset('marked', marked)).toBe('last');
  expect(readWal([marked])).toEqual({ last, isWhole: true, commit: undefined });
});

test('a write that was cut off ends the log, and any other damage is named', () => {
  const middle = crashed.lastIndexOf('xxxx') - 1200;
  expect(readWal([Buffer.from(crashed).fill(0, middle)]).last.index).toBe(index - 1);
  expect(readWal([crashed.subarray(0, middle)]).last.index).toBe(index - 1);
  expect(() => readWal([Buffer.from(crashed).fill('y', middle, middle + 1)])).toThrow('write-ahead log is damaged');
});
