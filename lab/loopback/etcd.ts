// Which etcd loopback hosts run. RKE2 and K3s have had 3.5 or later since v1.22, and 3.4 stores its members otherwise.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { debianMirror } from '../debian.js';
import { put, shellFile } from '../files.js';
import { run } from '../processes.js';
import { cacheDir, fillCache, findPrograms, which } from '../programs.js';
import { messageOf } from '../wait.js';

export interface LabEtcd {
  programs: { etcd: string; etcdctl: string; etcdutl: string };
  /** Why it is not 3.5 or later, if it is not. */
  fallback?: string;
}

const RETRY_AFTER_MS = 24 * 3_600_000;

const programsIn = (folder: string) => ({
  etcd: join(folder, 'etcd'),
  etcdctl: join(folder, 'etcdctl'),
  etcdutl: join(folder, 'etcdutl'),
});

async function isCurrent(etcd: string): Promise<boolean> {
  const minor = /etcd Version: 3\.(\d+)/.exec(await run(etcd, ['--version']).catch(() => ''))?.[1];
  return Number(minor) >= 5;
}

async function fromDebian(progress: (line: string) => void): Promise<string> {
  const folder = join(cacheDir(), 'etcd-3.5');
  const [installed, failed] = [join(folder, '.installed'), `${folder}.failed`];
  if (existsSync(installed)) return join(folder, 'bin');
  if (!which('apt-get') || !existsSync('/usr/share/keyrings/debian-archive-keyring.gpg'))
    throw new Error("Debian's etcd 3.5 needs apt-get and the package debian-archive-keyring");
  // Otherwise every lab on a machine that cannot have it would first wait for the download.
  if (existsSync(failed) && Date.now() - statSync(failed).mtimeMs < RETRY_AFTER_MS)
    throw new Error(readFileSync(failed, 'utf8'));

  progress(`Installing etcd 3.5 from Debian's packages into ${folder} (once only).`);
  const command = ['sh', shellFile('loopback/debian-etcd.sh'), folder, await debianMirror()];
  await fillCache(installed, folder, command).catch((cause) => {
    const reason = `Debian's etcd 3.5 could not be had (${messageOf(cause).split('\n').at(-1)}); to try again today, delete ${failed}`;
    put(failed, reason);
    throw new Error(reason, { cause });
  });
  return join(folder, 'bin');
}

/** 3.5 or later from PATH; else Debian's 3.5; else whatever PATH or conda-forge has. */
export async function findLabEtcd(progress: (line: string) => void): Promise<LabEtcd> {
  const onPath = which('etcd');
  const own = onPath && programsIn(dirname(onPath));
  if (own && Object.values(own).every(existsSync) && (await isCurrent(own.etcd))) return { programs: own };
  try {
    return { programs: programsIn(await fromDebian(progress)) };
  } catch (thrown) {
    const { etcd, etcdctl } = await findPrograms('etcd', progress);
    // Restoring moved from etcdctl to etcdutl in 3.5.
    const programs = { etcd, etcdctl, etcdutl: [join(dirname(etcd), 'etcdutl')].find(existsSync) ?? etcdctl };
    if (await isCurrent(etcd)) return { programs };
    progress(`Using an etcd older than 3.5: ${messageOf(thrown)}`);
    return { programs, fallback: messageOf(thrown) };
  }
}
