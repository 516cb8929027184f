import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { parse } from 'yaml';
import type { Lab, LabHost } from '../../../dist/lab/index.js';
import type { FaultName } from './matrix.js';
import type { Part, Service } from './service.js';

/** A fault that is in effect. */
export interface Outage {
  /** Whether the worker has run into it. */
  wasFelt(): boolean;
  mend(): Promise<void>;
}

export async function inject(fault: FaultName, lab: Lab, service: Service, host: LabHost): Promise<Outage> {
  async function kill(part: Part) {
    await service.kill(part);
    return { wasFelt: () => true, mend: () => service.revive(part) };
  }
  switch (fault) {
    case 'kill the worker':
      return kill('worker');
    case 'kill Temporal':
      return kill('temporal');
    case 'cut SSH':
      await host.stopSsh();
      return turnAway(lab, host, () => host.startSsh());
    case 'power-cycle the host':
      await host.powerOff();
      return turnAway(lab, host, () => host.powerOn());
  }
}

/** Takes the port of a host's sshd and resets each connection, to learn when the worker has found the host gone. */
async function turnAway(lab: Lab, { name }: LabHost, bringBack: () => Promise<void>): Promise<Outage> {
  const { servers, agents } = parse(readFileSync(lab.clusterFile, 'utf8'));
  const { host, ssh } = [...servers, ...agents].find((node) => node.name === name);
  let felt = false;
  const server = createServer((socket) => {
    felt = true;
    socket.resetAndDestroy();
  });
  await once(server.unref().listen(ssh.port, host), 'listening');
  return {
    wasFelt: () => felt,
    async mend() {
      await once(server.close(), 'close');
      await bringBack();
    },
  };
}
