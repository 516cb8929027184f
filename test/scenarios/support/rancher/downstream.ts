// A cluster that Rancher provisioned: its nodes' agents, and the chain that is meant to renew their tokens.
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import type { Lab, LabHost } from '../../../../dist/lab/index.js';
import type { FrontDoor } from './front-door.js';
import { deployment, encode, namespace, reconcile, type Kube } from './kube.js';
import { FLEET, planName, type Management, type Tunnel } from './management.js';

export const UPGRADED = 'plan.upgrade.cattle.io/system-agent-upgrader';
export const UNIT = 'rancher-system-agent';
const FOLDER = '/var/lib/rancher/agent';

export const connectionFile = (host: LabHost) => host.path(`${FOLDER}/rancher2_connection_info.json`);

export const connectionOf = async (host: LabHost) => String(await host.readFile(connectionFile(host)));

export const tokenOf = async (host: LabHost) => /token: ([\w.-]+)/.exec(await connectionOf(host))![1];

/** When its token was written, and when its agent last applied a plan. */
export const timesOf = (host: LabHost) => ({
  written: statSync(connectionFile(host)).mtimeMs,
  applied: statSync(host.path(`${FOLDER}/applied`)).mtimeMs,
});

export class Downstream implements Tunnel {
  /** The links of the chain, each of which has been seen to break. */
  works = { clusterAgent: true, fleet: true, upgrader: true };
  hosts: LabHost[] = [];
  /** The nodes that the upgrade controller has reinstalled, in order. */
  reinstalled: string[] = [];
  /** Every token that an installer got. */
  tokens: string[] = [];
  kube!: Kube;
  private generation = 0;
  private stopController = async () => {};

  constructor(private readonly door: FrontDoor) {}

  async provision(lab: Lab, kube: Kube) {
    [this.kube, this.hosts] = [kube, [...lab.servers, ...lab.agents]];
    await kube.ensure(namespace('cattle-system'));
    await kube.ensure(deployment('cattle-system', 'cattle-cluster-agent', 'rancher/rancher-agent'));
    for (const host of this.hosts) {
      const start = [process.execPath, fileURLToPath(new URL('agent.js', import.meta.url)), connectionFile(host)];
      const files = {
        [`/etc/systemd/system/${UNIT}.service`]: `[Service]\nRestart=always\nRestartSec=5s\nEnvironment=CATTLE_AGENT_STRICT_VERIFY=true\nExecStart=${start.join(' ')}\n`,
        '/etc/rancher/agent/config.yaml': `connectionInfoFile: ${connectionFile(host)}\n`,
        '/usr/bin/curl': `#!/bin/sh\necho "$*" >>${lab.dir}/curl-arguments\nexec /usr/bin/curl "$@"\n`,
      };
      for (const [path, content] of Object.entries(files)) await host.writeFile(host.path(path), content);
      await host.sh(`chmod +x ${host.path('/usr/bin/curl')}; systemctl daemon-reload`);
    }
  }

  startUpgrader() {
    this.stopController = reconcile(async () => {
      const labels = { [UPGRADED]: `generation-${this.generation}` };
      for (const node of await this.kube.list('v1', 'nodes')) {
        if (!this.works.upgrader || node.metadata.labels?.[UPGRADED] === labels[UPGRADED]) continue;
        await this.install(this.hosts.find(({ name }) => name === node.metadata.name)!);
        await this.kube.patch(node, { metadata: { labels } });
        this.reinstalled.push(node.metadata.name);
      }
    });
  }

  stop() {
    return this.stopController();
  }

  async isOpenTo(rancher: Management) {
    if (this.door.leadsTo !== rancher) return false;
    // A restart cures a cattle-cluster-agent that is stuck.
    const agent = () => this.kube.get('apps/v1', 'deployments', 'cattle-system', 'cattle-cluster-agent');
    return this.works.clusterAgent || (await agent()).metadata.generation > 1;
  }

  async deliver(generation: number) {
    if (this.works.fleet) this.generation = generation;
  }

  private async install(host: LabHost) {
    const token = await this.door.leadsTo!.tokenFor(host.name);
    const cluster = { server: this.door.url, 'certificate-authority-data': encode(this.door.ca.cert) };
    const config = {
      ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'agent' },
      clusters: [{ name: 'agent', cluster }],
      users: [{ name: 'agent', user: { token } }],
      contexts: [{ name: 'agent', context: { cluster: 'agent', user: 'agent' } }],
    };
    const file = { namespace: FLEET, secretName: planName(host.name), kubeConfig: stringify(config, { lineWidth: 0 }) };
    const path = connectionFile(host);
    this.tokens.push(token);
    await host.writeFile(`${path}.tmp`, JSON.stringify(file));
    await host.sh(`chmod 600 ${path}.tmp && mv ${path}.tmp ${path} && systemctl restart ${UNIT}`);
  }
}
