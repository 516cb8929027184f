import { randomBytes } from 'node:crypto';
import type { Host, Surroundings } from './host.js';
import type { Install } from './install.js';
import { inUrl } from './network.js';
import { joinPort, paces } from './profile.js';
import { provision } from './rancher/provision.js';
import type { LabOptions } from './types.js';
import { messageOf, waitFor } from './wait.js';

export type Release = Required<Pick<LabOptions, 'pace' | 'ipv6'>> & { version: string };

/** Writes what the installer would. */
export function installOn(
  host: Host,
  lab: Surroundings,
  release: Release,
  join: Pick<Install, 'server' | 'token' | 'isBare'>,
) {
  const { site, isReal, distro } = lab;
  const { name: hostname, address, root } = host.plan;
  const localhost = root ? address : release.ipv6 ? '::1' : '127.0.0.1';
  const { version, pace } = release;
  const profile = { distro, version, hostname, address, localhost, programs: site.programs, pace: paces[pace] };
  const servers = lab.servers.map((server) => `${inUrl(server.address)}:6443`);
  const real = isReal ? { nodeName: host.nodeName, servers } : undefined;
  return host.install({ host: host.plan, profile, main: site.main, config: host.config, real, ...join });
}

function tokenOf(first: Host): Promise<string> {
  const readToken = async () => (await first.readFile(`${first.dataDir}/server/token`)).toString().trim();
  return waitFor('the first server to write its token', readToken, { timeoutMs: 60_000 }).catch(async (cause) => {
    throw new Error(`${messageOf(cause)}\n${await first.journal()}`, { cause });
  });
}

/** Installs a cluster as Rancher does: with tokens of its own choice, and no settings but those in its agents' plans. */
export async function provisionCluster(hosts: Host[], lab: Surroundings, release: Release): Promise<string> {
  const token = randomBytes(16).toString('hex');
  // K3s 1.22.4 lets no server join one that has an agent token.
  const agentToken = lab.isReal ? undefined : randomBytes(16).toString('hex');
  const install = async (host: Host, server?: string) => {
    await installOn(host, lab, release, { isBare: true });
    await provision(host, lab, paces[release.pace].restartSec, { server, token, agentToken });
  };
  const [init, ...rest] = hosts as [Host, ...Host[]];
  await install(init);
  await tokenOf(init);
  await Promise.all(rest.map((host) => install(host, `https://${inUrl(init.address)}:${joinPort(lab.distro)}`)));
  return token;
}

/** Installs and starts the first server, then the rest with its address and token. Gives the token's password. */
export async function installCluster(hosts: Host[], lab: Surroundings, release: Release): Promise<string> {
  const [first, ...rest] = hosts as [Host, ...Host[]];
  await installOn(first, lab, release, { token: lab.distro === 'k3s' ? randomBytes(16).toString('hex') : undefined });
  await first.enableAndStart();
  const token = await tokenOf(first);
  const server = `https://${inUrl(first.address)}:${joinPort(lab.distro)}`;
  await Promise.all(
    rest.map((host) => installOn(host, lab, release, { server, token }).then(() => host.enableAndStart())),
  );
  return token.replace(/^.*?::server:/, '');
}
