import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { EtcdError, GRPCGenericError } from 'etcd3';
import { decisiveLine } from '../core/logs/log-line.js';
import { Fault, ignore } from '../core/finding.js';
import { lines } from '../core/text.js';
import { EtcdMember } from './etcd.js';
import { packageFile } from './package-files.js';
import { done, notYet, pollUntil } from './poll.js';

export interface EtcdPrograms {
  etcd: string;
  /** etcdutl, or before 3.5 etcdctl. */
  restorer: string;
  version: string;
}

// Sockets in a private folder: a port on loopback would show every Secret to every user of the machine.
const [CLIENT, PEER] = ['client:0', 'peer:0'];
const MEMBER = [
  '--name=drill',
  `--initial-cluster=drill=unix://${PEER}`,
  `--initial-advertise-peer-urls=unix://${PEER}`,
];
const START_MS = 600_000;

/** It gets none of the worker's variables, which hold secrets, and which etcd would read as flags. */
function start(program: string, args: string[], cwd: string) {
  const child = spawn('/bin/sh', [packageFile('remote/scripts/tied.sh'), program, ...args], { cwd, env: {} });
  let log = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk: Buffer) => (log = (log + chunk.toString()).slice(-20_000)));
  const closed = once(child, 'close').then(([status]) => status as number | null);
  const failure = (message: string) => {
    const line = decisiveLine(log) ?? lines(log).at(-1);
    const remedy = 'A real restore would most likely fail too. Drill an older snapshot, to see whether it is this one.';
    return Fault.of('scratch-etcd', message, remedy, { evidence: line ? [line.slice(0, 500)] : [] });
  };
  const stop = () => (child.stdin.destroy(), closed);
  return { child, closed, failure, stop };
}

async function restoreInto(programs: EtcdPrograms, snapshot: string, dataDir: string, signal: AbortSignal) {
  signal.throwIfAborted();
  const args = ['snapshot', 'restore', snapshot, `--data-dir=${dataDir}`, ...MEMBER];
  const { closed, failure, stop } = start(programs.restorer, args, '/');
  const abandon = () => void stop();
  signal.addEventListener('abort', abandon);
  const status = await closed.finally(() => signal.removeEventListener('abort', abandon));
  signal.throwIfAborted();
  if (status !== 0) throw failure(`etcd ${programs.version} could not restore it`);
}

/** Restores a snapshot, and serves it for as long as `use` takes. Nothing else is started, and nothing else can connect. */
export async function withScratchEtcd<T>(
  programs: EtcdPrograms,
  { path, bytes, dataDir }: { path: string; bytes: number; dataDir: string },
  signal: AbortSignal,
  use: (member: EtcdMember, revision: number) => Promise<T>,
): Promise<T> {
  await restoreInto(programs, path, dataDir, signal);
  // The path of a socket has to be short.
  const folder = await mkdtemp(`${tmpdir()}/requorum-`);
  const socket = `${folder}/${CLIENT}`;
  const { child, failure, stop } = start(
    programs.etcd,
    [
      ...MEMBER,
      `--data-dir=${dataDir}`,
      `--listen-peer-urls=unix://${PEER}`,
      `--listen-client-urls=unix://${CLIENT}`,
      `--advertise-client-urls=unix://${CLIENT}`,
      `--quota-backend-bytes=${bytes * 2 + 2 ** 30}`,
      '--heartbeat-interval=50',
      '--election-timeout=500',
    ],
    folder,
  );
  const notServing = () => failure(`etcd ${programs.version} did not come to serve it`);
  const withMember = <R>(call: (member: EtcdMember) => Promise<R>) => {
    const member = new EtcdMember(socket);
    return call(member).finally(() => member.close());
  };
  const servedRevision = async () => {
    if (child.exitCode !== null) throw notServing();
    if (!existsSync(socket)) return notYet();
    const view = await withMember((member) => member.view()).catch(ignore(GRPCGenericError, EtcdError));
    return view?.serving ? done(view.revision) : notYet();
  };
  try {
    const served = await pollUntil(servedRevision, { deadline: Date.now() + START_MS, intervalMs: 100, signal });
    if (!served.done) throw notServing();
    return await withMember((member) => use(member, served.value));
  } finally {
    await stop();
    await rm(folder, { recursive: true, force: true });
  }
}
