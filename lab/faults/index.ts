import { join } from 'node:path';
import { put } from '../files.js';
import type { Lab, LabHost } from '../types.js';
import { waitFor } from '../wait.js';
import { changeOneValue, damageDatabase, fillWithHistory, raiseCorruptAlarm } from './data.js';
import { addAbsentMember, changeAddress, foundSecondCluster, wipeMember } from './membership.js';
import { startUntilLogged, untilServing } from './observe.js';

export const FAULTS = {
  'member-stopped': "cp-3's service is stopped and killall has run; its data is intact",
  'member-lost': 'cp-3 is powered off',
  'member-broken': "cp-3's database file is damaged, so its etcd cannot start",
  'quorum-lost': 'cp-1 and cp-2 are powered off',
  'two-clusters': 'cp-1 was removed and wiped, and has started a second, empty cluster',
  'data-differs': "one value differs in cp-2's database, and all looks healthy",
  'stuck-learner': 'the member list has a learner that never starts',
  'stale-member': 'cp-3 was wiped while still a member, so its join is refused',
  'ghost-member': 'the member list has a voter that is no server and does not answer',
  'changed-address': "cp-3's node-ip is no longer the address of its member",
  nospace: 'history has filled the quota, and a NOSPACE alarm stops all writes',
  'corrupt-alarm': "cp-2's data differs, and a CORRUPT alarm stops all writes",
  'crash-loop': "a bug keeps crashing cp-3's service, while its Node says Ready",
  'servers-burned': 'every server and its disk is gone; a snapshot, the token and three blank machines are left',
};

export type FaultName = keyof typeof FAULTS;

async function loseQuorum(lost: LabHost[], survivor: LabHost): Promise<void> {
  await Promise.all(lost.map((host) => host.powerOff()));
  await waitFor(`${survivor.name} to miss its leader`, async () =>
    (await survivor.etcdctl('endpoint', 'status', '-w', 'json')).includes('no leader'),
  );
}

async function crashLoop(host: LabHost): Promise<void> {
  await host.stopService();
  await host.setCrashing(true);
  await startUntilLogged(host, 'nil pointer dereference', 2);
}

/** Where the last snapshot is, once the servers have burned. */
export const rescuedSnapshot = ({ dir }: Pick<Lab, 'dir'>) => join(dir, 'last-snapshot');

async function burnServers(lab: Lab, first: LabHost): Promise<void> {
  put(rescuedSnapshot(lab), await first.readFile((await first.saveSnapshot({ name: 'last' })).path));
  await Promise.all(lab.servers.map((host) => host.burn()));
  await lab.useNewServers();
}

/** The other faults are made and proven with the stand-in on loopback hosts. */
const ON_MACHINES: FaultName[] = ['member-stopped', 'member-lost', 'quorum-lost', 'servers-burned'];

/** Breaks a healthy lab of three servers, and resolves once the fault shows. */
export async function breakLab(lab: Lab, name: FaultName): Promise<void> {
  if (lab.servers.length !== 3) throw new Error('Faults need three servers');
  const [first, second, third] = lab.servers as [LabHost, LabHost, LabHost];
  if (!first.path('') && !ON_MACHINES.includes(name))
    throw new Error(`machine hosts, and so a real K3s, have only the faults ${ON_MACHINES.join(', ')}`);
  // The victim may have been the leader.
  const whileOthersServe = (fault: Promise<void>) => fault.then(() => untilServing(first, second));
  const faults: Record<FaultName, () => Promise<unknown>> = {
    'member-stopped': () => whileOthersServe(third.killall()),
    'member-lost': () => whileOthersServe(third.powerOff()),
    'member-broken': () => whileOthersServe(damageDatabase(third)),
    'quorum-lost': () => loseQuorum([first, second], third),
    'two-clusters': () => foundSecondCluster(lab, first, [second, third]),
    'data-differs': () => changeOneValue(second, first),
    'stuck-learner': () => addAbsentMember(lab, 'learner'),
    'stale-member': () => whileOthersServe(wipeMember(third)),
    'ghost-member': () => addAbsentMember(lab, 'voter'),
    'changed-address': () => whileOthersServe(changeAddress(lab, third)),
    nospace: () => fillWithHistory(lab),
    'corrupt-alarm': () => changeOneValue(second, first).then(() => raiseCorruptAlarm(lab, second)),
    'crash-loop': () => whileOthersServe(crashLoop(third)),
    'servers-burned': () => burnServers(lab, first),
  };
  await faults[name]();
}

/** Does what no runbook can: switches hosts on, and fixes the bug. It does not wait for the cluster. */
export async function mendLab({ servers, agents }: Lab, only?: string): Promise<void> {
  const all = [...servers, ...agents];
  const hosts = all.filter(({ name }) => name === (only ?? name));
  if (!hosts.length) throw new Error(`it has no host "${only}", only ${all.map(({ name }) => name).join(', ')}`);
  await Promise.all(
    hosts.map(async (host) => {
      if (!host.isOn) await host.powerOn();
      await host.setCrashing(false);
    }),
  );
}
