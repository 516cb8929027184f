// Where in a restore each fault strikes.
import type { Lab, LabHost } from '../../../dist/lab/index.js';
import type { Restore, Timing } from './matrix.js';

export const SHIMMED = ['systemd-run', 'systemctl', 'sync', 'timeout', 'flock'];

/** Every look at a host and every change runs one of these. */
export const ASKED = `! in_unit && { runs 'systemctl show *' || runs 'flock -w *'; }`;

export interface Point {
  step: string;
  /** The host that is held, and that a host's fault strikes. */
  host: LabHost;
  /** A barrier's condition. The approval has none, since it leaves no trace on the hosts. */
  when?: string;
  /** Whether the step's job is running while it is held. */
  holdsJob?: boolean;
}

const inJob = (step: string, pattern: string) => `runs '${pattern}' && in_unit && within ${step}`;

export function pointsOf(lab: Lab, { number, timing, seed: seedName }: Restore): Point[] {
  const seed = lab.servers.find(({ name }) => name === seedName)!;
  const peers = lab.servers.filter((host) => host !== seed);
  let turn = number;
  // One host of a parallel step is struck while the others go on.
  const oneOf = (hosts: LabHost[]) => hosts[turn++ % hosts.length];

  const job = (step: string, host: LabHost, during: string, outlivesJob = false): Point => ({
    step,
    host,
    when: {
      before: `runs 'systemd-run *requorum: ${step} of *'`,
      during,
      // The job has written its receipt, and no worker has read it.
      after: `runs 'sync *' && in_unit && has ${step} done`,
    }[timing],
    holdsJob: timing === 'during' && !outlivesJob,
  });
  const wipe = (host: LabHost) =>
    job('wipe-db', host, `${inJob('wipe-db', 'sync *')} && [ ! -e ${host.dataDir}/server/db/etcd ]`);
  const verify: Record<Timing, string> = {
    before: `${ASKED} && has rejoin verified ${peers.at(-1)!.path('')}`,
    during: `runs 'timeout * get *requorum-probe-*'`,
    after: `runs 'sync *' && has verify verified`,
  };

  return [
    job('stage', seed, inJob('stage', 'sync *')),
    { step: 'approve', host: oneOf(lab.servers) },
    job('stop', oneOf(lab.servers), inJob('stop', 'systemctl stop *')),
    // Inside RKE2's script. K3s's is not run.
    job('killall', oneOf(lab.servers), inJob('killall', `systemctl ${lab.distro === 'rke2' ? 'stop' : 'show'} *`)),
    job('reset', seed, `runs 'etcd *' && within reset`),
    job('restart', seed, inJob('restart', 'systemctl start *')),
    wipe(oneOf(peers)),
    ...peers.map((peer) => job('rejoin', peer, `runs 'etcd *' && has rejoin begun`, true)),
    { step: 'verify', host: oneOf(lab.servers), when: verify[timing] },
    job('agents', lab.agents[0], inJob('agents', 'systemctl start *')),
  ];
}
