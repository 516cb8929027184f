// A cluster as the distributions' documentation describes it. It knows nothing of `needs` and `gives`, and has none of
// the guards that the hosts apply: it does what it is told, and names the promise that this breaks.
import type { Batch, PlannedNode } from '../../../core/plan/plan.js';

interface Machine {
  name: string;
  runbookRole: PlannedNode['runbookRole'];
  fenced: boolean;
  service: boolean;
  etcd: boolean;
  /** Which cluster its database belongs to: 0 is the old one, and each reset founds another. Null once wiped. */
  data: number | null;
}

const STARTS = ['rejoin', 'start-service', 'restart-service'];

export class BrokenPromise extends Error {}

function promise(kept: unknown, text: string) {
  if (!kept) throw new BrokenPromise(text);
}

export class ClusterModel {
  readonly machines: Machine[];
  private readonly seed: Machine;
  private readonly members: Set<Machine>;
  private approved = false;
  private staged = false;
  /** The one cluster that may serve. */
  current = 0;

  constructor(nodes: PlannedNode[]) {
    this.machines = nodes.map(({ name, runbookRole }) => {
      const etcd = runbookRole === 'seed' || runbookRole === 'peer';
      return { name, runbookRole, fenced: false, service: true, etcd, data: etcd ? 0 : null };
    });
    this.seed = this.machines.find(({ runbookRole }) => runbookRole === 'seed')!;
    this.members = new Set(this.machines.filter(({ etcd }) => etcd));
  }

  /** Returns false if the step's check would never pass, which ends the run. */
  perform({ action, nodes, with: values, checks }: Batch): boolean {
    if (action === 'approval') this.approved = true;
    for (const name of nodes) this.act(action, this.named(name), values as { from?: string });
    // Any host may reboot after any step.
    for (const machine of this.machines) if (!machine.fenced) this.requireFitToStart(machine);
    if (!checks.every(({ condition, nodes: names }) => names.every((name) => this.holds(condition, this.named(name)))))
      return false;
    const isRestoredAndUp = this.current > 0 && this.seed.service && nodes.length > 0 && STARTS.includes(action);
    promise(!isRestoredAndUp || checks.some(({ condition }) => condition === 'data: marked'), 'green without evidence');
    return true;
  }

  private named = (name: string) => this.machines.find((machine) => machine.name === name)!;

  private runsEtcd = ({ runbookRole }: Machine) => runbookRole === 'seed' || runbookRole === 'peer';

  private act(action: string, machine: Machine, { from }: { from?: string }) {
    if (action === 'stage-snapshot') this.staged = true;
    // RKE2's etcd outlives its service.
    if (action === 'stop-service') Object.assign(machine, { fenced: true, service: false });
    if (action === 'killall') Object.assign(machine, { etcd: machine.service && machine.etcd });
    if (action === 'cluster-reset' || action === 'wipe-db') {
      promise(this.approved, 'data is moved without an approval');
      promise(!machine.etcd && !machine.service, 'a database is moved from under its etcd');
    }
    if (action === 'cluster-reset') {
      promise(machine === this.seed, 'a second seed');
      promise(from === 'staged' ? this.staged : machine.data !== null, 'a reset with nothing to restore');
      promise(!this.machines.some(({ etcd }) => etcd), 'the old cluster serves beside the new');
      machine.data = ++this.current;
      this.members.clear();
      this.members.add(machine);
    }
    if (action === 'wipe-db') {
      promise(machine !== this.seed, 'the seed is wiped');
      machine.data = null;
    }
    if (action === 'rejoin') {
      promise(machine.data === null && !this.members.has(machine), 'a member joins twice');
      promise(this.seed.etcd, 'a wiped server has nothing to join');
      machine.data = this.seed.data;
      this.members.add(machine);
    }
    if (STARTS.includes(action)) {
      this.requireFitToStart(machine);
      if (action !== 'restart-service') machine.fenced = false;
      if (!machine.fenced) Object.assign(machine, { service: true, etcd: this.runsEtcd(machine) });
    }
  }

  private requireFitToStart(machine: Machine) {
    promise(
      !this.runsEtcd(machine) || machine.data === this.current,
      `${machine.name} can start with old data or none`,
    );
  }

  private holds(condition: string, machine: Machine): boolean {
    const voting = [...this.members].filter(({ etcd }) => etcd);
    const voter = !this.runsEtcd(machine) || (voting.includes(machine) && voting.length > this.members.size / 2);
    const truths: Record<string, boolean> = {
      'service: stopped': !machine.service,
      'service: started': machine.service,
      'service: active': machine.service,
      'fence: set': machine.fenced,
      'fence: lifted': !machine.fenced,
      'database: absent': machine.data === null,
      'database: current': !this.runsEtcd(machine) || machine.data === this.current,
      'snapshot: staged': this.staged,
      'etcd: down': !machine.etcd,
      'etcd: voter': voter,
      'etcd: healthy': voter && voting.length === this.machines.filter(this.runsEtcd).length,
      'etcd: sole-voter': voter && (!this.runsEtcd(machine) || this.members.size === 1),
      'member: absent': this.seed.etcd && !this.members.has(machine),
    };
    // Letting the run go on is the harder case.
    return truths[condition] ?? true;
  }
}
