import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type NetConnectOpts, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { shellFile } from '../files.js';
import type { HostPlan, Hosts, Plan, Power } from '../plan.js';
import { execute, liveProcesses, procFile, run, spawnTied } from '../processes.js';
import { waitFor } from '../wait.js';
import { MACHINE_NETWORK, ownCgroup } from './site.js';

/** Passes connections on, until the returned function is called. That also cuts the open ones. */
async function relay(from: NetConnectOpts, to: NetConnectOpts): Promise<() => void> {
  const open = new Set<Socket>();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ ...to, noDelay: true });
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ] as const) {
      open.add(socket);
      socket
        .on('error', () => other.destroy())
        .on('close', () => open.delete(socket))
        .pipe(other);
    }
  });
  await once(server.listen(from), 'listening');
  return () => {
    server.close();
    for (const socket of open) socket.destroy();
  };
}

async function removeCgroup(dir: string): Promise<void> {
  if (!existsSync(dir)) return;
  writeFileSync(join(dir, 'cgroup.kill'), '1');
  const isEmpty = () => readFileSync(join(dir, 'cgroup.events'), 'utf8').includes('populated 0');
  await waitFor(`${dir} to empty`, isEmpty, { everyMs: 20 });
  const remove = (path: string): void => {
    for (const entry of readdirSync(path, { withFileTypes: true }))
      if (entry.isDirectory()) remove(join(path, entry.name));
    rmdirSync(path);
  };
  remove(dir);
}

/** Starts one of the lab's scripts, and waits until `ready` gives the id of the process that it was to start. */
async function launch(script: string, args: string[], env: object, ready: (pid: number) => number | undefined) {
  const child = spawnTied('sh', [shellFile(`machine/${script}`), ...args], {
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let output = '';
  child.stderr!.on('data', (chunk: Buffer) => (output += chunk.toString()));
  const pid = await waitFor(script, () => (child.exitCode === null ? ready(child.pid!) : -1), {
    timeoutMs: 60_000,
    everyMs: 20,
  });
  if (pid < 0) throw new Error(`${script} exited with ${child.exitCode}: ${output}`);
  return pid;
}

/** The host's systemd, once it takes commands. */
function systemdUnder(parent: number): number | undefined {
  const init = [...liveProcesses()].find(([, ppid]) => ppid === parent)?.[0];
  const isUp = init && procFile(init, 'comm') === 'systemd\n' && existsSync(`/proc/${init}/root/run/systemd/private`);
  return isUp ? init : undefined;
}

export function machineHosts(plan: Plan): Hosts {
  const cgroups = join(ownCgroup()!, basename(plan.dir));
  let bridge: Promise<number> | undefined;
  const startBridge = () =>
    launch('bridge.sh', [], { NETWORK: MACHINE_NETWORK }, (pid) =>
      procFile(pid, 'comm') === 'sleep\n' ? pid : undefined,
    );

  function power(host: HostPlan): Power {
    const cgroup = join(cgroups, host.name);
    const sockets = join(host.dir, 'sockets');
    let init: number | undefined;
    let closeSsh: (() => void) | undefined;
    let closeS3: (() => void) | undefined;
    const systemctl = (...args: string[]) =>
      run('nsenter', [`--target=${init}`, '--mount', '--pid', 'systemctl', ...args]);

    return {
      async powerOn() {
        const holder = await (bridge ??= startBridge());
        rmSync(sockets, { recursive: true, force: true });
        for (const dir of [cgroup, sockets]) mkdirSync(dir, { recursive: true });
        if (plan.s3) {
          const { hostname, port } = new URL(`http://${plan.s3.endpoint}`);
          closeS3 = await relay({ path: join(sockets, 's3') }, { host: hostname, port: Number(port) });
        }
        const env = {
          LAB: plan.dir,
          HOST: host.dir,
          CGROUP: cgroup,
          BRIDGE: holder,
          NETWORK: MACHINE_NETWORK,
          NUMBER: host.number,
          ADDRESS: host.address,
          FILLABLE: plan.fillableDisks ? 'yes' : '',
        };
        return (init = await launch('boot.sh', ['cgroup'], env, systemdUnder));
      },
      async powerOff() {
        closeSsh?.();
        closeS3?.();
        init = closeSsh = closeS3 = undefined;
        await removeCgroup(cgroup);
        // The kernel frees a network namespace late, and until then the dead host would still answer on its cable.
        if (bridge)
          await execute({
            file: 'nsenter',
            args: [`--target=${await bridge}`, '--net', 'ip', 'link', 'del', `port${host.number}`],
          });
      },
      async startSsh() {
        if (!init) throw new Error('the host is powered off');
        await waitFor(
          'systemd',
          () => systemctl('start', 'ssh', 'lab-ssh.socket', 'systemd-user-sessions').then(() => true),
          {
            timeoutMs: 30_000,
          },
        );
        closeSsh ??= await relay(host.ssh, { path: join(sockets, 'ssh') });
      },
      async stopSsh() {
        closeSsh?.();
        closeSsh = undefined;
        if (init) await systemctl('stop', 'ssh');
      },
    };
  }

  // The bridge's process is tied to this one, and ends with it.
  async function close() {
    await removeCgroup(cgroups);
    const disks = plan.hosts.map(({ dir }) => join(dir, 'var-lib')).filter((dir) => existsSync(dir));
    if (disks.length) await execute({ file: 'umount', args: ['--lazy', ...disks] });
  }
  return { power, close };
}
