// Which server to follow, and whether its etcd goes on from what is stored.
import { serversOf, type Cluster, type ClusterNode } from '../../core/cluster/cluster-file.js';
import { describeEtcdCluster, etcdClustersOf } from '../../core/etcd/clusters.js';
import type { FindingCode } from '../../core/finding-codes.js';
import { error, Fault, findingOf, messageOf, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { runsEtcd, viewOf, type ReachedNode } from '../../core/host/observation.js';
import { continuityOf, type Continuity } from '../../core/recording/continuity.js';
import type { Position } from '../../core/recording/format.js';
import type { EtcdChanges } from '../../remote/etcd-changes.js';
import { LOCKOUT_MS } from '../../remote/ssh/sudo.js';
import { askEtcd, observe } from '../observe/observe.js';
import type { Session } from '../session.js';
import { sampleOf } from './writer.js';

export async function continuityWith(etcd: EtcdChanges, stored: Position): Promise<Continuity> {
  const { revision, answeredAt: time, etcd: facts } = await etcd.now();
  const member = { revision, time, etcd: facts };
  if (revision < stored.revision) return continuityOf(stored, member, 'differ');
  const [isCompacted, ...keys] = await Promise.all([
    etcd.isCompacted(stored.revision),
    ...stored.samples.map(([key]) => etcd.keyAt(Buffer.from(key, 'latin1'), stored.revision)),
  ]);
  if (isCompacted || keys.includes(undefined)) return continuityOf(stored, member, 'compacted');
  const isSame = stored.samples.every((sample, at) =>
    keys[at] ? sampleOf(keys[at]).join() === sample.join() : !sample[1],
  );
  return continuityOf(stored, member, isSame ? 'same' : 'differ');
}

interface Choice {
  server: ReachedNode;
  continuity: Continuity | undefined;
}

/** The servers that have refused a login, by their settings, and until when they are left alone. */
export type Refusals = Map<string, { problem: Finding; until: number }>;

/** Logins that keep failing get an account locked or an address banned, and a repair would then find the door shut. */
const REST_MS: Partial<Record<FindingCode, number>> = {
  'sudo-password': LOCKOUT_MS,
  'no-sudo': 120_000,
  'ssh-login': 120_000,
};

/** The first that continues `stored` is taken at once, so that a dead server delays nothing. */
export async function chooseServer(
  session: Session,
  cluster: Cluster,
  stored: Position | undefined,
  refusals: Refusals,
): Promise<Choice> {
  const [others, problems] = [[] as Choice[], [] as Finding[]];
  const looks = serversOf(cluster).map(async (node) => {
    const refusal = refusals.get(JSON.stringify(node));
    const note = (thrown: unknown) => {
      const problem = findingOf(thrown, node.name);
      const rest = REST_MS[problem.code];
      if (rest) refusals.set(JSON.stringify(node), { problem, until: Date.now() + rest });
      return void problems.push(problem);
    };
    const choice =
      refusal && Date.now() < refusal.until
        ? void problems.push(refusal.problem)
        : await lookAt(session, node, stored).catch(note);
    if (choice?.continuity === 'continues') return choice;
    if (choice) others.push(choice);
    throw new Error('it does not continue what is stored');
  });
  const continuing = await Promise.any(looks).catch(() => undefined);
  if (continuing) return continuing;

  const clusters = etcdClustersOf(others.map(({ server }) => server.seen));
  if (clusters.length > 1) {
    const remedy = `See: requorum doctor -c ${cluster.name}`;
    const evidence = clusters.map(describeEtcdCluster);
    throw new Fault(error('two-clusters', 'the servers form more than one cluster', remedy, { evidence }), true);
  }
  const [first] = others;
  if (!first) throw new Fault(problems, true);
  return first;
}

async function lookAt(session: Session, node: ClusterNode, stored: Position | undefined): Promise<Choice> {
  const { reached, silent } = await observe(session, [node]);
  const [server] = reached;
  if (!server) throw new Fault(silent.map(({ problem }) => problem));
  const notNow = (why: string) => Fault.of('member-down', why, 'See what "requorum doctor" says.', { node: node.name });
  if (!datastoreOn(server.install).hasMembers) {
    const remedy = 'Move it to etcd with the runbook migrate-to-etcd, or schedule save-snapshot more often.';
    throw Fault.of('sqlite-datastore', 'only etcd can be recorded, and this server keeps its data in SQLite', remedy, {
      node: node.name,
    });
  }
  if (!runsEtcd(server.install)) throw notNow('it runs no etcd');
  // The etcd of a reset serves for a moment, and must be left to end.
  if (server.seen.hasFence) throw notNow('a run is repairing it');
  if (!viewOf(server.seen)?.serving) throw notNow('its etcd does not serve');
  const asked = stored && askEtcd(session, server, ({ changes }) => continuityWith(changes, stored));
  return { server, continuity: await asked?.catch((thrown: unknown) => Promise.reject(notNow(messageOf(thrown)))) };
}
