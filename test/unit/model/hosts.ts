// Servers and their etcd, as small a model as the advice needs. It imports nothing from the product.

export interface Member {
  id: string;
  name: string;
  peerUrl: string;
  isLearner: boolean;
}

/** All but `name` is replicated. */
export interface Database {
  name: string;
  cluster: number;
  index: number;
  members: Member[];
  writes: number[];
  marker: string | null;
}

export class Host {
  isOn = true;
  /** SSH is cut, and nothing else. */
  isUnreachable = false;
  /** No other server reaches it. */
  isCutOff = false;
  isFull = false;
  serviceRuns = true;
  etcdRuns = true;
  hasFence = false;
  database: Database | null = null;
  joins: Host | undefined;
  staged: number[] | undefined;
  kept: { operation: string; database: Database }[] = [];
  claim: { operation: string; owner: string; holder: string; run: string } | undefined;
  journal: { operation: string; step: string; action: string }[] = [];
  operations = new Map();

  constructor(
    readonly name: string,
    readonly address: string,
  ) {}

  get answers() {
    return this.isOn && !this.isUnreachable;
  }

  powerOff() {
    this.isOn = this.serviceRuns = this.etcdRuns = false;
  }

  powerOn() {
    this.isOn = true;
    this.serviceRuns = this.etcdRuns = !this.hasFence;
  }
}

export class Hosts {
  readonly all: Host[];
  /** Every write that a client was told had succeeded. A write is the time at which it was made. */
  readonly acknowledged: number[] = [];
  readonly snapshots: { time: number; writes: number[]; on: Host | undefined }[] = [];
  time = 0;
  /** The members that have a leader, with their cluster's state. */
  serving = new Map<Host, Database>();
  private names = 0;

  /** RKE2's etcd outlives its service. */
  constructor(
    count: number,
    readonly etcdOutlivesService: boolean,
  ) {
    this.all = Array.from({ length: count }, (_, at) => new Host(`cp-${at + 1}`, `192.0.2.1${at + 1}`));
    const members = this.all.map((host) => this.newMember(host));
    for (const [at, host] of this.all.entries())
      host.database = { name: members[at].name, cluster: 0, index: 1, members, writes: [], marker: null };
    this.settle();
  }

  named = (name: string) => this.all.find((host) => host.name === name)!;

  reaches = (from: Host, to: Host) => from.isOn && to.isOn && (from === to || (!from.isCutOff && !to.isCutOff));

  /** Those that serve, a list for each cluster. */
  get clusters(): Host[][] {
    const hosts = [...this.serving.keys()];
    return [...new Set(this.serving.values())].map((state) => hosts.filter((host) => this.serving.get(host) === state));
  }

  /** A cluster of one, as `--cluster-reset` makes it. */
  found(host: Host, writes: number[], marker: string | null = null) {
    const member = this.newMember(host);
    host.database = { name: member.name, cluster: this.names, index: 1, members: [member], writes, marker };
  }

  /** Commits a change through a member that serves. */
  commit(through: Host, change: Partial<Database>) {
    const { index } = through.database!;
    for (const host of this.clusters.find((hosts) => hosts.includes(through))!)
      host.database = { ...host.database!, ...change, index: index + 1 };
    this.settle();
  }

  /** Time passes, and a client writes. It uses no cluster while there are two. */
  tick() {
    this.time++;
    this.settle();
    const [[through] = [], another] = this.clusters;
    if (!through || another) return;
    this.commit(through, { writes: [...through.database!.writes, this.time] });
    this.acknowledged.push(this.time);
  }

  /** What RKE2 and K3s do by themselves: a learner is promoted, and a server with no database joins or founds. */
  wait() {
    this.settle();
    for (const host of this.all.filter(({ serviceRuns }) => serviceRuns)) {
      const through = [...this.serving.keys()].find((one) => one === host.joins && this.reaches(host, one));
      if (!host.database && !host.joins) this.found(host, []);
      if (!through) continue;
      const { members } = through.database!;
      if (host.database) {
        if (members.some(({ name, isLearner }) => isLearner && name === host.database!.name))
          this.commit(through, { members: members.map((one) => ({ ...one, isLearner: false })) });
      } else if (members.every(({ name }) => [...this.serving.keys()].some((one) => one.database!.name === name))) {
        const member = { ...this.newMember(host), isLearner: true };
        this.commit(through, { members: [...members, member] });
        host.database = { ...through.database!, name: member.name };
      }
    }
    this.settle();
  }

  /** Whether its etcd is up. One that learns that it has been removed ends. */
  runsEtcd(host: Host): boolean {
    const { etcdRuns, database } = host;
    if (!etcdRuns || !database?.members.some(({ name }) => name === database.name)) return false;
    return ![...this.serving].some(
      ([other, state]) =>
        this.reaches(host, other) &&
        state.cluster === database.cluster &&
        !state.members.some(({ name }) => name === database.name),
    );
  }

  settle() {
    this.serving = new Map();
    const running = this.all.filter(({ etcdRuns, database }) => etcdRuns && database);
    for (const host of running.toSorted((a, b) => b.database!.index - a.database!.index)) {
      if (this.serving.has(host)) continue;
      const state = host.database!;
      const peers = running.filter((one) => one.database!.cluster === state.cluster && this.reaches(host, one));
      const voters = state.members.filter(({ isLearner }) => !isLearner);
      const votes = peers.filter(({ database }) => voters.some(({ name }) => name === database!.name));
      if (votes.length <= voters.length / 2 || peers.some(({ database }) => database!.index > state.index)) continue;
      for (const one of peers.filter(({ database }) => state.members.some(({ name }) => name === database!.name))) {
        one.database = { ...state, name: one.database!.name };
        if (votes.includes(one)) this.serving.set(one, state);
      }
    }
  }

  private newMember({ name, address }: Host): Member {
    const id = (++this.names).toString(16).padStart(8, '0');
    return { id, name: `${name}-${id}`, peerUrl: `https://${address}:2380`, isLearner: false };
  }
}
