import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { effectsOf } from '../../core/actions/index.js';
import { serversOf, type Cluster, type ClusterNode } from '../../core/cluster/cluster-file.js';
import { error, Fault, findingOf, findingsOf, messageOf } from '../../core/finding.js';
import { datastoreNameOn, datastoreOn, type DatastoreName } from '../../core/host/datastore.js';
import { HostFacts, NOTHING } from '../../core/host/host-facts.js';
import { describeInstall, type Install } from '../../core/host/install.js';
import { hostPath, stateDir } from '../../core/host/layout.js';
import {
  runsEtcd,
  summarise,
  type NodeObservation,
  type ReachedCluster,
  type ReachedNode,
  type SilentNode,
} from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import { parseChecksums, parseClaim, parseClosing, parseJournal, parseReceipts } from '../../core/host/state-files.js';
import { sudoLogProblem } from '../../core/host/sudo-log.js';
import { parseStagedFacts } from '../../core/planner/stored-plan.js';
import type { EtcdTarget } from '../../remote/etcd-link.js';
import type { EtcdMember } from '../../remote/etcd.js';
import type { Context, Session } from '../session.js';

const MAX_ROUNDS = 10;

/** Reads a node's configuration and state, without asking its etcd. */
export async function discover(session: Session, node: ClusterNode, operation = ''): Promise<ReachedNode> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const asked = session.requests.get(node.name) ?? NOTHING;
    const { dataDir, ...lists } = asked;
    const vars = {
      ...lists,
      data_dir: dataDir,
      // systemd takes long to list its unit files, so the steps of a run go by the list that was last made.
      units: node.unit?.replace(/(\.service)?$/, '.service') ?? (operation && session.units.get(node.name)) ?? '',
      state_dir: stateDir(node),
      operation,
      // The first round reads no file, so no secret has passed through sudo yet. A step does not ask, since a refusal
      // would leave its run half done.
      list_sudo: asked === NOTHING && !operation && !node.ssh.allowSudoLog,
      password_file: hostPath(node, '/etc/rancher/node/password'),
    };
    const records = parseRecords(await session.host(node).run('observe', vars));
    const leak = sudoLogProblem(node.name, records.get('sudo') ?? '');
    if (leak) throw new Fault(leak);
    const facts = new HostFacts(asked, records);
    let install: Install | undefined;
    try {
      install = describeInstall(node, facts);
    } catch (thrown) {
      // A file that has not been read yet may make the problem go away.
      const findings = findingsOf(thrown).map((found) => ({ ...found, node: node.name }));
      if (!facts.missing) throw new Fault(findings, false, { cause: thrown });
    }
    session.requests.set(node.name, facts.wanted);
    if (!install || facts.missing) continue;
    session.units.set(
      node.name,
      facts
        .fact('units')
        .match(/(?<=^Id=).*/gm)
        ?.join(' ') ?? '',
    );

    const tokens = [install.join.token, install.ownJoin.token, install.storedToken].map((token) => token?.password);
    for (const secret of [...install.settings.secrets(), install.agentToken, ...tokens])
      session.redactor.remember(secret);
    const seen = {
      ...summarise(node.name, install),
      etcd: { silent: 'it was not asked' },
      claim: parseClaim(records.get('claim')),
      receipts: parseReceipts(records.get('receipts')),
      closed: parseClosing(records.get('ending')),
      journal: parseJournal(records.get('journal'), effectsOf),
      staged: parseStagedFacts(records.get('made')),
      checksums: parseChecksums(records.get('checksums')),
      passwordAt: Number(records.get('password')) * 1000 || undefined,
    };
    return { node, install, seen };
  }
  const remedy = 'Stop whatever is rewriting it, then try again.';
  const message = 'its configuration keeps changing while it is read';
  throw new Fault(error('config-changing', message, remedy, { node: node.name }), true);
}

/** Where each datastore answers, with the certificates of this very observation, since a reset or a join replaces them. */
const ADDRESSES: Record<DatastoreName, (install: Install) => Pick<EtcdTarget, 'endpoint' | 'certificates'>> = {
  etcd({ clientEndpoint: endpoint, clientCertificates: certificates, dataDir }) {
    if (!endpoint) throw new Error('nothing listens on its client port');
    if (!certificates) throw new Error(`there is no client certificate in ${dataDir}/server/tls/etcd`);
    return { endpoint, certificates };
  },
  sqlite({ dataDir, settings, clientCertificates, status }) {
    if (!Number(status.MainPID)) throw new Error('its service does not run');
    const certificates = settings.enabled('kine-tls') ? clientCertificates : undefined;
    return { endpoint: { socket: `${dataDir}/server/kine.sock` }, certificates };
  },
};

/** Asks the server's own datastore by etcd's API. SQLite answers the calls for keys, and has no members to ask about. */
export async function askEtcd<T>(session: Session, server: ReachedNode, use: (member: EtcdMember) => Promise<T>) {
  return session.etcd(server.node).use(targetOf(server), use);
}

function targetOf({ install }: ReachedNode): EtcdTarget {
  const datastore = datastoreNameOn([install]);
  return { datastore, ...ADDRESSES[datastore](install), processes: install.etcdProcesses };
}

export interface ObservedNodes {
  nodes: NodeObservation[];
  /** Those that answered. */
  reached: ReachedNode[];
  /** Those that did not, and why. */
  silent: SilentNode[];
}

const AT_ONCE = 32;
const HURRIED_MS = 500;

/** Observes the nodes, each etcd member by its own view. A node that fails is reported, not thrown. */
export async function observe(
  session: Session,
  targets: ClusterNode[],
  operation = '',
  hurried: string[] = [],
): Promise<ObservedNodes> {
  const one = async (node: ClusterNode): Promise<(ReachedNode | SilentNode)[]> => {
    try {
      const viewAt = session.etcd(node).askAhead((member) => member.view());
      const reached = await discover(session, node, operation);
      if (!runsEtcd(reached.install)) return [reached];
      const { label } = datastoreOn(reached.install);
      const view = Promise.resolve(reached)
        .then(targetOf)
        .then(viewAt)
        .catch((thrown: unknown) => ({
          silent: `its ${label} does not answer: ${session.redactor.scrub(messageOf(thrown))}`,
        }));
      const cutOff = hurried.includes(node.name) ? [sleep(HURRIED_MS, { silent: 'its etcd does not answer yet' })] : [];
      reached.seen.etcd = await Promise.race([view, ...cutOff]);
      return [reached];
    } catch (thrown) {
      return session.scrub([findingOf(thrown, node.name)]).map((problem) => ({ node, problem }));
    } finally {
      if (targets.length > AT_ONCE && node.role === 'agent') session.disconnect(node.name);
    }
  };
  const results = (await pMap(targets, one, { concurrency: AT_ONCE })).flat();
  return {
    nodes: results.map((result) =>
      'seen' in result ? result.seen : { name: result.node.name, problem: result.problem },
    ),
    reached: results.filter((result) => 'seen' in result),
    silent: results.filter((result) => 'problem' in result),
  };
}

/** The servers that answer, and why the others do not. It needs neither etcd nor Kubernetes. */
export async function reachServers({ session, progress }: Context, cluster: Cluster): Promise<ReachedCluster> {
  progress('observing the servers');
  const { reached: servers, silent } = await observe(session, serversOf(cluster));
  return { cluster, servers, silent: silent.map(({ problem }) => problem) };
}
