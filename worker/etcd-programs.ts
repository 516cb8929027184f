import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { minor } from 'semver';
import { isAtLeast, minorOf, NEWEST_KNOWN_ETCD } from '../core/host/versions.js';
import { Fault, ignore, messageOf } from '../core/finding.js';
import { lines } from '../core/text.js';
import type { EtcdPrograms } from '../remote/scratch-etcd.js';
import { cachePath } from './home.js';
import { fromConda, install, onPath, output } from './programs.js';

/**
 * Keys and leases are stored alike from 3.4 to 3.7, and a restore discards the cluster version that 3.4 and 3.5 go by.
 * So those serve a later snapshot as it is. But 3.5.0 reads the database's cluster version, and 3.4.31 and later
 * patches, like 3.6, refuse a storage version that they do not know.
 */
export function canServe(version: string, needed: string): boolean {
  const isIn = (first: string, end: string) => isAtLeast(version, first) && !isAtLeast(version, end);
  if (isAtLeast(version, minorOf(needed))) return true;
  return isAtLeast(NEWEST_KNOWN_ETCD, minorOf(needed)) && (isIn('3.4.0', '3.4.31') || isIn('3.5.1', '3.6.0'));
}

/** The etcd for drills: the one that REQUORUM_ETCD names; else that on PATH, if it will do; else the cache's. */
export async function findEtcd(needed: string | undefined, progress: (text: string) => void): Promise<EtcdPrograms> {
  const wanted = minorOf(needed ?? '3.4');
  const setting = process.env.REQUORUM_ETCD;
  const own = setting ? undefined : onPath('etcd');
  const fromPath = own && (await programsAt(own).catch(ignore(Fault)));
  // The cache may have a 3.5, which is nearer to a later snapshot than 3.4 is.
  if (fromPath && canServe(fromPath.version, wanted) && (wanted === '3.4' || isAtLeast(fromPath.version, '3.5')))
    return fromPath;

  const programs = await programsAt(setting ? resolve(setting) : await cached(progress));
  if (canServe(programs.version, wanted)) return programs;
  const message = `the snapshot is of etcd ${wanted}, and the worker has only ${programs.version}, at ${programs.etcd}`;
  const remedy = `Install etcd and etcdutl ${wanted} or later there, and set REQUORUM_ETCD to their folder.`;
  throw Fault.of('etcd-too-old', message, remedy);
}

/** Each version that a snapshot of a supported cluster can have. */
export const DRILLED_VERSIONS = Array.from(
  { length: minor(`${NEWEST_KNOWN_ETCD}.0`) - 3 },
  (_, index) => `3.${index + 4}`,
);

/** From etcd's own path, or its folder's. */
async function programsAt(path: string): Promise<EtcdPrograms> {
  const etcd = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, 'etcd') : path;
  const restorer = ['etcdutl', 'etcdctl'].map((name) => join(dirname(etcd), name)).find((one) => existsSync(one));
  try {
    const version = /etcd Version: (\d+\.\d+\.\d+)/.exec(await output(etcd, ['--version']))?.[1];
    if (!version || !restorer) throw new Error(version ? 'there is no etcdutl beside it' : 'it is not etcd');
    return { etcd, restorer, version };
  } catch (thrown) {
    throw Fault.of('no-etcd', `${etcd} cannot be used: ${lines(messageOf(thrown))[0]}`, INSTALL);
  }
}

const INSTALL = 'Install etcd and etcdutl 3.5 or later on the worker, and set REQUORUM_ETCD to their folder.';

let installing: Promise<string[] | undefined> | undefined;

async function cached(progress: (text: string) => void): Promise<string> {
  const folder = cachePath('etcd');
  if (existsSync(folder)) return folder;
  progress(`installing etcd into ${folder} (once only)`);
  // conda-forge has only 3.4.
  installing ??= install(folder, [fromDebian, (work) => fromConda('etcd', work)]).finally(
    () => (installing = undefined),
  );
  const evidence = await installing;
  if (evidence) throw Fault.of('no-etcd', 'no etcd could be installed for the drill', INSTALL, { evidence });
  return folder;
}

/** Debian 13's, checked against Debian's keys. apt works in a private folder, so this needs no root and changes nothing. */
async function fromDebian(work: string): Promise<string> {
  const configured = lines(await output('apt-get', ['indextargets', '--no-release-info', '--format', '$(REPO_URI)']));
  const mirror = configured.find((url) => /\/debian\/?$/.test(url)) ?? 'http://deb.debian.org/debian';
  for (const folder of ['lists/partial', 'cache', 'none']) mkdirSync(`${work}/${folder}`, { recursive: true });
  writeFileSync(
    `${work}/sources.list`,
    `deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror} trixie main\n`,
  );
  writeFileSync(`${work}/status`, '');
  const settings = {
    'Dir::Etc::SourceList': 'sources.list',
    'Dir::Etc::SourceParts': 'none',
    'Dir::Cache': 'cache',
    'Dir::State::Lists': 'lists',
    'Dir::State::status': 'status',
  };
  const options = Object.entries(settings).flatMap(([name, path]) => ['-o', `${name}=${work}/${path}`]);
  // The machine's hooks would act on its own package lists, so they must not run for ours.
  writeFileSync(
    `${work}/apt.conf`,
    '#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n',
  );
  const apt = (...args: string[]) => output('apt-get', ['-qq', '-c', `${work}/apt.conf`, ...options, ...args], work);
  await apt('-o', 'Acquire::Languages=none', 'update');
  await apt('download', 'etcd-server', 'etcd-client');
  for (const name of readdirSync(work).filter((one) => one.endsWith('.deb')))
    await output('dpkg-deb', ['-x', name, 'root'], work);
  await programsAt(`${work}/root/usr/bin`);
  return `${work}/root/usr/bin`;
}
