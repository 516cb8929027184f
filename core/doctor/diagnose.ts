import { etcdClustersOf, describeEtcdCluster, mainEtcdCluster } from '../etcd/clusters.js';
import { hasDisrupted } from '../host/journal.js';
import { error, isError, type Finding } from '../finding.js';
import { quoted, runCommand } from '../run/command.js';
import { silentServers, type Diagnosed, type ClusterFacts, type Recommendation, type Repair } from './facts.js';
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
  if (open) return conclude(facts, [open]);
  // With these, etcd cannot be asked, and a healthy member would be reported as down.
  const obstacles = facts.obstacles.filter(({ code }) => code === 'no-forwarding' || code === 'data-dir-differs');
  if (obstacles.length) return { findings: obstacles, recommended: null };

  const isHealthy = (server: ClusterFacts['servers'][number]) =>
    server.service.state === 'active' &&
    (!server.runsEtcd || etcdClusters.some(({ servers }) => servers.includes(server)));
  const expiring = certificates(facts, isHealthy);
  if (!etcdClusters.length) return conclude(facts, [...withoutQuorum(facts), ...expiring]);
  if (!etcdCluster) {
    const message = 'the servers form more than one cluster, and nothing says which is the right one';
    const remedy =
      'Stop writes, save a snapshot of each, and compare them. Then run replace-server or add-server for each server of the wrong one, with --set seed= a server of the right one.';
    const evidence = etcdClusters.map(describeEtcdCluster);
    return conclude(facts, [error('two-clusters', message, remedy, { evidence })]);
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
  return { ...error('operation-open', message, remedy, { node, evidence }), repair: REPAIRS.resume() };
}

function conclude(facts: ClusterFacts, diagnosed: Diagnosed[], warnings: Finding[] = []): Diagnosis {
  const all: Finding[] = [];
  const blocking: Finding[] = [];
  for (const { repair, blocksNothing, ...finding } of diagnosed) {
    all.push(finding);
    if (isError(finding) && !repair && !blocksNothing) blocking.push(finding);
  }
  // A server that did not answer counts as off only if nothing suggests that it is on.
  const seemsOff = (name: string) => all.some((finding) => finding.node === name && !blocking.includes(finding));
  const silent = silentServers(facts).map(({ node }) => node.name);
  const reported = [...all, ...(facts.rancher ?? []), ...warnings];
  const findings = [...reported.filter(isError), ...reported.filter((found) => !isError(found))];
  const repair = firstRepair(diagnosed);
  // Rancher would undo any repair on a server that it provisioned.
  const isBlocked = blocking.length > 0 || facts.servers.some(({ rancherFiles }) => rancherFiles.length);
  // These touch no server's data, so they are worth running whatever else is wrong.
  const keepsAllData = ['reclaim-space', 'start-servers'].includes(repair?.runbook ?? '');
  if (!repair || (repair.runbook !== 'resume' && (!silent.every(seemsOff) || (isBlocked && !keepsAllData))))
    return { findings, recommended: null };
  const inputs = silent.length && repair.runbook !== 'resume' ? { ...repair.inputs, fenced: silent } : repair.inputs;
  return { findings, recommended: { ...repair, inputs, command: runCommand(repair.runbook, facts.cluster, inputs) } };
}

function firstRepair(diagnosed: Diagnosed[]): Repair | undefined {
  const [first, ...rest] = diagnosed.flatMap((one) => one.repair ?? []).sort((a, b) => rankOf(a) - rankOf(b));
  const server = first?.runbook === 'replace-server' && String(first.inputs.server);
  // No server can join while another member is broken.
  const isAnother = rest.some(({ runbook, inputs }) => runbook === 'replace-server' && inputs.server !== server);
  return server && isAnother ? REPAIRS['remove-server'](server) : first;
}
