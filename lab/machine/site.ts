import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { debianMirror } from '../debian.js';
import { packageRoot, put, shellFile } from '../files.js';
import type { HostPlan, Plan, Site } from '../plan.js';
import { cacheDir, fillCache, findPrograms, which } from '../programs.js';
import { REAL_FOLDER } from '../real/binary.js';

/** Ranges set aside for documentation. They exist only inside the lab's own network namespaces. */
export const MACHINE_NETWORK = '192.0.2';
export const MACHINE_NETWORK_6 = '2001:db8::';

const BIN = '/opt/lab/bin';
const APP = '/opt/lab/app';
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const SUDOERS = '/etc/sudoers.d/ops';
const SUDO_RULE = 'ops ALL=(ALL) NOPASSWD: ALL';

/** This process's own control group, under which the hosts get theirs. */
export function ownCgroup(): string | undefined {
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/mounts', 'utf8'))?.[1];
  const own = /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
  return mount && own && join(mount, own);
}

function rootfsDir(): string {
  const recipe = createHash('sha256')
    .update(readFileSync(shellFile('machine/rootfs.sh')))
    .digest('hex');
  return join(cacheDir(), `rootfs-${recipe.slice(0, 8)}`);
}

/** Why machine hosts cannot run here, if they cannot. */
export function machineLabUnavailable(): string | undefined {
  if (process.platform !== 'linux' || process.getuid!() !== 0) return 'machine hosts need root on Linux';
  const needs = {
    ip: 'iproute2',
    nsenter: 'util-linux',
    ...(!existsSync(`${rootfsDir()}.built`) && { mmdebstrap: 'mmdebstrap' }),
  };
  const missing = Object.entries(needs).filter(([program]) => !which(program));
  if (missing.length > 0) return `machine hosts need the Debian packages ${missing.map(([, name]) => name).join(', ')}`;
  try {
    accessSync(ownCgroup() ?? '', constants.W_OK);
    return undefined;
  } catch {
    return 'machine hosts need a writable cgroup2 file system';
  }
}

async function buildRootfs(progress: (line: string) => void): Promise<string> {
  const dir = rootfsDir();
  if (existsSync(`${dir}.built`)) return dir;
  progress(`Building the machine hosts' disk in ${dir}; this takes a minute or two, once`);
  await fillCache(`${dir}.built`, dir, ['sh', shellFile('machine/rootfs.sh'), dir, await debianMirror()]);
  return dir;
}

/** Has the host's systemd relay a socket, which is how anything crosses the edge of the lab's network. */
function addRelay(disk: string, name: string, listen: string, target: string): void {
  const units = join(disk, 'etc/systemd/system');
  put(join(units, `${name}.socket`), `[Socket]\nListenStream=${listen}\nFreeBind=yes\nNoDelay=yes\n`, 0o644);
  put(join(units, `${name}.service`), `[Service]\nExecStart=/usr/lib/systemd/systemd-socket-proxyd ${target}\n`, 0o644);
  mkdirSync(join(units, 'sockets.target.wants'), { recursive: true });
  symlinkSync(`../${name}.socket`, join(units, 'sockets.target.wants', `${name}.socket`));
}

function prepare(plan: Plan, host: HostPlan, keys: { hostKey: string; authorizedKey: string }): void {
  const disk = join(host.dir, 'disk');
  const sshd = 'HostKey /etc/ssh/host_key\nAuthorizedKeysFile /etc/ssh/authorized_keys\nPasswordAuthentication no\n';
  // All connections come from the relay, so a penalty for one would shut out the rest.
  put(join(disk, 'etc/ssh/sshd_config.d/lab.conf'), `${sshd}PerSourcePenalties no\nMaxStartups 100\n`, 0o644);
  put(join(disk, 'etc/ssh/host_key'), keys.hostKey);
  put(join(disk, 'etc/ssh/authorized_keys'), keys.authorizedKey, 0o644);
  put(join(disk, SUDOERS), `${SUDO_RULE}\n`, 0o440);
  put(join(disk, 'etc/hostname'), `${host.name}\n`, 0o644);
  const hosts = plan.hosts.map(({ address, name }) => `${address} ${name}\n`).join('');
  put(join(disk, 'etc/hosts'), `127.0.0.1 localhost\n${hosts}`, 0o644);
  // The relay takes an IPv6 address without brackets.
  addRelay(disk, 'lab-ssh', '/opt/lab/sockets/ssh', `${host.address}:22`);
  if (plan.s3) addRelay(disk, 'lab-s3', plan.s3.endpoint, '/opt/lab/sockets/s3');
}

export async function machineSite(progress: (line: string) => void): Promise<(plan: Plan) => Site> {
  const reason = machineLabUnavailable();
  if (reason) throw new Error(`Cannot start the lab: ${reason}.`);
  const rootfs = await buildRootfs(progress);
  const outside = { node: process.execPath, ...(await findPrograms('kubernetes', progress)) };
  const mounts = [
    ...Object.entries(outside).map(([name, path]) => [path, `${BIN}/${name}`]),
    ...['dist/lab', 'lab', 'package.json'].map((name) => [join(packageRoot, name), `${APP}/${name}`]),
    [join(createRequire(import.meta.url).resolve('yaml/package.json'), '../..'), `${APP}/node_modules`],
  ];
  const names = ['node', 'etcd', 'etcdctl', 'etcdutl', 'kube-apiserver', 'kubectl'];

  return (plan) => {
    symlinkSync(rootfs, join(plan.dir, 'rootfs'));
    const all = plan.k3s ? [...mounts, [plan.k3s, REAL_FOLDER]] : mounts;
    put(join(plan.dir, 'mounts'), all.map(([source, target]) => `${target} ${realpathSync(source!)}\n`).join(''));
    return {
      user: 'ops',
      programs: Object.fromEntries(names.map((name) => [name, `${BIN}/${name}`])) as Site['programs'],
      main: `${APP}/dist/lab/stand-in/main.js`,
      // The disks outlast their hosts' reboots as mounts that only the keeper sees.
      keeperPrefix: plan.fillableDisks ? ['unshare', '--mount'] : [],
      prepare: (host, keys) => prepare(plan, host, keys),
      shell: (_, init, args) => ({
        file: 'nsenter',
        args: [`--target=${init}`, '--mount', '--uts', '--ipc', '--net', '--pid', '--cgroup', '/bin/sh', ...args],
        options: { env: { PATH, HOME: '/root' } },
      }),
      sudoSwitch: (_, allowed) => `echo '${allowed ? SUDO_RULE : 'ops ALL=(ALL) ALL'}' >${SUDOERS}`,
    };
  };
}
