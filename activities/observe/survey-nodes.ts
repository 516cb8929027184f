import { isServer, type ClusterNode } from '../../core/cluster/cluster-file.js';
import type { ErrorCode } from '../../core/finding-codes.js';
import { error, findingOf, type Finding } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { databaseFile, dropInDir, hostPath, stateDir } from '../../core/host/layout.js';
import { viewOf, type ReachedNode } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import { surveyed, type SurveyedServer } from '../../core/host/surveyed-server.js';
import { unappliedEdits } from '../../core/host/unapplied.js';
import type { SurveyedNodes } from '../../core/preflight/observables.js';
import { lines } from '../../core/text.js';
import { probePort } from '../../remote/host.js';
import type { Session } from '../session.js';
import { observe } from './observe.js';
import { tryMembersIn, tryPeerPort } from './stored-members.js';

/** Observes the nodes, and gathers the slower facts about the servers. Changes nothing. */
export async function surveyNodes(session: Session, targets: ClusterNode[]): Promise<SurveyedNodes> {
  const { reached, silent } = await observe(session, targets);
  const obstacles: Finding[] = [];
  const servers = await Promise.all(
    reached
      .filter(({ node }) => isServer(node))
      .map((server) =>
        surveyServer(session, server, obstacles).catch(
          (thrown: unknown) => void silent.push({ node: server.node, problem: findingOf(thrown) }),
        ),
      ),
  );
  const answering = reached.filter(({ node }) => !silent.some((one) => one.node === node));
  return { reached: answering, servers: servers.filter((server) => server !== undefined), silent, obstacles };
}

async function surveyServer(
  session: Session,
  { node, install, seen }: ReachedNode,
  findings: Finding[],
): Promise<SurveyedServer> {
  const { binary, dataDir, ownDataDir, unit, configFile, peerEndpoint, peerCertificates } = install;
  const host = session.host(node);
  const folders = [
    stateDir(node),
    dropInDir(node, unit),
    hostPath(node, '/etc/requorum'),
    `${configFile}.d`,
    `${dataDir}/server/db`,
  ];
  const [output, peerPort] = await Promise.all([
    host.run('survey', {
      binary,
      unit,
      folders,
      data_dir: dataDir,
      database_file: databaseFile(dataDir, datastoreOn(seen)),
      own_data_dir: ownDataDir,
      sets_data_dir: install.settings.get('data-dir') !== undefined,
      registries:
        install.settings.get('private-registry') ?? hostPath(node, `/etc/rancher/${install.distro}/registries.yaml`),
      pid: seen.service.pid,
      read_members: !viewOf(seen)?.members,
    }),
    probePort(host, peerEndpoint, 3000),
  ]);
  const [records, answeredAt] = [parseRecords(output), Date.now()];

  const report = (code: ErrorCode, message: string, remedy: string) =>
    findings.push(error(code, message, remedy, { node: node.name }));
  for (const program of lines(records.get('missing')))
    report('program-missing', `${program} is missing`, 'Install it there.');
  for (const folder of lines(records.get('read-only')))
    report('read-only', `${folder} cannot be written`, 'Make it writable for root.');
  if (records.has('other-data-dir')) {
    const message = `its service keeps its data in ${ownDataDir}, but the cluster file says ${dataDir}`;
    report('data-dir-differs', message, 'Remove paths.dataDir from the cluster file, or correct it.');
  }
  findings.push(...unappliedEdits(node.name, install, records));
  if (peerPort === 'prohibited' && datastoreOn(seen).hasMembers) {
    report(
      'no-forwarding',
      'sshd does not allow TCP forwarding and there is no program to relay with, so its etcd cannot be checked',
      'Install bash, perl or python3 there, or set "AllowTcpForwarding local" for this user in sshd_config.',
    );
  }

  const canAskPeer = peerPort === 'open' && peerCertificates;
  const liveMembers =
    viewOf(seen)?.members ??
    (canAskPeer ? await tryPeerPort(session, host, peerEndpoint, peerCertificates) : undefined);
  const storedMembers =
    !liveMembers && seen.database === 'etcd' ? await tryMembersIn(session, host, databaseFile(dataDir)) : undefined;
  return { ...surveyed(seen, install, records, answeredAt), liveMembers, storedMembers };
}
