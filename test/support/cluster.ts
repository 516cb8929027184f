// What the hosts and etcd themselves say. Nothing here asks the product.
import { expect } from 'vitest';
import { machineLabUnavailable, type Lab, type LabHost } from '../../dist/lab/index.js';
import { skipped } from './programs.js';

export const out = async (host: LabHost, script: string) => (await host.sh(script)).stdout.trim();

export const exists = async (host: LabHost, path: string) =>
  (await host.sh(`test -e ${path}`, { check: false })).code === 0;

export const property = (host: LabHost, name: string) => out(host, `systemctl show ${host.unit} -p ${name} --value`);

export const databaseOn = (host: LabHost) => `${host.dataDir}/server/db/etcd/member/snap/db`;
export const configFile = (lab: Lab, host: LabHost, name: string) =>
  host.path(`/etc/rancher/${lab.distro}/config.yaml.d/${name}`);

/** Writes through the API, and straight to etcd. */
export async function write(host: LabHost, name: string) {
  await host.kubectl('create', 'configmap', name);
  await host.etcdctl('put', `/test/${name}`, name);
}

const snapshotsOn = (host: LabHost) =>
  out(host, `cd ${host.dataDir}/server/db/snapshots 2>/dev/null && sha256sum -- * 2>/dev/null; true`);

let incidents = 0;

/** Writes, saves a snapshot on `host`, and writes again. Notes what a restore must leave in place. */
export async function incident(lab: Lab, host: LabHost, options = {}, members = lab.servers, writer = host) {
  const [before, after] = [`before-${++incidents}`, `after-${incidents}`];
  await writer.kubectl('create', 'configmap', before);
  await host.etcdctl('put', `/test/${before}`, before);
  const snapshot = await host.saveSnapshot(options);
  await writer.kubectl('create', 'configmap', after);
  await host.etcdctl('put', `/test/${after}`, after);
  // A linearizable read shows that the write has reached that member's log.
  await Promise.all(members.map((member) => member.etcdctl('get', `/test/${after}`)));
  return {
    before,
    after,
    snapshot,
    snapshots: new Map(await Promise.all(members.map(async (one) => [one.name, await snapshotsOn(one)] as const))),
  };
}
export type Incident = Awaited<ReturnType<typeof incident>>;

export async function expectOneCluster(members: LabHost[]) {
  const views = await Promise.all(members.map((member) => member.members()));
  for (const view of views) {
    expect(view.map(({ name }) => name.replace(/-\w{8}$/, '')).sort()).toEqual(members.map(({ name }) => name));
    expect(view.filter(({ isLearner }) => isLearner)).toEqual([]);
    expect(view).toEqual(views[0]);
  }
  const statuses = await Promise.all(members.map((member) => member.etcdctl('endpoint', 'status', '-w', 'json')));
  expect(new Set(statuses.map((status) => /"leader":(\d+)/.exec(status)![1])).size).toBe(1);
}

export async function expectData(
  members: LabHost[],
  apiServers: LabHost[],
  { has, lacks }: { has: string[]; lacks: string[] },
) {
  const listings = await Promise.all([
    ...members.map((member) => member.etcdctl('get', '/test/', '--prefix', '--print-value-only', '--consistency=s')),
    ...apiServers.map((server) => server.kubectl('get', 'configmaps', '-o', 'jsonpath={.items[*].metadata.name}')),
  ]);
  for (const names of listings.map((listing) => listing.split(/\s+/))) {
    expect(names).toEqual(expect.arrayContaining(has));
    expect(names.filter((name) => lacks.includes(name))).toEqual([]);
  }
}

export async function expectRestored(
  lab: Lab,
  { before, after, snapshots }: Incident,
  members = lab.servers,
  apiServers = members,
) {
  await expectOneCluster(members);
  await expectData(members, apiServers, { has: [before], lacks: [after] });
  for (const member of members) {
    expect(await snapshotsOn(member), `local snapshots of ${member.name}`).toContain(snapshots.get(member.name));
    const holders = await out(member, `grep -rlF /test/${after} ${member.dataDir}/server/db/requorum-kept`);
    expect(holders, `old database of ${member.name}`).toContain('/etcd/member/');
  }
  await expectFree([...new Set([...members, ...apiServers])]);
}

/** Running, and neither fenced nor claimed. */
export async function expectFree(hosts: LabHost[]) {
  for (const host of hosts) {
    expect(await property(host, 'ActiveState'), host.name).toBe('active');
    expect(await exists(host, host.path('/etc/requorum/fenced')), `fence on ${host.name}`).toBe(false);
    expect(await exists(host, host.path('/var/lib/requorum/claim')), `claim on ${host.name}`).toBe(false);
  }
}

/** Changes if a service restarts, or if data, credentials or test keys change. */
export const fingerprint = (hosts: LabHost[]) =>
  Promise.all(
    hosts.map(async (host) => ({
      files: await out(
        host,
        `systemctl show ${host.unit} -p MainPID,ActiveState; ls ${host.path('/etc/requorum')} 2>/dev/null
         cd ${host.dataDir}/server && ls -i db && cat db/etcd/name && find token cred tls -type f | sort | xargs sha256sum`,
      ),
      keys: await host.etcdctl('get', '/test/', '--prefix'),
    })),
  );

export async function takeDown(hosts: LabHost[]) {
  await Promise.all(hosts.map((host) => host.stopService().then(() => host.killall())));
}

/** Whether a suite of machine hosts must be skipped, which it says loudly. */
export function lacksMachineLab(what: string): boolean {
  const reason = machineLabUnavailable();
  if (reason && process.env.REQUORUM_REQUIRE_MACHINE_LAB) throw new Error(`The machine lab cannot run: ${reason}`);
  return !!reason && skipped(what, reason);
}
