import { resolve } from 'node:path';
import pMap from 'p-map';
import { isPath, readCluster } from '../../activities/catalog.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { scheduleProblems, type Schedule } from '../../core/cluster/schedules.js';
import { error, Fault, findingsOf, isError, UsageFault, type Finding } from '../../core/finding.js';
import { bindSteps, checkValues, willRun } from '../../core/runbook/bind.js';
import { resolveInputs } from '../../core/runbook/inputs.js';
import { unattended } from '../../core/runbook/unattended.js';
import { columns } from '../../core/text.js';
import { checkFolders, openBindings, openCatalog, type Folders } from '../../worker/home.js';
import { embeddedSchedules } from '../embedded-schedules.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { withRuns } from '../../client/runs.js';
import { needsRebind, tieFor } from '../schedule-ties.js';
import { knownSchedules, putSchedule, scheduleId, unlessGone } from '../../client/schedules.js';
import { workerKnowsMore } from '../../client/targets.js';
import { variablesFor } from '../../client/variables.js';

export interface ApplyOptions extends Folders {
  cluster?: string;
  /** Whether the schedules may move to another cluster than they were applied for. */
  rebind?: boolean;
}

export async function apply(output: Output, options: ApplyOptions): Promise<number> {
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
    const tied = await pMap(files, withTie, { concurrency: 8 });
    for (const { tie, findings: notes, ...one } of tied) {
      const { name: cluster, schedules = [] } = one.cluster;
      findings.push(...notes);
      if (one.takesName && options.rebind) openBindings().bind(one.cluster, one.file);
      openBindings().bindSchedules(cluster, one.cluster, one.file);
      for (const schedule of schedules)
        done.push({
          id: scheduleId(cluster, schedule.name),
          change: await putSchedule(client, cluster, tie, schedule),
        });
      const dropped = known.filter(
        (old) => old.cluster === cluster && !schedules.some(({ name }) => name === old.name),
      );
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
  return EXIT.done;
}

/** The one that is named, or else all that are known. Each is named as a worker knows it. */
function filesOf({ cluster: given, rebind, ...folders }: ApplyOptions) {
  const [catalog, bindings] = [openCatalog(folders), openBindings()];
  const references = given ? [given] : catalog.names('cluster');
  if (!references.length)
    throw new UsageFault(error('usage', 'no cluster is known yet', 'Add -c CLUSTER, or --clusters DIR.'));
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
    const inputs = resolveInputs(
      runbook.inputs,
      given,
      cluster.nodes.map((node) => node.name),
    );
    checkValues(runbook, inputs);
    const actions = willRun(bindSteps(runbook, inputs)).map(({ uses }) => uses);
    return { runbook, findings: unattended(name, actions, cluster).map(here) };
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    const remedy = (found: Finding) =>
      found.remedy.replace(/Or give the path.*/, "For one of your own, give the workers' folder as --runbooks DIR.");
    return { findings: findingsOf(thrown).map((found) => here({ ...found, remedy: remedy(found) })) };
  }
}
