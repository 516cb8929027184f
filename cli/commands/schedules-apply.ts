import { resolve } from 'node:path';
import pMap from 'p-map';
import { isPath, readCluster } from '../../activities/catalog.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { scheduleProblems, type Schedule } from '../../core/cluster/schedules.js';
import { Fault, isError, UsageFault, warning, type Finding } from '../../core/finding.js';
import { bindSteps, checkValues, willRun } from '../../core/runbook/bind.js';
import { resolveInputs } from '../../core/runbook/inputs.js';
import { unattended } from '../../core/runbook/unattended.js';
import { columns, inWords, namesOf } from '../../core/text.js';
import { checkFolders, openBindings, openCatalog, type Folders } from '../../worker/home.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';
import { needsRebind, tieFor } from '../schedule-ties.js';
import { knownSchedules, putSchedule, scheduleId, unlessGone } from '../../client/schedules.js';
import { workerKnowsMore } from '../../client/targets.js';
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
      ...(await tieFor(client, known, one.cluster, options.rebind)),
    });
    for (const { cluster, file, takesName, tie, findings: notes } of await pMap(files, withTie, { concurrency: 8 })) {
      const { name, schedules = [] } = cluster;
      findings.push(...notes);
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
  const [catalog, bindings] = [openCatalog(folders), openBindings()];
  const references = given ? [given] : catalog.names('cluster');
  if (!references.length) throw UsageFault.of('usage', 'no cluster is known yet', 'Add -c CLUSTER, or --clusters DIR.');
  return references.map((reference) => {
    const file = isPath(reference) ? resolve(reference) : catalog.pathOf('cluster', reference);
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
