import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import { isPath, readCluster } from '../../activities/catalog.js';
import { presentIdentities } from '../../activities/runs/find-cluster.js';
import { Session } from '../../activities/session.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { scheduleProblems, type Schedule } from '../../core/cluster/schedules.js';
import { brokenTie, commonIdentity, hostsOf, type Tie } from '../../core/cluster/ties.js';
import { Fault, info, isError, UsageFault, warning, type Finding } from '../../core/finding.js';
import { runRequest } from '../../core/run/request.js';
import { bindSteps, checkValues, willRun } from '../../core/runbook/bind.js';
import { resolveInputs } from '../../core/runbook/inputs.js';
import { unattended } from '../../core/runbook/unattended.js';
import { columns, inWords, namesOf, unique } from '../../core/text.js';
import { checkFolders, openBindings, openCatalog, type Folders } from '../../worker/home.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';
import { knownSchedules, putSchedule, scheduleId, unlessGone, type Known } from '../../client/schedules.js';
import { pathOf, workerKnowsMore } from '../../client/targets.js';
import { secretVariables, variablesFor } from '../../client/variables.js';

export interface ApplyOptions extends Folders {
  cluster?: string;
  /** Whether the schedules may move to another cluster than they were applied for. */
  rebind?: boolean;
}

export async function apply(output: Output, options: ApplyOptions): Promise<void> {
  checkFolders(options);
  const files = filesOf(options);
  const clusters = files.map(({ cluster }) => cluster);
  const checked = clusters.flatMap((cluster) =>
    (cluster.schedules ?? []).map((schedule) => check(options, cluster, schedule)),
  );
  const findings = [
    ...clusters.flatMap(({ schedules = [] }) => schedules.flatMap(scheduleProblems)),
    ...checked.flatMap((one) => one.findings),
  ];
  if (findings.some(isError)) throw new UsageFault(findings);
  if (checked.length && !workerKnowsMore()) findings.push(embeddedSchedules(clusters, checked));

  const changes = await withRuns(output.note, variablesFor(clusters, checked), async ({ client }) => {
    const done = [];
    const known = await knownSchedules(client);
    const withTie = async (one: (typeof files)[number]) => ({
      ...one,
      tie: await tieFor(client, known, one.cluster, options.rebind),
    });
    for (const { cluster, file, takesName, tie } of await pMap(files, withTie, { concurrency: 8 })) {
      const { name, schedules = [] } = cluster;
      if (schedules.length && !cluster.disposable && !tie.identity) findings.push(hostsOnly(name));
      if (takesName && options.rebind) openBindings().bind(cluster, file);
      openBindings().bindSchedules(name, cluster, file);
      for (const schedule of schedules)
        done.push({ id: scheduleId(name, schedule.name), change: await putSchedule(client, name, tie, schedule) });
      const dropped = known.filter((old) => old.cluster === name && !namesOf(schedules).includes(old.name));
      for (const { id } of dropped) {
        const deleted = client.schedule.getHandle(id).delete();
        if (await unlessGone(deleted.then(() => true))) done.push({ id, change: 'removed' });
      }
    }
    return done;
  });
  output.result({ schedules: changes, findings }, () => {
    output.say(changes.length ? columns(changes.map(({ id, change }) => [change, id])) : 'There are no schedules.');
    output.findings(findings);
  });
}

/** The one that is named, or else all that are known. Each is named as a worker knows it. */
function filesOf({ cluster: given, rebind, ...folders }: ApplyOptions) {
  const bindings = openBindings();
  const references = given ? [given] : openCatalog(folders).names('cluster');
  if (!references.length) throw UsageFault.of('usage', 'no cluster is known yet', 'Add -c CLUSTER, or --clusters DIR.');
  return references.map((reference) => {
    const file = pathOf('cluster', reference, folders);
    const { cluster } = readCluster(file);
    // The embedded worker knows only the files that commands have been given.
    const takesName = isPath(reference) || !workerKnowsMore();
    if (takesName && !rebind && !bindings.offer(cluster, file))
      throw needsRebind(bindings.taken(cluster.name, cluster, file).findings);
    return { cluster: takesName ? cluster : { ...cluster, name: reference }, file, takesName };
  });
}

/** Finds a schedule's mistakes while a person is there to mend them, and not when it first fires. */
function check(folders: Folders, cluster: Cluster, { runbook: name, inputs: given = {}, at }: Schedule) {
  const here = (found: Finding): Finding => ({ ...found, message: `${at}: ${found.message}` });
  const catalog = openCatalog(workerKnowsMore() ? folders : {});
  try {
    const runbook = catalog.readRunbook(catalog.pathOf('runbook', name));
    const inputs = resolveInputs(runbook.inputs, given, namesOf(cluster.nodes));
    checkValues(runbook, inputs);
    const actions = willRun(bindSteps(runbook, inputs)).map(({ uses }) => uses);
    return { runbook, findings: unattended(name, actions, cluster).map(here) };
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    const remedy = (found: Finding) =>
      found.remedy.replace(/Or give the path.*/, "For one of your own, give the workers' folder as --runbooks DIR.");
    return { findings: thrown.findings.map((found) => here({ ...found, remedy: remedy(found) })) };
  }
}

/** For schedules on the service that commands start in the background. `sources` are their clusters and runbooks. */
function embeddedSchedules(...sources: unknown[]): Finding {
  const names = secretVariables(sources);
  return warning(
    'embedded-schedules',
    "after a reboot these wait until a command starts the background service. The servers' own snapshots go on",
    'Run "requorum serve" as a service (docs/operating.md), or set TEMPORAL_ADDRESS.',
    { evidence: names.length ? [`That command needs ${inWords(names)} too, unless given as { file: PATH }.`] : [] },
  );
}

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
