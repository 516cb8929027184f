// The faults that strike hosts, and what a person with access to the machines can do about them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { LabHost } from '../../../dist/lab/index.js';

export const FAULTS = [
  'a killed worker',
  'a killed Temporal',
  'a second operator',
  'a cut connection',
  'a power cut',
  'a death',
  'a late return',
  'a partition',
  'a full disk',
] as const;

export type FaultName = (typeof FAULTS)[number];

/** A check may wait ten minutes for a member. This is longer than a run's patience with a silent host. */
const PARTITION_MS = 90_000;

interface Trouble {
  host: LabHost;
  /** The errors that tell a person of it. Those of a partition may name either side. */
  codes: string[];
  ofAnyHost?: string[];
  cure: string;
  mend(): Promise<unknown>;
}

export class Mishaps {
  private troubles: Trouble[] = [];
  /** The hosts that are off, and will be back. */
  private readonly late: LabHost[] = [];
  private readonly over = new AbortController();
  /** Grows with each fault and each mend. Advice may be the same again after either. */
  changes = 0;

  constructor(
    private readonly servers: LabHost[],
    private readonly tell: (line: string) => void,
  ) {}

  async strike(fault: FaultName, host: LabHost, isSevere: boolean) {
    switch (fault) {
      case 'a cut connection':
        await host.stopSsh();
        if (!isSevere) return host.startSsh();
        return void this.troubles.push({ host, codes: ['unreachable'], cure: 'SSH', mend: () => host.startSsh() });
      case 'a power cut':
        return host.reboot();
      case 'a death':
      case 'a late return':
        // With no server left there is nothing to advise.
        if (fault === 'a late return' || !this.servers.some((one) => one.isOn && one !== host)) this.late.push(host);
        return host.powerOff();
      case 'a partition':
        return this.partition(host, isSevere);
      case 'a full disk':
        await host.setDiskFull(true);
        return void this.troubles.push({
          host,
          codes: ['disk-full', 'disk-space'],
          cure: 'disk',
          mend: () => host.setDiskFull(false),
        });
      default:
        throw new Error(`${fault} does not strike a host`);
    }
  }

  private async partition(host: LabHost, alsoFromOperator: boolean) {
    await (alsoFromOperator ? host.partition('peers', 'operator') : host.partition('peers'));
    const ofAnyHost = ['peer-unreachable', 'join-unreachable'];
    const trouble = { host, codes: ['unreachable'], ofAnyHost, cure: 'network', mend: () => host.heal() };
    this.troubles.push(trouble);
    sleep(PARTITION_MS, undefined, { signal: this.over.signal })
      .then(() => this.troubles.includes(trouble) && this.mend(trouble, 'time mends'))
      .catch(({ name, message }) => name === 'AbortError' || this.tell(message));
  }

  private async mend(trouble: Trouble, who: string) {
    this.troubles = this.troubles.filter((one) => one !== trouble);
    this.changes++;
    this.tell(`+ ${who} the ${trouble.cure} of ${trouble.host.name}`);
    await trouble.mend();
  }

  /** Mends only what these errors name. Returns whether they named anything. */
  async mendAsTold(errors: { code: string; node: string | null }[]) {
    const before = this.changes;
    const isNamed = ({ host, codes, ofAnyHost = [] }: Trouble) =>
      errors.some(({ code, node }) => ofAnyHost.includes(code) || (codes.includes(code) && node === host.name));
    for (const trouble of this.troubles.filter((one) => one.host.isOn && isNamed(one)))
      await this.mend(trouble, 'the operator mends');
    await this.switchOff(errors.filter(({ code }) => code === 'fenced-answers').map(({ node }) => node));
    return this.changes > before;
  }

  /** They are sound machines, so somebody switches them on again later. */
  async switchOff(names: (string | null)[]) {
    for (const host of this.servers.filter(({ name, isOn }) => isOn && names.includes(name))) {
      this.tell(`+ the operator switches ${host.name} off`);
      this.changes++;
      this.late.push(host);
      await host.powerOff();
    }
  }

  /** Returns whether a host was still to come back. */
  async bringOneBack() {
    const host = this.late.shift();
    if (!host) return false;
    this.tell(`! ${host.name} returns`);
    this.changes++;
    await host.powerOn();
    return true;
  }

  stop() {
    this.over.abort();
  }
}
