import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import { isPath } from '../../activities/catalog.js';
import { readCluster } from '../../activities/source-files.js';
import { presentIdentities } from '../../activities/runs/find-cluster.js';
import { Session } from '../../activities/session.js';
import { actionNamed } from '../../core/actions/index.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { scheduleProblems, type Schedule } from '../../core/cluster/schedules.js';
import { brokenTie, commonIdentity, hostsOf, type Tie } from '../../core/cluster/ties.js';
import { error, Fault, info, isError, UsageFault, warning, type Finding } from '../../core/finding.js';
import { runRequest } from '../../core/run/request.js';
import { bindSteps, checkValues, willRun } from '../../core/runbook/bind.js';
import { resolveInputs } from '../../core/runbook/inputs.js';
import { unattended } from '../../core/runbook/unattended.js';
import { isSecretRef, secretRefsIn, type SecretRef } from '../../core/secrets.js';
import { columns, inWords, namesOf, unique } from '../../core/text.js';
import { checkFolders, openBindings, openCatalog, type Folders } from '../../worker/home.js';
import { keepSecrets, scheduleSecretsPath } from '../../worker/schedule-secrets.js';
import { differingVariables, liveRecord } from '../../worker/service-record.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { goneClusters, type GoneCluster } from '../../client/gone-clusters.js';
import { withRuns, type Runs } from '../../client/runs.js';
import {
  deleteSchedules,
  knownSchedules,
  putSchedule,
  removeSchedules,
  scheduleId,
  unlessGone,
  type Known,
} from '../../client/schedules.js';
import { asNamed, fileInFolder, isKnown, pathOf, workerKnowsMore } from '../../client/targets.js';
import { secretVariables, variablesFor } from '../../client/variables.js';

export interface ApplyOptions extends Folders {
  cluster?: string;
  /** Whether the schedules may move to another cluster than they were applied for. */
  rebind?: boolean;
}

type Wanted = Awaited<ReturnType<typeof read>>;

export async function apply(output: Output, options: ApplyOptions): Promise<number> {
  checkFolders(options);
  const findings: Finding[] = [];
  /** With several clusters, a mistake in one leaves its schedules as they are, and holds up no other. */
  const apart = <T>(work: Promise<T>) =>
    work.catch((thrown: unknown) => {
      if (options.cluster || !(thrown instanceof UsageFault)) throw thrown;
      return void findings.push(...thrown.findings);
    });

  const candidates = goneClusters(options);
  const references = options.cluster ? [options.cluster] : namesToApply(options, candidates);
  const wanted = (await pMap(references, (one) => apart(read(options, one)), { concurrency: 1 })).filter(
    (one) => !!one,
  );
  const names = wanted.map(({ cluster }) => cluster.name);
  const gone = candidates.filter(
    ({ name, file }) => !names.includes(name) && (!options.cluster || file === wanted[0]?.file),
  );
  if (!wanted.length && !gone.length)
    throw findings.length
      ? new UsageFault(findings)
      : UsageFault.of('usage', 'no cluster is known yet', 'Add -c CLUSTER, or --clusters DIR.');
  findings.push(...wanted.flatMap((one) => one.findings));

  const changes: { id: string; change: string }[] = [];
  const removed = (ids: string[]) => changes.push(...ids.map((id) => ({ id, change: 'removed' })));
  const applyAll = async ({ client }: Runs) => {
    const known = await knownSchedules(client);
    const put = async ({ cluster, file, takesName, variables }: Wanted, tie: Tie) => {
      const { name, schedules = [] } = cluster;
      if (schedules.length && !cluster.disposable && !tie.identity) findings.push(hostsOnly(name));
      if (takesName && options.rebind) openBindings().bind(cluster, file);
      openBindings().bindSchedules(name, cluster, file);
      if (!sharedTemporal()) keepSecrets(name, schedules.length ? variables : undefined);
      for (const schedule of schedules)
        changes.push({ id: scheduleId(name, schedule.name), change: await putSchedule(client, name, tie, schedule) });
      const dropped = known.filter((old) => old.cluster === name && !namesOf(schedules).includes(old.name));
      removed(
        await deleteSchedules(
          client,
          dropped.map(({ id }) => id),
        ),
      );
    };
    const ties = await pMap(wanted, ({ cluster }) => apart(tieFor(client, known, cluster, options.rebind)), {
      concurrency: 8,
    });
    for (const [index, one] of wanted.entries()) {
      const tie = ties[index];
      if (tie) await apart(put(one, tie));
    }
    // A renamed cluster keeps its old schedules until it has new ones.
    for (const { name, isRenamed } of gone.filter(({ isRenamed }) => !isRenamed || !findings.some(isError))) {
      removed(await removeSchedules(client, name));
      if (!isRenamed) openBindings().forget(name);
    }
    const here = [...references, ...names, ...namesOf(gone)];
    const others = unique(known.map(({ cluster }) => cluster)).filter((name) => !here.includes(name));
    if (others.length && !options.cluster) findings.push(withoutFiles(others));
  };
  await withRuns(output.note, variablesFor(wanted.map(({ needs }) => needs)), applyAll, names);

  const scheduled = wanted.filter(({ cluster }) => cluster.schedules?.length);
  const stored = unique(scheduled.flatMap(({ variables }) => variables)).filter((name) => process.env[name]);
  if (stored.length && !sharedTemporal())
    output.note(`The schedules keep ${inWords(stored)} in ${scheduleSecretsPath()}, which only you can read.`);
  if (scheduled.length && !workerKnowsMore()) findings.push(embeddedSchedules(stored));
  output.result({ schedules: changes, findings }, () => {
    output.say(changes.length ? columns(changes.map(({ id, change }) => [change, id])) : 'There are no schedules.');
    output.findings(findings);
  });
  return findings.some(isError) ? EXIT.usage : EXIT.done;
}

function namesToApply(folders: Folders, gone: GoneCluster[]): string[] {
  const deleted = namesOf(gone.filter(({ isRenamed }) => !isRenamed));
  // An engineer's own copy may be gone while the workers have theirs.
  const isLostCopy = (name: string) =>
    sharedTemporal() && openBindings().fileOf(name) && !isKnown('cluster', name, folders);
  return openCatalog(folders)
    .names('cluster')
    .filter((name) => !deleted.includes(name) && !isLostCopy(name));
}

/** One cluster, named as a worker knows it, with its schedules checked. */
async function read({ rebind, ...folders }: ApplyOptions, given: string) {
  const [reference, bindings] = [asNamed(given), openBindings()];
  if (sharedTemporal() && !isPath(reference) && !openCatalog(folders).names('cluster').includes(reference))
    throw UsageFault.of(
      'unknown-cluster',
      `schedules are read from the cluster's file, and this machine has none for "${reference}"`,
      "Give a copy of the workers' folder as --clusters DIR, or run this on a worker's machine (docs/operating.md).",
    );
  const file = pathOf('cluster', reference, folders);
  const own = readCluster(file).cluster;
  // The background service knows only the last worker's folder, and the files that commands have been given.
  const takesName = isPath(reference) || (!workerKnowsMore() && fileInFolder(reference) !== file);
  if (takesName && !rebind && !bindings.offer(own, file))
    throw needsRebind(bindings.taken(own.name, own, file).findings);

  const cluster = takesName ? own : { ...own, name: reference };
  const { schedules = [] } = cluster;
  const checked = schedules.map((schedule) => check(folders, cluster, schedule));
  // An input or a label may look like a secret, as `{ env: prod }` does.
  const needs = [{ ...cluster, schedules: [] }, checked.map(({ secrets }) => secrets)];
  const findings = [
    ...schedules.flatMap(scheduleProblems),
    ...checked.flatMap((one) => one.findings),
    ...(schedules.length && !sharedTemporal() ? await missingSecrets(cluster.name, needs) : []),
  ];
  if (findings.some(isError)) throw new UsageFault(findings);
  return { cluster, file, takesName, findings, needs, variables: secretVariables(needs) };
}

/** The embedded worker is on this machine, so what it would lack is known now. */
async function missingSecrets(cluster: string, needs: unknown): Promise<Finding[]> {
  const [service, session] = [liveRecord(), new Session()];
  const servesIt = (ref: SecretRef) =>
    'env' in ref && service?.automatic === false && differingVariables(service, [ref.env], {}).length > 0;
  const reasons = await session.unreadable(secretRefsIn(needs).filter((ref) => !servesIt(ref)));
  const remedy = `Provide it${service?.automatic === false ? ' where "requorum serve" runs' : ''}, and apply again.`;
  return unique(reasons.map(({ message }) => message)).map((message) =>
    error('secret-missing', `the schedules of ${cluster} ${message}`, remedy),
  );
}

/** Finds a schedule's mistakes while a person is there to mend them, and not when it first fires. */
function check(folders: Folders, cluster: Cluster, { runbook: name, inputs: given = {}, at }: Schedule) {
  const here = (found: Finding): Finding => ({ ...found, message: `${at}: ${found.message}` });
  const catalog = openCatalog(workerKnowsMore() ? folders : {});
  try {
    const runbook = catalog.readRunbook(catalog.pathOf('runbook', name));
    const inputs = resolveInputs(runbook.inputs, given, namesOf(cluster.nodes));
    checkValues(runbook, inputs);
    const steps = willRun(bindSteps(runbook, inputs));
    const actions = steps.map(({ uses }) => uses);
    const secrets = steps.flatMap((step) => actionNamed(step.uses).secrets?.(step.with) ?? []).filter(isSecretRef);
    return { secrets, findings: unattended(name, actions, cluster).map(here) };
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    const remedy = (found: Finding) =>
      found.remedy.replace(/Or give the path.*/, "For one of your own, give the workers' folder as --runbooks DIR.");
    return { findings: thrown.findings.map((found) => here({ ...found, remedy: remedy(found) })) };
  }
}

/** For schedules on the service that commands start in the background. */
function embeddedSchedules(stored: string[]): Finding {
  // A login's agent ends with it, and keys that no file names may open far more than one bucket.
  const remedies = {
    SSH_AUTH_SOCK: 'If the servers need that agent, give the cluster file a key in "ssh.identityFile".',
    AWS_SECRET_ACCESS_KEY: 'If the bucket needs it, name the keys under "s3" in the cluster file.',
  };
  const evidence = Object.entries(remedies)
    .filter(([name]) => process.env[name] && !stored.includes(name))
    .map(([name, remedy]) => `${name} is not kept. ${remedy}`);
  return warning(
    'embedded-schedules',
    "after a reboot these wait until a command starts the background service. The servers' own snapshots go on",
    'Run "requorum serve" as a service (docs/operating.md), or set TEMPORAL_ADDRESS.',
    { evidence },
  );
}

const withoutFiles = (names: string[]) =>
  info(
    'other-schedules',
    `the schedules of ${inWords(names)} were left as they are, since no file here is theirs`,
    'For a cluster that is gone: requorum schedules remove -c NAME',
  );

function needsRebind(findings: Finding[]): UsageFault {
  const remedy =
    'If that is another cluster, give it a name of its own. To move the name and its schedules there, add --rebind.';
  return new UsageFault(findings.map((found) => ({ ...found, remedy })));
}

/** What a cluster's schedules are to be tied to. Throws if those in Temporal are another cluster's, unless they are to move. */
async function tieFor(client: Client, known: Known[], cluster: Cluster, rebind = false): Promise<Tie> {
  const [hosts, identities] = [hostsOf(cluster), await identitiesFor(cluster)];
  const before = rebind ? [] : await tiesOf(client, known, cluster);
  const [broken] = before.flatMap((tie) => brokenTie(cluster.name, tie, hosts, identities) ?? []);
  if (broken) throw needsRebind([broken]);

  const identity = commonIdentity(identities) ?? before.find((tie) => tie.identity)?.identity;
  return { hosts, identity: cluster.disposable ? undefined : identity };
}

/** A disposable cluster has no lasting identity, since it takes that of each snapshot that it restores. */
async function identitiesFor(cluster: Cluster) {
  if (cluster.disposable || !cluster.schedules?.length) return [];
  const session = new Session();
  return presentIdentities(session, cluster).finally(() => session.close());
}

async function tiesOf(client: Client, known: Known[], { name, schedules = [] }: Cluster): Promise<Tie[]> {
  // Temporal's list lags, so it may lack one that was just made.
  const ids = unique([
    ...known.filter(({ cluster }) => cluster === name).map(({ id }) => id),
    ...schedules.map((schedule) => scheduleId(name, schedule.name)),
  ]);
  const found = await Promise.all(ids.map((id) => unlessGone(client.schedule.getHandle(id).describe())));
  return found.flatMap((description) => {
    if (!description) return [];
    const tie = runRequest.safeParse(description.action.args?.[0]).data?.tiedTo;
    return tie ?? openBindings().recordOf(name)?.schedules ?? [];
  });
}

const hostsOnly = (name: string) =>
  info(
    'tied-to-hosts',
    `the servers of ${name} did not say which one cluster they are, so its schedules are tied to their addresses alone`,
    'Apply again from where the servers can be reached.',
  );
