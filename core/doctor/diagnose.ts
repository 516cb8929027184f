import { etcdClustersOf, describeEtcdCluster, mainEtcdCluster } from '../etcd/clusters.js';
import { hasDisrupted } from '../host/journal.js';
import { error, isError, type Finding } from '../finding.js';
import { quoted, runCommand } from '../run/command.js';
import type { Diagnosed, ClusterFacts, Recommendation, Repair } from './facts.js';
import { withQuorum } from './members.js';
import { certificates, outlook } from './outlook.js';
import { withoutQuorum } from './quorum.js';
import { rankOf, REPAIRS } from './repairs.js';

export interface Diagnosis {
  findings: Finding[];
  recommended: Recommendation | null;
}

/** Says what is wrong, and recommends the run that loses least. Where several are needed, it recommends the first. */
export function diagnose(facts: ClusterFacts): Diagnosis {
  const etcdClusters = etcdClustersOf(facts.servers);
  const etcdCluster = mainEtcdCluster(etcdClusters);
  const open = openOperation(facts);
  // An operation that is under way explains whatever else is amiss.
  if (open) return conclude(facts, [open], []);
  // With these, etcd cannot be asked, and a healthy member would be reported as down.
  const obstacles = facts.obstacles.filter(({ code }) => code === 'no-forwarding' || code === 'data-dir-differs');
  if (obstacles.length) return { findings: obstacles, recommended: null };

  const isHealthy = (server: ClusterFacts['servers'][number]) =>
    server.service.state === 'active' &&
    (!server.runsEtcd || etcdClusters.some(({ servers }) => servers.includes(server)));
  const expiring = certificates(facts, isHealthy).map((finding) => ({ finding }));
  if (!etcdClusters.length) return conclude(facts, [...withoutQuorum(facts), ...expiring], []);
  if (!etcdCluster) {
    const message = 'the servers form more than one cluster, and nothing says which is the right one';
    const remedy =
      'Stop writes, save a snapshot of each, and compare them. Then run replace-server or add-server for each server of the wrong one, with --set seed= a server of the right one.';
    return conclude(
      facts,
      [{ finding: error('two-clusters', message, remedy, { evidence: etcdClusters.map(describeEtcdCluster) }) }],
      [],
    );
  }

  const others = etcdClusters.filter((other) => other !== etcdCluster);
  return conclude(facts, [...withQuorum(facts, etcdCluster, others), ...expiring], outlook(facts, etcdCluster.servers));
}

function openOperation({ servers, silent, cluster }: ClusterFacts): Diagnosed | undefined {
  const { claim, name: node } = servers.find((server) => server.claim) ?? {};
  if (!claim) return undefined;
  const barred = servers.filter(({ hasFence }) => hasFence).map(({ name }) => name);
  const evidence = [
    claim.holder,
    ...(barred.length ? [`barred from starting: ${barred.join(', ')}`] : []),
    ...silent.map(({ node: { name }, problem }) => `${name}: ${problem.message}`),
  ];
  const stage = hasDisrupted(servers, claim.operation) ? 'has stopped or started services' : 'has stopped no service';
  const remedy = `If its run is still going, watch it. Otherwise resume it, with --take-over if it is another engineer's; or go back: requorum run undo -c ${quoted(cluster)}`;
  const message = `operation ${claim.operation} is unfinished: it holds the cluster, and ${stage}`;
  return { finding: error('operation-open', message, remedy, { node, evidence }), repair: REPAIRS.resume() };
}

function conclude(facts: ClusterFacts, diagnosed: Diagnosed[], warnings: Finding[]): Diagnosis {
  const all = [...diagnosed.map(({ finding }) => finding), ...(facts.rancher ?? []), ...warnings];
  const findings = [...all.filter(isError), ...all.filter((found) => !isError(found))];
  const repair = firstRepair(diagnosed);
  const isBlocked =
    diagnosed.some(({ finding, repair: own, blocksNothing }) => isError(finding) && !own && !blocksNothing) ||
    // Rancher would undo any repair on a server that it provisioned.
    facts.servers.some(({ rancherFiles }) => rancherFiles.length);
  // These touch no server's data, so they are worth running whatever else is wrong.
  const keepsAllData = ['resume', 'reclaim-space', 'start-servers'].includes(repair?.runbook ?? '');
  const off = serversThatSeemOff(facts, diagnosed);
  const isUnseen = facts.silent.some(({ node }) => node.role === 'server' && !off.includes(node.name));
  if (!repair || (repair.runbook !== 'resume' && (isUnseen || (isBlocked && !keepsAllData))))
    return { findings, recommended: null };
  return { findings, recommended: recommend(facts, repair, off) };
}

function firstRepair(diagnosed: Diagnosed[]): Repair | undefined {
  const [first, ...rest] = diagnosed.flatMap((one) => one.repair ?? []).sort((a, b) => rankOf(a) - rankOf(b));
  const server = first?.runbook === 'replace-server' && String(first.inputs.server);
  // No server can join while another member is broken.
  const isAnother = rest.some(({ runbook, inputs }) => runbook === 'replace-server' && inputs.server !== server);
  return server && isAnother ? REPAIRS['remove-server'](server) : first;
}

/** The servers that did not answer, and of which nothing suggests that they are on. */
const serversThatSeemOff = ({ silent }: ClusterFacts, diagnosed: Diagnosed[]) =>
  silent
    .filter(({ node }) => node.role === 'server')
    .map(({ node }) => node.name)
    .filter((name) =>
      diagnosed.some(
        ({ finding, repair, blocksNothing }) =>
          finding.node === name && (repair ?? (blocksNothing || !isError(finding))),
      ),
    );

function recommend({ cluster }: ClusterFacts, repair: Repair, fenced: string[]): Recommendation {
  const inputs = fenced.length && repair.runbook !== 'resume' ? { ...repair.inputs, fenced } : repair.inputs;
  return { ...repair, inputs, command: runCommand(repair.runbook, cluster, inputs) };
}
