// The documented rotations, as an operator does them: one command, the new token in every configuration, restarts.
import { quote } from './files.js';
import type { Lab, LabHost } from './types.js';

const storedToken = async (host: LabHost) => (await host.readFile(`${host.dataDir}/server/token`)).toString().trim();

async function reconfigure({ distro, servers, agents }: Lab, old: string, fresh: string): Promise<void> {
  for (const host of [...servers, ...agents]) {
    const folders = [`/etc/rancher/${distro}`, '/etc/systemd/system'].map((dir) => quote(host.path(dir))).join(' ');
    const { stdout } = await host.sh(`grep -rlF -f - ${folders}`, { input: old, check: false });
    for (const file of stdout.split('\n').filter(Boolean))
      await host.writeFile(file, (await host.readFile(file)).toString().replaceAll(old, fresh));
    await host.sh('systemctl daemon-reload');
  }
}

async function restart(lab: Lab, down: (host: LabHost) => Promise<void>): Promise<void> {
  for (const host of lab.servers) {
    if ((await host.datastore()) === 'sqlite') continue;
    // The start reads the key from the database file, so every member must have written it there.
    await host.etcdctl('get', '/bootstrap/', '--prefix', '--keys-only');
    await host.etcdctl('defrag');
  }
  const hosts = [...lab.servers, ...lab.agents];
  await Promise.all(hosts.map(down));
  await Promise.all(hosts.map((host) => host.startService()));
  await lab.waitHealthy();
}

export async function rotateToken(lab: Lab): Promise<string> {
  const first = lab.servers[0]!;
  await first.sh(`${lab.distro} token rotate`);
  const password = (await storedToken(first)).replace(/^.*?::server:/, '');
  await reconfigure(lab, lab.token, password);
  lab.token = password;
  await restart(lab, (host) => host.stopService());
  return password;
}

export async function rotateCa(lab: Lab): Promise<void> {
  const first = lab.servers[0]!;
  const hashIn = (text: string) => /K10\w{64}/.exec(text)![0];
  const old = hashIn(await storedToken(first));
  await reconfigure(lab, old, hashIn((await first.sh(`${lab.distro} certificate rotate-ca --force`)).stdout));
  // The new authorities are not cross-signed, so no pod may keep its old certificates.
  await restart(lab, (host) => host.killall());
}
