import { dirname, join } from 'node:path';
import type { ValuesOf } from '../../core/actions/action.js';
import * as declared from '../../core/actions/list.js';
import { areDifferentClusters, describeIdentity } from '../../core/cluster/identity.js';
import { error, Fault, findingsOf, headline, info, isError, warning } from '../../core/finding.js';
import { datastoreNameOn, datastoreOn } from '../../core/host/datastore.js';
import { viewOf, type ReachedNode } from '../../core/host/observation.js';
import { saveCommand } from '../../core/host/commands.js';
import { decisiveLine } from '../../core/logs/log-line.js';
import { seedOf } from '../../core/plan/plan.js';
import { toDo } from '../../core/rebuild/left-to-do.js';
import { quoted } from '../../core/run/command.js';
import { factsOf } from '../../core/run/result.js';
import { describePlace, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { formatBytes, namesOf } from '../../core/text.js';
import { done, notYet, pollUntil } from '../../remote/poll.js';
import { reachServers } from '../observe/observe.js';
import { proveToken } from '../observe/tokens.js';
import type { Context } from '../session.js';
import { copyToFile } from '../snapshots/copy-to-file.js';
import { fetchSnapshot } from '../snapshots/fetch-snapshot.js';
import { filesOn } from '../snapshots/list-copies.js';
import { proveUpload } from '../snapshots/prove-upload.js';
import { saveSqlite, type Saving } from '../snapshots/save-sqlite.js';
import { identitiesOf } from '../snapshots/storage.js';
import { onWorker, type WorkerStep } from '../steps/activity.js';
import { stageMade } from '../steps/stage.js';
import { performOnHost } from '../steps/step.js';

export const saveSnapshot = onWorker(declared.saveSnapshot, async (request) => {
  const { operation, planned: wanted } = request;
  // In a runbook of its own it takes any member that serves, since a backup matters most when a server is down.
  if (!operation.nodes.length) {
    const { servers, silent } = await reachServers(request, operation.cluster);
    const able = servers.filter(({ node, seen }) => (wanted ?? node.name) === node.name && canSave(seen));
    await requireOneCluster(request, able);
    const [server] = able;
    if (server) return (await save(request, server)).result;
    const remedy = `See what is wrong with: requorum doctor -c ${operation.cluster.name}`;
    const message = `${wanted ? `${wanted} does not run` : 'no server runs'} with a serving datastore, which a snapshot needs`;
    throw new Fault([error('save-failed', message, remedy), ...silent], true);
  }
  const onNode = { ...request, node: request.node ?? seedOf(operation).name };
  return performOnHost(onNode, async (step) => {
    const { result, content } = await save(request, step);
    if (step.with.stage && step.node.runbookRole === 'seed') await stageMade(step, content);
    return result;
  });
});

export const canSave = (seen: ReachedNode['seen']) => seen.service.state === 'active' && !!viewOf(seen)?.serving;

/** A server that has founded a cluster of its own would be backed up in the real one's place, if it came first. */
async function requireOneCluster({ session }: Context, servers: ReachedNode[]): Promise<void> {
  if (servers.length < 2) return;
  const all = await identitiesOf(session, servers);
  if (!all.some((one) => all.some((other) => areDifferentClusters(one, other)))) return;
  const evidence = all.map((one, at) => `${servers[at]?.node.name}: ${describeIdentity(one)}`);
  const remedy = 'Say whose data to save, with --set seed=NAME. "requorum doctor" tells the clusters apart.';
  throw Fault.of('two-clusters', 'the servers are of more than one cluster', remedy, { evidence });
}

type Request = WorkerStep<ValuesOf<typeof declared.saveSnapshot>>;

async function save(context: Request, server: ReachedNode) {
  const { cluster, nodes } = context.operation;
  // A problem with the cluster file's token fails a backup, but must not fail a repair that saves a snapshot.
  const isBackup = !nodes.length;
  const source = { cluster, servers: [server] };
  const copy = await takeSnapshot(context, server, {
    name: context.with.name ?? 'on-demand',
    timeoutMs: context.batch.timeoutMs,
  });
  const content = await fetchSnapshot(context, source, copy);
  const { token, problems } = await proveToken(context, source, copy.name, content);
  if (!token) throw new Fault(problems.filter(isError));
  const revision = viewOf(server.seen)?.revision ?? 0;
  if (content.revision < revision) {
    const message = `${copy.name} ends at revision ${content.revision}, but ${datastoreOn(server.install).label} had reached ${revision} before it`;
    throw new Fault(error('save-failed', message, 'Try again.', { node: server.node.name }), true);
  }

  const { newServers, snapshot: restored } = context.operation;
  const upload =
    newServers && !cluster.s3 && restored && restored.place.kind !== 's3'
      ? await keepBeside(restored, context, server, copy)
      : await proveUpload(context, server, copy, { cluster: content.clusterId, token: token.fingerprint });
  const evidence = [copy, ...upload.copies].map(({ place }) => describePlace(place));
  const message = `saved and verified ${copy.name}: ${formatBytes(copy.size)}, ${content.keys} keys, revision ${content.revision}`;
  const findings = [
    // A server's token has opened it, so these can only be about the cluster file's.
    ...problems.map(({ message: why, remedy }) =>
      isBackup
        ? error('no-offsite-token', `only the servers have the key to this backup: ${why}`, remedy)
        : warning('token-unused', why, remedy),
    ),
    ...upload.findings,
    info('snapshot-saved', message, 'Nothing.', { evidence }),
  ];
  // A run's report gives the age of the data that it has restored, and not that of a later backup.
  const facts = restored ? {} : { snapshot: factsOf(copy, content) };
  return { content, result: { findings: context.session.scrub(findings), ...facts } };
}

/** New servers have no keys for a bucket, so with none in the cluster file the copy goes where the `restored` one came from. */
async function keepBeside({ place }: SnapshotCopy, context: Request, server: ReachedNode, copy: SnapshotCopy) {
  const { cluster } = context.operation;
  const notCopied = (evidence: string[]) => {
    const remedy = `Bring it to your machine: requorum snapshots copy ${quoted(copy.name)} . -c ${cluster.name}`;
    return { copies: [], findings: [toDo(`${copy.name} is on ${server.node.name} alone`, remedy, evidence)] };
  };
  if (place.kind !== 'file' || !context.localFiles) return notCopied([]);
  const path = join(dirname(place.path), copy.name);
  return copyToFile(context, { cluster, servers: [server] }, copy, path).then(
    () => ({ copies: [{ ...copy, place: { kind: 'file', path } as const }], findings: [] }),
    (thrown: unknown) => notCopied(findingsOf(thrown).map(headline)),
  );
}

const SAVERS = { etcd: saveEtcd, sqlite: saveSqlite };

/** Leaves a new snapshot on the server's disk. */
export const takeSnapshot = (context: Context, server: ReachedNode, saving: Saving) =>
  SAVERS[datastoreNameOn([server.install])](context, server, saving);

/** Has the server save one, and returns the file that has appeared, whatever the command says. */
async function saveEtcd(context: Context, server: ReachedNode, { name, timeoutMs }: Saving): Promise<SnapshotCopy> {
  const { node, install } = server;
  const { signal } = context;
  const list = async () =>
    (await filesOn(context.session, server, [install.snapshotDir], 1)).filter((one) => one.name.startsWith(`${name}-`));
  const before = namesOf(await list());
  const deadline = Date.now() + timeoutMs;

  context.progress(`${node.name}: saving a snapshot`);
  const vars = { ...saveCommand(install, name), seconds: Math.ceil(timeoutMs / 1000) };
  const said = await context.session.host(node).run('save-snapshot', vars, { timeoutMs: timeoutMs + 10_000 });
  const findNew = async () => {
    if (Date.now() >= deadline) return done(undefined);
    // Names count in seconds, so a second snapshot can take the place of the first.
    const fresh = (await list()).filter((one) => !before.includes(one.name) || said.includes(`${one.name} saved`));
    // The command gives up after two minutes, and the server does not.
    if (fresh.some((one) => one.name.endsWith('.part'))) return notYet();
    return done(fresh.sort((a, b) => b.createdAt.localeCompare(a.createdAt))[0]);
  };
  const { value: made } = await pollUntil(findNew, { intervalMs: 1000, signal });
  if (made) return made;
  const line = decisiveLine(context.session.redactor.scrub(said));
  const remedy = `Read "journalctl -u ${install.unit}" there: the command does not say why.`;
  const details = { node: node.name, evidence: line ? [line] : [] };
  throw new Fault(error('save-failed', `no new snapshot is in ${install.snapshotDir}`, remedy, details), true);
}
