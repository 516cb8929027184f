// What Rancher and its agent's installer leave on a node, and the ways in which a lab's Rancher can change.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { quote } from '../files.js';
import type { Host, Surroundings } from '../host.js';
import { inUrl } from '../network.js';
import { issue } from '../stand-in/x509.js';
import type { Distro, LabHost, Rancher } from '../types.js';
import { ordinaryPlan, shutdownPlan, type NodePlan, type PlannedHost } from './plans.js';

const AGENT = 'rancher-system-agent';
/** Each node has a Rancher of its own, so that it is there whichever other hosts are off. */
const SERVER = 'lab-rancher';
const PORT = 8443;
const FOLDER = '/var/lib/lab-rancher';

const dropInOf = (host: LabHost, distro: Distro) => host.path(`/etc/rancher/${distro}/config.yaml.d/50-rancher.yaml`);

const planned = (host: LabHost, distro: Distro, settings: PlannedHost['settings']): PlannedHost => {
  const { unit, binDir, dataDir } = host;
  return { distro, unit, binDir, dataDir, settings, dropIn: dropInOf(host, distro) };
};

async function givePlan(host: LabHost, plan: NodePlan): Promise<void> {
  const file = quote(host.path(`${FOLDER}/plan.json`));
  await host.sh(`cat >${file}.new && mv ${file}.new ${file}`, { input: JSON.stringify(plan) });
}

const unitFile = (description: string, restartSec: number, ...lines: string[]) =>
  `[Unit]\nDescription=${description}\nStartLimitIntervalSec=0\n[Install]\nWantedBy=multi-user.target\n[Service]\nType=simple\nRestart=always\nRestartSec=${restartSec}s\n${lines.join('\n')}\n`;

interface Joining {
  /** Absent on the init node. */
  server?: string | undefined;
  token: string;
  agentToken: string | undefined;
}

/** Installs the agent, whose first plan then writes 50-rancher.yaml and starts the service. */
export async function provision(host: Host, lab: Surroundings, restartSec: number, joining: Joining): Promise<void> {
  const { distro, site } = lab;
  const { server, token, agentToken } = joining;
  const settings = {
    ...(server ? { server } : distro === 'k3s' && { 'cluster-init': true }),
    ...(host.plan.role === 'server' ? { token, 'agent-token': agentToken } : { token: agentToken ?? token }),
  };
  const authority = issue({ name: 'dynamiclistener-ca' });
  const serving = issue({ name: 'rancher', hosts: [host.address] }, authority);
  const bearer = randomBytes(24).toString('hex');
  const [home, config] = [host.path('/var/lib/rancher/agent'), host.path('/etc/rancher/agent/config.yaml')];
  const cluster = {
    server: `https://${inUrl(host.address)}:${PORT}`,
    'certificate-authority-data': btoa(authority.cert),
  };
  const program = (name: string) => `ExecStart=${site.programs.node} ${join(site.main, `../../rancher/${name}.js`)}`;
  const files = {
    [`${FOLDER}/tls.crt`]: serving.cert,
    [`${FOLDER}/tls.key`]: serving.key,
    [`${FOLDER}/token`]: bearer,
    [`${FOLDER}/plan.json`]: JSON.stringify(ordinaryPlan(planned(host, distro, settings))),
    '/etc/rancher/agent/config.yaml': stringify({
      appliedPlanDirectory: `${home}/applied`,
      interlockDirectory: `${home}/interlock`,
      remoteEnabled: true,
      connectionInfoFile: `${home}/rancher2_connection_info.json`,
    }),
    '/var/lib/rancher/agent/rancher2_connection_info.json': JSON.stringify({
      namespace: 'fleet-default',
      secretName: `${host.name}-machine-plan`,
      kubeConfig: stringify({
        clusters: [{ name: 'agent', cluster }],
        users: [{ name: 'agent', user: { token: bearer } }],
      }),
    }),
    [`/etc/systemd/system/${SERVER}.service`]: unitFile(
      "The lab's Rancher",
      restartSec,
      `${program('server')} ${host.path(FOLDER)} ${host.address} ${PORT}`,
    ),
    [`/etc/systemd/system/${AGENT}.service`]: unitFile(
      'Rancher System Agent',
      restartSec,
      `Environment=CATTLE_AGENT_CONFIG=${config}`,
      `${program('agent')} sentinel`,
    ),
  };
  await Promise.all(Object.entries(files).map(([path, text]) => host.writeFile(host.path(path), text)));
  await host.sh(
    `mkdir -p ${quote(home)}/interlock && systemctl daemon-reload && systemctl enable --now ${SERVER} ${AGENT}`,
  );
}

export function rancherOf(distro: Distro, servers: LabHost[], agents: LabHost[]): Rancher {
  const all = () => [...servers, ...agents].filter(({ isOn }) => isOn);
  return {
    async setUp(isUp) {
      await Promise.all(all().map((host) => host.sh(`systemctl ${isUp ? 'enable' : 'disable'} --now ${SERVER}`)));
    },
    async setPlan(kind, hosts = all(), changes = {}) {
      for (const host of hosts) {
        const now = JSON.parse((await host.readFile(dropInOf(host, distro))).toString()) as object;
        const target = planned(host, distro, { ...now, ...changes });
        await givePlan(host, kind === 'ordinary' ? ordinaryPlan(target) : shutdownPlan(target, servers.includes(host)));
      }
    },
  };
}
