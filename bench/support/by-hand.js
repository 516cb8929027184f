// The two contenders that use only ssh.
import { waitFor } from '../../dist/lab/index.js';
import { execute } from './common.js';

function sshTo({ ssh, servers }, flags = []) {
  return (host, command) => {
    const node = servers.find(({ name }) => name === host.name);
    const options = ['-F', 'none', '-i', ssh.identityFile, '-o', `UserKnownHostsFile=${ssh.knownHostsFile}`, ...flags];
    return execute('ssh', [...options, '-p', node.ssh.port, `${ssh.user}@${node.host}`, `sudo sh -c '${command}'`]);
  };
}

const stop = (host) => `systemctl stop ${host.unit}`;
const distroOf = ({ unit }) => unit.split('-')[0];
// K3s's etcd and API server end with its service, and its manual asks for no more.
const killall = (host) =>
  distroOf(host) === 'k3s' ? ':' : `RKE2_DATA_DIR=${host.dataDir} ${host.binDir}/rke2-killall.sh`;
const reset = (host, path) =>
  `${host.binDir}/${distroOf(host)} server --cluster-reset --cluster-reset-restore-path=${path}`;
const wipe = (host) => `rm -rf ${host.dataDir}/server/db`;
const start = (host) => `systemctl start ${host.unit}`;
const untilActive = (host) =>
  waitFor(host.name, () => host.sh(`systemctl is-active ${host.unit}`), { everyMs: 500, timeoutMs: 180_000 });

/** Upstream's procedure with no pauses: one command a login, one host after another. A start waits until it is ready. */
export async function documented({ servers }, cluster, path) {
  const [on, [seed, ...peers]] = [sshTo(cluster), servers];
  for (const host of servers) await on(host, stop(host));
  for (const host of servers) await on(host, killall(host));
  await on(seed, reset(seed, path));
  await on(seed, start(seed));
  for (const host of peers) await on(host, wipe(host));
  for (const host of peers) await on(host, start(host));
}

/** The same commands over open connections, with every safe overlap and no checks. */
export async function floor({ servers, dir }, cluster, path) {
  const shared = ['ControlMaster=auto', `ControlPath=${dir}/%p`, 'ControlPersist=5'].flatMap((one) => ['-o', one]);
  const [on, [seed, ...peers]] = [sshTo(cluster, shared), servers];
  await Promise.all(servers.map((host) => on(host, 'true')));
  await Promise.all(servers.map((host) => on(host, `${stop(host)} && ${killall(host)}`)));
  await Promise.all([
    on(seed, `${reset(seed, path)} && ${start(seed)}`),
    // A peer that starts sooner only exits, and systemd makes it wait.
    ...peers.map(async (host) => {
      await on(host, wipe(host));
      await untilActive(seed);
      // An old K3s exits while another peer is joining, and systemd starts it again.
      await on(host, start(host)).catch(() => untilActive(host));
    }),
  ]);
}
