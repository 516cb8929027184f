import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { put } from './files.js';
import { run } from './processes.js';
import { messageOf } from './wait.js';

const KUBERNETES = ['kubernetes-server=1.34', 'kubernetes-client=1.34'] as const;

// A group comes whole from one place, so that a client always matches its server.
const groups = {
  etcd: { programs: ['etcd', 'etcdctl'], packages: ['etcd'] },
  kubernetes: { programs: ['kube-apiserver', 'kubectl'], packages: KUBERNETES },
  controllers: { programs: ['kube-controller-manager'], packages: KUBERNETES, folder: 'kubernetes' },
  openssh: { programs: ['sshd', 'ssh-keygen'], packages: ['openssh'] },
  minio: { programs: ['minio'], packages: ['minio-server'] },
} as const;

type Group = keyof typeof groups;
type Found<G extends Group> = Record<(typeof groups)[G]['programs'][number], string>;

export const cacheDir = () =>
  resolve(process.env.REQUORUM_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'requorum/lab'));

export const which = (program: string) =>
  [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/sbin']
    .map((dir) => resolve(dir, program))
    .find((path) => existsSync(path));

/** Finds a group of programs on PATH or in the cache, installing it from conda-forge if need be. */
export async function findPrograms<G extends Group>(group: G, progress: (line: string) => void): Promise<Found<G>> {
  const { programs, packages, folder } = { folder: group as string, ...groups[group] };
  const table = (locate: (name: string) => string | undefined) =>
    Object.fromEntries(programs.map((name) => [name, locate(name)])) as Found<G>;
  if (programs.every(which)) return table(which);

  const prefix = join(cacheDir(), folder);
  const installed = join(prefix, '.installed');
  if (!existsSync(installed)) {
    const advice = `The lab needs ${programs.join(' and ')}. Put ${programs.length > 1 ? 'them' : 'it'} on PATH, or`;
    const installer = ['micromamba', 'mamba', 'conda'].map(which).find(Boolean);
    if (!installer)
      throw new Error(`${advice} install micromamba, mamba or conda, and the lab will fetch what it needs.`);
    progress(`Installing ${packages.join(', ')} from conda-forge into ${prefix} (once only).`);
    mkdirSync(cacheDir(), { recursive: true });
    const create = [installer, 'create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
    await fillCache(installed, prefix, create).catch((error) => {
      throw new Error(`${advice} make \`${create.join(' ')}\` work. ${messageOf(error)}`);
    });
  }
  return table((name) => join(prefix, 'bin', name));
}

/** Runs the command that builds a cache folder: once, though several labs start together, and afresh after a failure. */
export async function fillCache(marker: string, folder: string, command: string[]): Promise<void> {
  const lock = `${folder}.lock`;
  put(lock, '');
  const script = '[ -e "$1" ] || { m=$1; rm -rf --one-file-system "$2"; shift 2; "$@" && : >"$m"; }';
  await run('flock', [lock, 'sh', '-c', script, 'sh', marker, folder, ...command]);
}
