import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { put } from './files.js';
import { waitHealthy } from './health.js';
import { Host, type Surroundings } from './host.js';
import { startKeeper, type Keeper } from './keeper/client.js';
import type { Shape } from './install.js';
import { loopbackSite } from './loopback/site.js';
import { machineSite, MACHINE_NETWORK, MACHINE_NETWORK_6 } from './machine/site.js';
import { bucketConfig, createBucket } from './minio.js';
import { freePort, freeRange, inUrl } from './network.js';
import type { HostPlan, Plan, Site } from './plan.js';
import { run } from './processes.js';
import { joinPort, paces } from './profile.js';
import { findPrograms } from './programs.js';
import { checkRealK3s, copyRealK3s, REAL_SERVER_CONFIG, realVersion } from './real/binary.js';
import { rotateCa, rotateToken } from './rotate.js';
import type { Lab, LabOptions } from './types.js';
import { messageOf, waitFor } from './wait.js';

type Options = Required<Omit<LabOptions, 'quotaBytes' | 'beforeInstall' | 'fillableDisks' | 'k3s' | keyof Shape>>;

const CLUSTER_NAME = 'lab';
const versions = { rke2: 'v1.34.3+rke2r1', k3s: 'v1.34.3+k3s1' };
const IPV6_RANGES = { 'cluster-cidr': '2001:db8:42::/56', 'service-cidr': '2001:db8:43::/112' };
const secret = (bytes: number) => randomBytes(bytes).toString('hex');

async function makePlan(dir: string, options: Options): Promise<Plan> {
  const { kind, servers, agents, s3, ipv6, namePrefix, onProgress } = options;
  const range = await freeRange(kind === 'loopback' ? [2379, 2380, 2381, 6443, 6444, 9345] : []);
  // Below the range that the kernel hands out, so the port is still free after a reboot.
  const port = await freePort(`${range}.11`, 2222).catch(() => freePort(`${range}.11`));
  const hosts = Array.from({ length: servers + agents }, (_, i): HostPlan => {
    const name = namePrefix + (i < servers ? `cp-${i + 1}` : `worker-${i - servers + 1}`);
    const number = 11 + i;
    return {
      name,
      number,
      role: i < servers ? 'server' : 'agent',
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

/** Gives each host its SSH keys, and writes what an operator would have: a key, known hosts and a cluster file. */
async function prepareAccess({ dir, hosts }: Plan, site: Site, keygen: string): Promise<string> {
  async function newKey(file: string) {
    await run(keygen, ['-q', '-t', 'ed25519', '-N', '', '-C', 'lab', '-f', file]);
    return { secret: readFileSync(file, 'utf8'), public: readFileSync(`${file}.pub`, 'utf8') };
  }
  const ssh = {
    user: site.user,
    identityFile: join(dir, 'id_ed25519'),
    knownHostsFile: join(dir, 'known_hosts'),
    configFile: 'none',
  };
  const identity = await newKey(ssh.identityFile);
  let knownHosts = '';
  for (const host of hosts) {
    const key = await newKey(`${host.dir}.key`);
    site.prepare(host, { hostKey: key.secret, authorizedKey: identity.public });
    knownHosts += `[${host.ssh.host}]:${host.ssh.port} ${key.public}`;
  }
  put(ssh.knownHostsFile, knownHosts);

  const nodes = (role: HostPlan['role']) =>
    hosts
      .filter((host) => host.role === role)
      .map(({ name, ssh, root }) => ({
        name,
        host: ssh.host,
        ssh: { port: ssh.port },
        ...(root && { paths: { root } }),
      }));
  const agents = nodes('agent');
  const file = join(dir, 'cluster.yaml');
  put(file, stringify({ name: CLUSTER_NAME, ssh, servers: nodes('server'), ...(agents.length > 0 && { agents }) }));
  return file;
}

/** Installs the first server, then the rest with its address and token. Gives the token's password. */
async function installCluster(hosts: Host[], lab: Surroundings, version: string, options: Options): Promise<string> {
  const { site, isReal } = lab;
  const { distro, pace, ipv6 } = options;
  const servers = lab.servers.map(({ address }) => `${inUrl(address)}:6443`);
  const install = (host: Host, join: { server?: string; token?: string }) => {
    const { name: hostname, address, root } = host.plan;
    const localhost = root ? address : ipv6 ? '::1' : '127.0.0.1';
    const profile = {
      distro,
      version,
      hostname,
      address,
      localhost,
      programs: site.programs,
      pace: paces[pace],
    };
    const real = isReal ? { nodeName: host.nodeName, servers } : undefined;
    return host.install({ host: host.plan, profile, main: site.main, config: host.config, real, ...join });
  };
  const [first, ...rest] = hosts as [Host, ...Host[]];
  const chosen = distro === 'k3s' ? secret(16) : undefined;
  await install(first, { token: chosen });
  const readToken = async () => (await first.readFile(`${first.dataDir}/server/token`)).toString().trim();
  const token = await waitFor('the first server to write its token', readToken, { timeoutMs: 60_000 }).catch(
    async (cause) => {
      throw new Error(`${messageOf(cause)}\n${await first.journal()}`, { cause });
    },
  );
  const server = `https://${inUrl(first.address)}:${joinPort(distro)}`;
  await Promise.all(rest.map((host) => install(host, { server, token })));
  return token.replace(/^.*?::server:/, '');
}

/** Starts a practice cluster, and resolves when it is healthy. */
export async function startLab(given: LabOptions): Promise<Lab> {
  const { distro, kind = 'loopback', servers = 3, agents = 0, s3 = false, k3s } = given;
  const isReal = k3s !== undefined;
  const pace = given.pace ?? (isReal ? 'upstream' : 'fast');
  const { quotaBytes, namePrefix = '', config = () => ({}), onProgress = () => {} } = given;
  const { installer, flags, dataDir, ipv6 = false, beforeInstall } = given;
  const options = { distro, kind, servers, agents, s3, ipv6, pace, namePrefix, config, onProgress };
  if (process.platform !== 'linux') throw new Error('The lab runs on Linux only.');
  if (servers < 1) throw new Error('A lab needs at least one server.');
  if (ipv6 && kind !== 'machine') throw new Error('IPv6 works on machine hosts only.');
  if (distro === 'rke2' && (installer === 'ansible' || flags || dataDir?.setBy === 'flag'))
    throw new Error("The lab's RKE2 units have no flags.");
  checkRealK3s(given);

  // Installing can take minutes, so it comes before there is a folder to leave behind.
  const openssh = await findPrograms('openssh', onProgress);
  const siteIn = await (kind === 'loopback' ? loopbackSite(openssh.sshd, onProgress) : machineSite(onProgress));
  if (s3) await findPrograms('minio', onProgress);

  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'requorum-lab-')));
  let keeper: Keeper | undefined;
  async function stop(): Promise<void> {
    await keeper?.stop();
    rmSync(dir, { recursive: true, force: true });
  }

  try {
    const plan = await makePlan(dir, options);
    if (isReal) plan.k3s = copyRealK3s(k3s, dir);
    plan.fillableDisks = given.fillableDisks;
    const site = siteIn(plan);
    keeper = startKeeper(plan, site.keeperPrefix);
    const clusterFile = await prepareAccess(plan, site, openssh['ssh-keygen']);

    const lab: Surroundings = { distro, isReal, shape: { installer, flags, dataDir }, site, keeper, servers: [] };
    const ofServers = { ...(plan.s3 && bucketConfig(plan.s3)), ...(ipv6 && IPV6_RANGES) };
    if (isReal) Object.assign(ofServers, REAL_SERVER_CONFIG);
    const hosts = plan.hosts.map((host) => {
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
    const token = await installCluster(hosts, lab, version, options);
    if (plan.s3) await createBucket(plan.s3);
    await waitHealthy(lab.servers, agentHosts, onProgress);
    if (installer === 'ansible') await Promise.all(lab.servers.map((host) => host.finishInstall()));
    const started: Lab = {
      dir,
      distro,
      version,
      clusterName: CLUSTER_NAME,
      clusterFile,
      servers: lab.servers,
      agents: agentHosts,
      token,
      s3: plan.s3,
      quotaBytes,
      waitHealthy: ({ timeoutMs } = {}) => waitHealthy(lab.servers, agentHosts, () => {}, timeoutMs),
      rotateToken: () => rotateToken(started),
      rotateCa: () => rotateCa(started),
      stop,
    };
    return started;
  } catch (error) {
    await stop();
    throw error;
  }
}
