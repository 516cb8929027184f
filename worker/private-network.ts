// Temporal's development server has no authentication on any of its ports, and no unix socket. So it runs in a network
// namespace of its own, where only our relay can reach it.
import { spawnSync } from 'node:child_process';
import { Fault } from '../core/finding.js';
import { lines } from '../core/text.js';
import { readOrEmpty } from '../remote/system-files.js';
import { onPath } from './programs.js';

export type PrivateNetwork = ReturnType<typeof privateNetwork>;

const OR_SHARED = 'Or set TEMPORAL_ADDRESS to a shared Temporal. "doctor", "plan" and "snapshots" work without either.';

function refusal(why: string, remedy: string, evidence: string[] = []) {
  const message = `the embedded Temporal cannot be closed to other users, so it does not start: ${why}`;
  return Fault.of('no-private-network', message, `${remedy} ${OR_SHARED}`, { evidence });
}

/** Tries each way to make the namespace, and returns the flags of the first that works. Otherwise a Fault says what to change. */
export function privateNetwork(platform = process.platform) {
  if (platform !== 'linux') throw refusal('that takes Linux', 'Run requorum on a Linux machine or virtual machine.');
  const [unshare, ip] = [systemProgram('unshare', 'util-linux'), systemProgram('ip', 'iproute2 (on RHEL, iproute)')];
  // Root needs no user namespace, which hardened machines turn off.
  const ways = [...(process.geteuid?.() === 0 ? [['--net']] : []), ['--user', '--map-root-user', '--net']];
  const evidence = [];
  for (const flags of ways) {
    const tried = spawnSync(unshare, [...flags, ip, 'link', 'set', 'lo', 'up'], { encoding: 'utf8', env: {} });
    if (tried.status === 0) return { unshare, flags, ip };
    evidence.push(...lines(tried.error?.message ?? tried.stderr));
  }
  throw refusal('this system does not let you make a network namespace', namespaceRemedy(sysctl), evidence);
}

function systemProgram(name: string, packageName: string): string {
  const program = onPath(name) ?? onPath(name, '/usr/sbin:/sbin:/usr/bin:/bin');
  if (!program) throw refusal(`there is no "${name}" program`, `Install the package ${packageName}.`);
  return program;
}

const SETTINGS = [
  { name: 'kernel.apparmor_restrict_unprivileged_userns', forbids: '1', allows: '0' },
  { name: 'kernel.unprivileged_userns_clone', forbids: '0', allows: '1' },
  { name: 'user.max_user_namespaces', forbids: '0', allows: '1000' },
  { name: 'user.max_net_namespaces', forbids: '0', allows: '1000' },
];

export function namespaceRemedy(valueOf: (setting: string) => string | undefined): string {
  const changes = SETTINGS.filter(({ name, forbids }) => valueOf(name) === forbids).map(
    ({ name, allows }) => `${name}=${allows}`,
  );
  return changes.length
    ? `Run "sudo sysctl -w ${changes.join(' ')}", which allows that for every user, and keep the setting in /etc/sysctl.d.`
    : 'In Docker, add "--security-opt seccomp=unconfined --security-opt apparmor=unconfined". In a systemd unit, remove RestrictNamespaces.';
}

const sysctl = (name: string) => readOrEmpty(`/proc/sys/${name.replace('.', '/')}`).trim();
