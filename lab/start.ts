import { randomBytes } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CLUSTER_NAME, prepareAccess } from './access.js';
import { startControllers } from './controllers.js';
import { waitHealthy } from './health.js';
import { Host, type Surroundings } from './host.js';
import { startKeeper, type Keeper } from './keeper/client.js';
import { installCluster, provisionCluster } from './install-cluster.js';
import type { Shape } from './install.js';
import { loopbackSite } from './loopback/site.js';
import { machineSite, MACHINE_NETWORK, MACHINE_NETWORK_6 } from './machine/site.js';
import { bucketConfig, createBucket } from './minio.js';
import { freePort, freeRange } from './network.js';
import { offTheServers, useNewServers } from './new-servers.js';
import type { HostPlan, Plan } from './plan.js';
import { findPrograms } from './programs.js';
import { rancherOf } from './rancher/provision.js';
import { checkRealK3s, copyRealK3s, REAL_SERVER_CONFIG, realVersion } from './real/binary.js';
import { rotateCa, rotateToken } from './rotate.js';
import type { Lab, LabOptions } from './types.js';

type Options = Required<
  Omit<LabOptions, 'controllers' | 'quotaBytes' | 'beforeInstall' | 'fillableDisks' | 'rancher' | 'k3s' | keyof Shape>
>;

/** Machines that stay off until a rebuild needs them. */
const SPARES = 3;
const versions = { rke2: 'v1.34.3+rke2r1', k3s: 'v1.34.3+k3s1' };
const IPV6_RANGES = { 'cluster-cidr': '2001:db8:42::/56', 'service-cidr': '2001:db8:43::/112' };
const secret = (bytes: number) => randomBytes(bytes).toString('hex');

async function makePlan(dir: string, options: Options): Promise<Plan> {
  const { kind, servers, agents, s3, ipv6, namePrefix, onProgress } = options;
  const range = await freeRange(kind === 'loopback' ? [2379, 2380, 2381, 6443, 6444, 9345] : []);
  // Below the range that the kernel hands out, so the port is still free after a reboot.
  const port = await freePort(`${range}.11`, 2222).catch(() => freePort(`${range}.11`));
  const hosts = Array.from({ length: servers + agents + SPARES }, (_, i): HostPlan => {
    const spare = i - servers - agents;
    const name =
      namePrefix + (i < servers ? `cp-${i + 1}` : spare < 0 ? `worker-${i - servers + 1}` : `new-${spare + 1}`);
    const number = spare < 0 ? 11 + i : 241 + spare;
    return {
      name,
      number,
      role: i < servers || spare >= 0 ? 'server' : 'agent',
      address: ipv6 ? `${MACHINE_NETWORK_6}${number}` : `${kind === 'loopback' ? range : MACHINE_NETWORK}.${number}`,
      ssh: { host: `${range}.${number}`, port },
      dir: join(dir, name),
      root: kind === 'loopback' ? join(dir, name) : '',
    };
  });
  if (!s3) return { dir, kind, hosts };
  const endpoint = `${range}.2:${await freePort(`${range}.2`)}`;
  const bucket = { endpoint, bucket: 'backups', folder: CLUSTER_NAME, accessKey: secret(10), secretKey: secret(20) };
  return { dir, kind, hosts, s3: bucket, ...(await findPrograms('minio', onProgress)) };
}

/** Starts a practice cluster, and resolves when it is healthy. */
export async function startLab(given: LabOptions): Promise<Lab> {
  const { distro, kind = 'loopback', datastore = 'etcd', agents = 0, s3 = false, k3s } = given;
  const { servers = datastore === 'sqlite' ? 1 : 3 } = given;
  const isReal = k3s !== undefined;
  const pace = given.pace ?? (isReal ? 'upstream' : 'fast');
  const { quotaBytes, namePrefix = '', config = () => ({}), onProgress = () => {} } = given;
  const { installer, flags, dataDir, ipv6 = false, beforeInstall } = given;
  const options = { distro, kind, servers, agents, s3, ipv6, pace, namePrefix, config, onProgress };
  if (process.platform !== 'linux') throw new Error('The lab runs on Linux only.');
  if (servers < 1) throw new Error('A lab needs at least one server.');
  if (datastore === 'sqlite' && (distro !== 'k3s' || servers > 1))
    throw new Error('Only K3s runs on SQLite, and with one server.');
  if (ipv6 && kind !== 'machine') throw new Error('IPv6 works on machine hosts only.');
  if (distro === 'rke2' && (installer === 'ansible' || flags || dataDir?.setBy === 'flag'))
    throw new Error("The lab's RKE2 units have no flags.");
  if (given.controllers && kind !== 'loopback') throw new Error('The controllers run beside loopback hosts only.');
  if (given.rancher && (installer || datastore === 'sqlite'))
    throw new Error('Rancher has its own installer, and always uses etcd.');
  checkRealK3s(given);

  // Installing can take minutes, so it comes before there is a folder to leave behind.
  const openssh = await findPrograms('openssh', onProgress);
  const siteIn = await (kind === 'loopback' ? loopbackSite(openssh.sshd, onProgress) : machineSite(onProgress));
  if (s3) await findPrograms('minio', onProgress);

  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'requorum-lab-')));
  let keeper: Keeper | undefined;
  let stopControllers: (() => Promise<void>) | undefined;
  async function stop(): Promise<void> {
    await stopControllers?.();
    await keeper?.stop();
    rmSync(dir, { recursive: true, force: true });
  }

  try {
    const plan = await makePlan(dir, options);
    if (isReal) plan.k3s = copyRealK3s(k3s, dir);
    plan.fillableDisks = given.fillableDisks;
    const site = siteIn(plan);
    keeper = startKeeper(plan, site.keeperPrefix);
    const access = await prepareAccess(plan, site, openssh['ssh-keygen']);
    const [inUse, spares] = [plan.hosts.slice(0, -SPARES), plan.hosts.slice(-SPARES)];
    await access.admit(inUse);
    access.writeClusterFile(inUse);

    const lab: Surroundings = {
      distro,
      isReal,
      shape: { installer, flags, dataDir, datastore },
      site,
      keeper,
      servers: [],
    };
    const ofServers = { ...(plan.s3 && bucketConfig(plan.s3)), ...(ipv6 && IPV6_RANGES) };
    if (isReal) Object.assign(ofServers, REAL_SERVER_CONFIG);
    const hosts = inUse.map((host) => {
      const keys: Record<string, unknown> = { ...(host.role === 'server' && ofServers), ...config(host.name) };
      if (quotaBytes && host.role === 'server')
        keys['etcd-arg'] = [`quota-backend-bytes=${quotaBytes}`, keys['etcd-arg'] ?? []].flat();
      return new Host(host, keys, lab);
    });
    lab.servers = hosts.slice(0, servers);
    const agentHosts = hosts.slice(servers);

    onProgress(`Starting ${distro} on ${hosts.map(({ name }) => name).join(', ')}`);
    await Promise.all(hosts.map((host) => host.powerOn().then(() => beforeInstall?.(host))));
    const [first] = hosts as [Host];
    const version = isReal ? await realVersion(first, k3s) : versions[distro];
    const token = await (given.rancher ? provisionCluster : installCluster)(hosts, lab, { version, pace, ipv6 });
    if (plan.s3) await createBucket(plan.s3);
    await waitHealthy(lab.servers, agentHosts, onProgress);
    if (installer === 'ansible') await Promise.all(lab.servers.map((host) => host.finishInstall()));
    if (given.controllers) stopControllers = await startControllers(dir, distro, first, onProgress);
    const started: Lab = {
      dir,
      distro,
      version,
      clusterName: CLUSTER_NAME,
      clusterFile: access.clusterFile,
      servers: lab.servers,
      agents: agentHosts,
      token,
      s3: plan.s3,
      quotaBytes,
      rancher: given.rancher ? rancherOf(distro, lab.servers, agentHosts) : undefined,
      waitHealthy: ({ timeoutMs } = {}) => waitHealthy(lab.servers, agentHosts, () => {}, timeoutMs),
      rotateToken: () => rotateToken(started),
      rotateCa: () => rotateCa(started),
      offTheServers: () => offTheServers(started),
      useNewServers: (wanted = {}) =>
        useNewServers(
          started,
          { spares, agents: agentHosts, access, surroundings: lab, release: { version, pace, ipv6 } },
          wanted,
        ),
      stop,
    };
    return started;
  } catch (error) {
    await stop();
    throw error;
  }
}
