import { etcdClustersOf, describeEtcdCluster, mainEtcdCluster } from '../etcd/clusters.js';
import { error, errorsFirst, isError, type Finding } from '../finding.js';
import { viewOf } from '../host/observation.js';
import { onExternalDatastore } from './external-datastore.js';
import { silentServers, type Diagnosed, type ClusterFacts, type Repair } from './facts.js';
import { withQuorum } from './members.js';
import { duringOperation } from './open-operation.js';
import { certificates, keptData, outlook, recordingOutlook } from './outlook.js';
import { withoutQuorum } from './quorum.js';
import { rankOf, REPAIRS } from './repairs.js';
import { onSqlite, sqliteServer } from './sqlite.js';
import { fullDisks, weakSpots } from './weak-spots.js';

export interface Diagnosis {
  findings: Finding[];
  /** The run that loses least. Where several are needed, it is the first. */
  repair: Repair | undefined;
  /** Whether an error has to be mended by hand before that run. */
  isBlocked: boolean;
}

/** Says what is wrong, and what would mend it. `advise` proves that before anyone is told. */
export function diagnose(facts: ClusterFacts): Diagnosis {
  const [health, warnings = []] = healthOf(facts);
  const all = [...fullDisks(facts), ...health];
  return conclude(facts, facts.open ? duringOperation(facts, facts.open, all) : all, warnings);
}

function healthOf(facts: ClusterFacts): [Diagnosed[], warnings?: Finding[]] {
  const external = onExternalDatastore(facts);
  if (external) return [external];
  const etcdClusters = etcdClustersOf(facts.servers);
  const etcdCluster = mainEtcdCluster(etcdClusters);
  // With these, etcd cannot be asked, and a healthy member would be reported as down.
  const obstacles = facts.obstacles.filter(({ code }) => code === 'no-forwarding' || code === 'data-dir-differs');
  if (obstacles.length) return [obstacles];

  const alone = sqliteServer(facts);
  if (alone) {
    const serves = !!viewOf(alone);
    return [[...onSqlite(facts, alone), ...certificates(facts, () => serves)], serves ? outlook(facts, [alone]) : []];
  }

  const isHealthy = (server: ClusterFacts['servers'][number]) =>
    server.service.state === 'active' &&
    (!server.runsEtcd || etcdClusters.some(({ servers }) => servers.includes(server)));
  const expiring = certificates(facts, isHealthy);
  if (!etcdClusters.length) return [[...withoutQuorum(facts), ...expiring]];
  if (!etcdCluster) {
    const message = 'the servers form more than one cluster, and requorum cannot tell which is the right one';
    const remedy =
      'Stop writes, save a snapshot of each, and compare them. Then run replace-server or add-server for each server of the wrong one, and name a server of the right one with --set seed=NAME.';
    const evidence = etcdClusters.map(describeEtcdCluster);
    return [[error('two-clusters', message, remedy, { evidence })]];
  }

  const others = etcdClusters.filter((other) => other !== etcdCluster);
  const health = [...withQuorum(facts, etcdCluster, others), ...weakSpots(facts, etcdCluster), ...expiring];
  const isSaid = ({ code, node }: Finding) => health.some((found) => found.code === code && found.node === node);
  return [health, outlook(facts, etcdCluster.servers).filter((found) => !isSaid(found))];
}

function conclude(facts: ClusterFacts, diagnosed: Diagnosed[], warnings: Finding[]): Diagnosis {
  const all: Finding[] = [];
  const blocking: Finding[] = [];
  for (const { repair, blocksNothing, ...finding } of diagnosed) {
    all.push(finding);
    if (isError(finding) && !repair && !blocksNothing) blocking.push(finding);
  }
  // A server that did not answer counts as off only if nothing suggests that it is on.
  const seemsOff = (name: string) => all.some((finding) => finding.node === name && !blocking.includes(finding));
  const silent = silentServers(facts).map(({ node }) => node.name);
  const reported = [
    ...all,
    ...(facts.rancher ?? []),
    ...leftPaused(facts),
    ...warnings,
    ...recordingOutlook(facts),
    ...keptData(facts),
  ];
  const findings = errorsFirst(reported);
  const repair = firstRepair(diagnosed);
  // These touch no server's data, so they are worth running whatever else is wrong.
  const keepsAllData = ['reclaim-space', 'start-servers', 'save-snapshot'].includes(repair?.runbook ?? '');
  if (!repair || !silent.every(seemsOff) || (!facts.open && !keepsAllData && blocking.length))
    return { findings, repair: undefined, isBlocked: true };
  const isBlocked = blocking.some(({ code }) => !keepsAllData || code === 'disk-full');
  return { findings, repair: silent.length ? fencing(repair, silent) : repair, isBlocked };
}

/** An open operation is meant to have them paused, and one may have ended since they were read. */
const leftPaused = ({ open, paused = [], servers, agents }: ClusterFacts) =>
  paused.filter(({ node }) => !open && [...servers, ...agents].some((one) => one.name === node && one.rancher?.paused));

const fencing = ({ inputs, orElse, ...repair }: Repair, fenced: string[]): Repair => ({
  ...repair,
  inputs: { ...inputs, fenced },
  orElse: orElse && { ...orElse, repair: fencing(orElse.repair, fenced) },
});

function firstRepair(diagnosed: Diagnosed[]): Repair | undefined {
  const [first, ...rest] = diagnosed.flatMap((one) => one.repair ?? []).sort((a, b) => rankOf(a) - rankOf(b));
  const server = first?.runbook === 'replace-server' && String(first.inputs.server);
  // No server can join while another member is broken.
  const isAnother = rest.some(({ runbook, inputs }) => runbook === 'replace-server' && inputs.server !== server);
  return server && isAnother ? REPAIRS['remove-server'](server) : first;
}
