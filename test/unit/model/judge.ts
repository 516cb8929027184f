// Judges the model's hosts by themselves. It imports nothing from the product, and reads a plan as a person does.
import type { Hosts } from './hosts.js';

export class Judge {
  /** Whether an approved plan has said that a write is lost. */
  private readonly listed: ((write: number) => boolean)[] = [];

  constructor(
    private readonly hosts: Hosts,
    private readonly timeOf: (date: string) => number,
  ) {}

  /** Advice may never give up a write that a server which answers still has in its database. */
  approve(costs: string[], seed: string, isAdvised: boolean) {
    const { hosts } = this;
    const text = costs.join(' ');
    const [, snapshot] = /every change to the cluster since (\S+) is lost/.exec(text) ?? [];
    const [, undone] = /since operation op-(\d+) moved its data is set aside/.exec(text) ?? [];
    const since = snapshot ? this.timeOf(snapshot) : Number(undone ?? Infinity);
    const onSeed = /Writes that had not reached the seed/.test(text) && (hosts.named(seed).database?.writes ?? []);
    const atHand = isAdvised ? hosts.all.flatMap(({ answers, database }) => (answers && database?.writes) || []) : [];
    this.listed.push((write) => (write > since || (!!onSeed && !onSeed.includes(write))) && !atHand.includes(write));
  }

  /** `removed` are the servers that are meant to stay out. */
  complaints(removed: string[]): string[] {
    const { hosts } = this;
    hosts.wait();
    const [members = [], ...others] = hosts.clusters;
    const state = members[0]?.database;
    if (!state || others.length) return [`${hosts.clusters.length} clusters serve`];
    const lost = hosts.acknowledged.filter(
      (write) => !state.writes.includes(write) && !this.listed.some((says) => says(write)),
    );
    return [
      ...(state.members.length === members.length ? [] : ['a member does not serve']),
      ...members
        .filter(({ hasFence, serviceRuns }) => hasFence || !serviceRuns)
        .map(({ name }) => `${name} is stopped, or would not start again`),
      ...hosts.all
        .filter((host) => host.isOn && !members.includes(host) && !(removed.includes(host.name) && host.hasFence))
        .map(({ name }) => `${name} is on, and is no member`),
      ...(lost.length ? [`writes are lost that no plan listed: ${lost.join()}`] : []),
    ];
  }
}
