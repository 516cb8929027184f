// `server --cluster-reset`. The order is the point: the snapshot and the token are checked after the database has gone.
import { cpSync, createWriteStream, existsSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import yauzl from 'yauzl';
import { put } from '../files.js';
import { execute } from '../processes.js';
import { messageOf, waitFor } from '../wait.js';
import { loadBalancerCache } from './agent.js';
import { loadBootstrap, reconcile, saveBootstrap } from './bootstrap.js';
import { generateCredentials, writeTokenAndKubeconfig } from './credentials.js';
import { EtcdMember } from './etcd.js';
import { distro, isRke2, pace, programs, unixTime } from './host.js';
import { log, persist } from './log.js';
import { manifestPath, removePod } from './pods.js';
import { download, s3Settings } from './s3.js';
import type { Settings } from './settings.js';
import { snapshotDir } from './snapshot.js';
import { API_ADDRESSES } from './supervisor.js';

const DONE =
  'Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. ' +
  'Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes';

/** RKE2 does this before any check, so even a refused reset takes its etcd down. */
export async function clearStaticPods(s: Settings): Promise<void> {
  if (!isRke2) return;
  for (const pod of ['etcd', 'kube-apiserver']) if (existsSync(manifestPath(s, pod))) await removePod(s, pod);
  if (s.text('cluster-reset-restore-path')) put(join(s.dataDir, 'force-restart'), '');
}

function refuseEarly(s: Settings, path: string): void {
  if (s.text('server')) {
    throw new Error(
      'cannot perform cluster-reset while server URL is set - remove server from configuration before resetting',
    );
  }
  if (path && !s.text('token') && !existsSync(s.server('token'))) {
    throw new Error(`${s.server('token')} does not exist, please pass --token to complete the restoration`);
  }
}

async function unzip(s: Settings, path: string): Promise<string> {
  // As in builds from March 2026, the snapshot folder goes in front even of an absolute path.
  const file = join(snapshotDir(s), path);
  if (!existsSync(file)) throw new Error(`open ${file}: no such file or directory`);
  const zip = await promisify<string, yauzl.Options, yauzl.ZipFile>(yauzl.open)(file, { lazyEntries: true }).catch(
    () => {
      throw new Error('zip: not a valid zip file');
    },
  );
  if (zip.entryCount !== 1) throw new Error('unexpected compressed etcd snapshot contents');
  const entry = await new Promise<yauzl.Entry>((found, failed) =>
    zip.once('entry', found).once('error', failed).readEntry(),
  );
  const content = await new Promise<NodeJS.ReadableStream>((opened, failed) =>
    zip.openReadStream(entry, (error, stream) => (error ? failed(error) : opened(stream))),
  );
  const target = file.replace(/\.zip$/, '');
  await pipeline(content, createWriteStream(target, { mode: 0o600 }));
  return target;
}

async function locateSnapshot(s: Settings, given: string): Promise<string> {
  const s3 = s3Settings(s);
  if (s3 && s.text('etcd-s3-config-secret') && !s3.bucket) {
    throw new Error(
      'cannot use S3 config secret when restoring snapshot; configuration must be set in CLI or config file',
    );
  }
  // With S3 on, even a local path is taken for the name of an object.
  const path = s3 ? await download(s3, given, snapshotDir(s)) : given;
  const file = resolve(s.server(), path);
  if (!existsSync(file)) throw new Error(`etcd: snapshot path does not exist: ${path}`);
  if (statSync(file).isDirectory()) throw new Error(`etcd: snapshot path must be a file, not a directory: ${path}`);
  return path.endsWith('.zip') ? unzip(s, path) : file;
}

async function restore(s: Settings, member: EtcdMember, file: string): Promise<void> {
  const { name, dir, peerUrl } = member;
  // The real programs are too slow to restore twice in one second.
  const oldDir = () => s.server(`db/etcd-old-${unixTime()}`);
  const old = await waitFor('the next second', () => !existsSync(oldDir()) && oldDir());
  renameSync(dir, old);
  log('info', `Pre-restore etcd database moved to ${old}`);
  const flags = [
    `--data-dir=${dir}`,
    `--name=${name}`,
    `--initial-cluster=${name}=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
  ];
  const { code, stderr } = await execute({
    file: programs.etcdutl,
    args: ['snapshot', 'restore', file, ...flags, '--initial-cluster-token='],
  });
  if (code !== 0) throw new Error(/^Error: +(.*)/m.exec(stderr)?.[1] ?? stderr.trim());
}

async function resetMember(s: Settings, path: string): Promise<void> {
  const flag = s.server('db/reset-flag');
  if (!path && existsSync(flag)) {
    throw new Error(
      `Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start ${distro} normally. ` +
        `If you need to perform another cluster reset, you must first manually delete the file at ${flag}`,
    );
  }
  const member = new EtcdMember(s);
  if (path) await restore(s, member, await locateSnapshot(s, path));
  member.rename();
  put(flag, '');
  const stop = await member.start({ ...member.alone(), 'force-new-cluster': true });
  writeTokenAndKubeconfig(s);

  const { client, peerUrl } = member;
  await member.waitReady(async () => {
    const [self, ...others] = await client.members();
    if (!self || others.length > 0) throw new Error('the cluster still has other members');
    if (self.peerURLs[0] === peerUrl) return;
    await client.call((etcd, options) => etcd.cluster.memberUpdate({ ID: self.ID, peerURLs: [peerUrl] }, options));
  });
  // Only this member's own NOSPACE alarm has been cleared. Under another's, the write never succeeds.
  await persist(
    'failed to reset api addresses key in etcd',
    pace.checkMs,
    () => client.put(API_ADDRESSES, ''),
    'warning',
  );
  const bootstrap = await loadBootstrap(s, client);
  if (bootstrap) {
    cpSync(s.server('tls'), s.server(`tls-${unixTime()}`), { recursive: true });
    reconcile(s, bootstrap, { force: true });
    generateCredentials(s, { reissue: true });
  } else {
    await saveBootstrap(s, client);
    // The kill that follows must find it in the database file, where the next start looks.
    await client.call((etcd, options) => etcd.maintenance.defragment(options), 60_000);
  }
  await stop();
}

export async function runReset(s: Settings): Promise<void> {
  const path = s.text('cluster-reset-restore-path');
  refuseEarly(s, path);
  rmSync(loadBalancerCache(s), { force: true });
  mkdirSync(s.server('db'), { recursive: true, mode: 0o700 });
  generateCredentials(s);
  await resetMember(s, path).catch((error) => {
    throw new Error(`starting kubernetes: preparing server: start managed database: ${messageOf(error)}`);
  });
  log('error', `Shutdown request received: "${DONE}"`);
}
