// What an operator would have: a key, known hosts and a cluster file.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { put } from './files.js';
import type { HostPlan, Plan, Site } from './plan.js';
import { run } from './processes.js';

export const CLUSTER_NAME = 'lab';

export type Access = Awaited<ReturnType<typeof prepareAccess>>;

export async function prepareAccess({ dir }: Plan, site: Site, keygen: string) {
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
  const clusterFile = join(dir, 'cluster.yaml');

  return {
    clusterFile,

    /** Gives each host its SSH keys, before its first boot. */
    async admit(hosts: HostPlan[]): Promise<void> {
      for (const host of hosts) {
        const key = await newKey(`${host.dir}.key`);
        site.prepare(host, { hostKey: key.secret, authorizedKey: identity.public });
        appendFileSync(ssh.knownHostsFile, `[${host.ssh.host}]:${host.ssh.port} ${key.public}`, { mode: 0o600 });
      }
    },

    writeClusterFile(hosts: HostPlan[], more: object = {}): void {
      const nodes = (role: HostPlan['role']) =>
        hosts
          .filter((host) => host.role === role)
          .map(({ name, ssh, root }) => ({
            name,
            host: ssh.host,
            ssh: { port: ssh.port },
            ...(root && { paths: { root } }),
          }));
      const [servers, agents] = [nodes('server'), nodes('agent')];
      put(clusterFile, stringify({ name: CLUSTER_NAME, ssh, servers, ...(agents.length > 0 && { agents }), ...more }));
    },
  };
}
