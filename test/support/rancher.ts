// What the hosts of a lab with the option `rancher` say of its agent.
import { expect } from 'vitest';
import type { LabHost } from '../../dist/lab/index.js';
import { exists, out } from './cluster.js';

export const AGENT = 'rancher-system-agent';
export const ACCEPT = { accept: 'rancher-provisioned' };

export const agentsProperty = (host: LabHost, name: string) => out(host, `systemctl show ${AGENT} -p ${name} --value`);

/** How often Rancher has heard that the agent applied a plan. */
export async function timesApplied(host: LabHost): Promise<number> {
  const feedback = JSON.parse(await out(host, `cat ${host.path('/var/lib/lab-rancher/feedback.json')}`));
  return Number(atob(feedback['success-count']));
}

export async function expectPaused(hosts: LabHost[]) {
  for (const host of hosts) {
    const start = await host.sh(`systemctl start ${AGENT}`, { check: false });
    expect(start.stderr, host.name).toContain('Assertion failed');
    expect(await agentsProperty(host, 'MainPID'), host.name).toBe('0');
  }
}

export async function expectHandedBack(hosts: LabHost[]) {
  for (const host of hosts) {
    expect(await agentsProperty(host, 'ActiveState'), host.name).toBe('active');
    expect(await agentsProperty(host, 'DropInPaths'), host.name).toBe('');
    expect(await exists(host, host.path('/etc/requorum/rancher-paused')), host.name).toBe(false);
  }
}
